//! The simulator against QEMU and simavr.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::support::{Compiler, compile_kernel, project};
use crate::timing::{heading, medians, row, sketchproof, time, time_expecting};

const ROUNDS: usize = 5;
const SKETCH_SECONDS: u64 = 10;
const UNO: &str = "arduino:avr:uno";

struct Workshop {
    folder: TempDir,
}

impl Workshop {
    fn new() -> Self {
        let workshop = Self { folder: tempfile::tempdir().unwrap() };
        let mut cc = Command::new("cc");
        time(
            cc.arg("-O2")
                .arg(project("benches/peers/simavr.c"))
                .arg("-lsimavr")
                .arg("-o")
                .arg(workshop.path("simavr")),
        );
        workshop
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn sketch(&self, sketch: &str, fqbn: &str) -> PathBuf {
        let mut build = sketchproof();
        build.args(["build", sketch, "--fqbn", fqbn, "--hardware", "sketches/hardware"]);
        time(build.arg("--toolchain").arg(Compiler::Gcc14.dir()).arg("--out").arg(self.path("")));
        self.path(sketch.rsplit('/').next().unwrap()).with_extension("elf")
    }

    fn simavr(&self, elf: &Path, chip: &str, cycles: u64) -> Command {
        let image = elf.with_extension("bin");
        time(
            Command::new("avr-objcopy")
                .args(["-O", "binary", "-j", ".text", "-j", ".data"])
                .arg(elf)
                .arg(&image),
        );
        let mut command = Command::new(self.path("simavr"));
        command.arg(chip).arg(image).arg(cycles.to_string());
        command
    }
}

fn run(elf: &Path, engine: &str, length: &str) -> Command {
    let mut command = sketchproof();
    command.arg("run").arg(elf).args(["--engine", engine, "--for", length]);
    command
}

/// QEMU never exits, so it is timed to its line of output.
fn qemu(elf: &Path, machine: &str) -> Duration {
    let start = Instant::now();
    let mut qemu = Command::new("qemu-system-avr");
    qemu.args(["-M", machine, "-display", "none", "-monitor", "none", "-serial", "stdio", "-bios"]).arg(elf);
    let mut qemu =
        qemu.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().expect("run scripts/setup --benchmarks");
    let line = BufReader::new(qemu.stdout.take().unwrap()).split(b'\n').next();
    let elapsed = start.elapsed();
    qemu.kill().and_then(|()| qemu.wait()).unwrap();
    line.expect("QEMU prints a line").unwrap();
    elapsed
}

pub fn kernels() {
    let workshop = Workshop::new();
    heading(&[
        "Kernel",
        "QEMU",
        "simavr",
        "Interpreter",
        "JIT",
        "JIT against QEMU",
        "Interpreter against simavr",
    ]);
    let ratios = ["crc32", "mandelbrot", "sort", "format", "sha256", "tree", "flat", "rules"].map(|name| {
        let (chip, machine) =
            if matches!(name, "flat" | "rules") { ("atmega2560", "mega2560") } else { ("atmega328p", "uno") };
        let elf = compile_kernel(name, chip, workshop.folder.path());
        let checksum = time_expecting(&mut run(&elf, "jit", "1h"), &[0]).1;
        let mut simavr = workshop.simavr(&elf, chip, u64::MAX);
        assert!(time_expecting(&mut simavr, &[0]).1.contains(&checksum), "simavr disagrees on {name}");
        let times @ [qemu, simavr, interpreter, jit] = medians(
            ROUNDS,
            [
                &mut || qemu(&elf, machine),
                &mut || time(&mut simavr),
                &mut || time(&mut run(&elf, "interpreter", "1h")),
                &mut || time(&mut run(&elf, "jit", "1h")),
            ],
        );
        row(name, &times, &[qemu.div_duration_f64(jit), simavr.div_duration_f64(interpreter)]);
        qemu.div_duration_f64(jit)
    });
    let mean = |ratios: &[f64]| ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
    println!(
        "\nGeometric mean against QEMU: {:.1}x on the first four, {:.1}x on all.",
        mean(&ratios[..4]),
        mean(&ratios)
    );
}

pub fn sketches() {
    let (workshop, length) = (Workshop::new(), format!("{SKETCH_SECONDS}s"));
    heading(&["Sketch", "simavr", "Interpreter", "JIT", "JIT against simavr", "Interpreter against simavr"]);
    let workloads = ["blink", "toggle", "telemetry", "fade"].map(|name| ("sketches/workloads", name));
    let others = ["servo_sweep", "logger", "life", "thermostat", "packets", "synth", "display"];
    let simavr = |elf: &Path| workshop.simavr(elf, "atmega328p", SKETCH_SECONDS * 16_000_000);
    let mut blink = simavr(&workshop.sketch("sketches/workloads/blink", UNO));
    for (folder, name) in workloads.into_iter().chain(others.map(|name| ("benches/sketches", name))) {
        let elf = workshop.sketch(&format!("{folder}/{name}"), UNO);
        let mut simavr = simavr(&elf);
        let [own, on_blink, interpreter, jit] = medians(
            ROUNDS,
            [
                &mut || time(&mut simavr),
                &mut || time(&mut blink),
                &mut || time(&mut run(&elf, "interpreter", &length)),
                &mut || time(&mut run(&elf, "jit", &length)),
            ],
        );
        // simavr 1.6 is abnormally slow on some sketches, where later versions take about their time for blink.
        let simavr = own.min(on_blink);
        row(
            name,
            &[simavr, interpreter, jit],
            &[simavr.div_duration_f64(jit), simavr.div_duration_f64(interpreter)],
        );
    }
}

pub fn modern_sketches() {
    let (workshop, length) = (Workshop::new(), Duration::from_secs(SKETCH_SECONDS));
    heading(&["Sketch", "Interpreter", "JIT", "JIT against the real chip"]);
    for board in ["tiny3217", "avr128db48"] {
        for sketch in ["workloads/blink", "xt/volatile_pin", "xt/three_timers", "xt/console"] {
            let elf = workshop.sketch(&format!("sketches/{sketch}"), &format!("sketchproof:megaavr:{board}"));
            let [mut interpreter, mut jit] =
                ["interpreter", "jit"].map(|engine| run(&elf, engine, &format!("{SKETCH_SECONDS}s")));
            let times = medians(ROUNDS, [&mut || time(&mut interpreter), &mut || time(&mut jit)]);
            let name = elf.file_stem().unwrap().display();
            row(&format!("{name} on {board}"), &times, &[length.div_duration_f64(times[1])]);
        }
    }
}

pub fn short_run() {
    let workshop = Workshop::new();
    let elf = workshop.sketch("sketches/workloads/blink", UNO);
    let [mut interpreter, mut jit] = ["interpreter", "jit"].map(|engine| run(&elf, engine, "10ms"));
    heading(&["Run", "Interpreter", "JIT"]);
    row("10 ms of blink", &medians(101, [&mut || time(&mut interpreter), &mut || time(&mut jit)]), &[]);
    let mut measured = Command::new("time");
    measured
        .args(["--format", "%M", "--output"])
        .arg(workshop.path("peak"))
        .arg(jit.get_program())
        .args(jit.get_args());
    time(&mut measured);
    let kibibytes: f64 = std::fs::read_to_string(workshop.path("peak")).unwrap().trim().parse().unwrap();
    println!("\nIts peak memory with the JIT: {:.0} MB.", kibibytes * 1024.0 / 1e6);
}
