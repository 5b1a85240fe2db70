//! The cache is never stale, never does a step twice, and survives what happens to it.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, SystemTime};

use rstest::rstest;
use sketchproof::build::Spec;
use walkdir::WalkDir;

use crate::fixture::{SMALL_BOARD, Scratch, fqbn, holds, run};

const BUILD: [&str; 6] = ["build", "main", "--hardware", "hardware", "--fqbn", SMALL_BOARD];

/// Gives the platform a C++ compiler that runs `script` first.
fn wrap_compiler(folder: &Scratch, script: &str) {
    let wrapper = folder.write("wrapper", format!("#!/bin/sh\n{script}\nexec /usr/bin/avr-g++ \"$@\"\n"));
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
    let recipes = fs::read_to_string(folder.path("hardware/test/avr/platform.txt")).unwrap();
    folder.write(
        "hardware/test/avr/platform.txt",
        recipes
            .replace("\"{compiler.path}{compiler.cpp.cmd}\"", &format!("sh \"{}\"", wrapper.display()))
            .replace("recipe.preproc.macros=sh ", "recipe.preproc.macros="),
    );
}

fn cached_files(folder: &Scratch) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder.path("cache")).into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

#[rstest]
#[case::sketch_header("main/text.h", "#define TEXT \"@\"")]
#[case::header_outside_the_sketch("shared/outside.h", "#define TEXT \"@\"")]
#[case::header_that_hides_another("main/hidden.h", "#define TEXT \"@\"")]
#[case::header_only_tested_for("main/optional.h", "#define TEXT \"@\"")]
#[case::new_tab("main/tab.ino", "struct S { S() { SHOW(\"@\"); } } s;")]
#[case::new_source("main/src/new.cpp", "#include <Arduino.h>\nstruct S { S() { SHOW(\"@\"); } } s;")]
#[case::assembler_include("shared/table.inc", ".ascii \"@\\0\"\n")]
#[case::core_source(
    "hardware/test/avr/cores/small/main.cpp",
    "#include <Arduino.h>\nint main() { SHOW(\"@\"); }"
)]
#[case::recipe("hardware/test/avr/platform.local.txt", "build.extra_flags=-DTEXT=\"@\"")]
fn a_change_to_any_input_is_built(#[case] file: &str, #[case] contents: &str) {
    let folder = Scratch::small(
        "#include \"text.h\"\n#include \"../shared/outside.h\"\n#include \"hidden.h\"\n#if __has_include(\"optional.h\")\n#include \"optional.h\"\n#endif\n#ifndef TEXT\n#define TEXT \"none\"\n#endif",
        "SHOW(TEXT)",
    );
    for empty in
        ["main/text.h", "shared/outside.h", "hardware/test/avr/cores/small/hidden.h", "shared/table.inc"]
    {
        folder.write(empty, "");
    }
    folder.write(
        "main/table.S",
        format!(".section .init1,\"ax\"\n.include {:?}\n", folder.path("shared/table.inc")),
    );
    assert!(holds(&folder.build_for(SMALL_BOARD).unwrap(), b"none"));
    // One builder for both, with texts of one length written within a tick of the clock.
    let builder = folder.own_builder();
    for text in ["first", "later"] {
        folder.write(file, contents.replace('@', text));
        let builder = if file.ends_with(".txt") { &folder.own_builder() } else { &builder };
        assert!(holds(
            &builder.build(&folder.sketch(), &fqbn(SMALL_BOARD), &Spec::lto()).unwrap(),
            text.as_bytes()
        ));
    }
}

#[test]
fn threads_and_variants_share_their_steps_and_a_second_build_runs_nothing() {
    let folder = Scratch::small("", "");
    let log = folder.path("log");
    wrap_compiler(&folder, &format!("echo \"$*\" >> '{}'", log.display()));
    let build_pairs = || {
        let builder = folder.own_builder();
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    builder
                        .build_pair(&folder.sketch(), &fqbn(SMALL_BOARD), &Spec::no_lto(), &Spec::lto())
                        .unwrap()
                });
            }
        });
        let log = fs::read_to_string(&log).unwrap();
        [" -E ", "small/main.cpp", "main.ino.cpp.o"]
            .map(|step| log.lines().filter(|line| line.contains(step)).count())
    };
    assert_eq!(build_pairs(), [1, 2, 2]);
    assert_eq!(build_pairs(), [1, 2, 2]);
}

#[test]
fn a_header_saved_during_the_build_is_not_missed() {
    let folder = Scratch::small("#include \"text.h\"", "SHOW(TEXT)");
    let header = format!("'{}'", folder.write("main/text.h", "#define TEXT \"first\"").display());
    let edit = format!("grep -q first {header} && sleep 0.05 && echo '#define TEXT \"later\"' > {header}");
    wrap_compiler(
        &folder,
        &format!("case \"$*\" in *ino.cpp.o*) /usr/bin/avr-g++ \"$@\"; {edit}; exit 0;; esac"),
    );
    folder.build_for(SMALL_BOARD).unwrap();
    assert!(holds(&folder.build_for(SMALL_BOARD).unwrap(), b"later"));
}

#[test]
fn the_date_is_fixed_unless_the_firmware_is_for_use() {
    let folder = Scratch::small("", "SHOW(__DATE__ __TIME__)");
    assert!(holds(&folder.build_for(SMALL_BOARD).unwrap(), b"Jan  1 202500:00:00"));
    let mut spec = Spec::lto();
    spec.tweaks.real_date = true;
    assert!(!holds(
        &folder.own_builder().build(&folder.sketch(), &fqbn(SMALL_BOARD), &spec).unwrap(),
        b"Jan  1 2025"
    ));
}

#[test]
fn several_processes_fill_one_cache() {
    let folder = Scratch::small("", "SHOW(\"shared\")");
    let outs = ["a", "b", "c", "d"];
    let running =
        outs.map(|out| folder.command(&BUILD).args(["--out", out]).stdout(Stdio::null()).spawn().unwrap());
    assert!(running.map(|mut process| process.wait().unwrap()).iter().all(|status| status.success()));
    let hex = folder.build_for(SMALL_BOARD).unwrap().firmware.to_hex();
    assert!(
        outs.iter().all(|out| fs::read_to_string(folder.path(&format!("{out}/main.hex"))).unwrap() == hex)
    );
}

#[test]
fn a_damaged_file_in_the_cache_is_made_again() {
    let folder = Scratch::small("", "SHOW(\"sound\")");
    let hex = folder.build_for(SMALL_BOARD).unwrap().firmware.to_hex();
    for file in cached_files(&folder) {
        File::options().write(true).open(&file).unwrap().set_len(10).unwrap();
        assert_eq!(folder.build_for(SMALL_BOARD).unwrap().firmware.to_hex(), hex, "{file:?}");
    }
}

#[rstest]
fn a_signal_leaves_no_compiler_running_and_the_cache_sound(#[values("KILL", "TERM", "INT")] signal: &str) {
    let folder = Scratch::small("", "");
    let (slow, pid_file) = (folder.write("slow", ""), folder.path("pid"));
    let stall = format!("sleep 60 & echo $! > '{0}.new'; mv '{0}.new' '{0}'; wait", pid_file.display());
    wrap_compiler(
        &folder,
        &format!("case \"$*\" in *small/main.cpp*) test -e '{}' && {{ {stall}; }};; esac", slow.display()),
    );
    let eventually = |holds: &dyn Fn() -> bool| {
        (0..3000).any(|_| {
            holds() || {
                thread::sleep(Duration::from_millis(10));
                false
            }
        })
    };

    // A test runner in the background of a shell hands SIGINT down as ignored.
    let mut command = Command::new("env");
    let build = folder.command(&BUILD);
    command
        .arg("--default-signal=INT")
        .arg(build.get_program())
        .args(build.get_args())
        .current_dir(folder.path(""));
    let mut process = command.env("SKETCHPROOF_CACHE_DIR", folder.path("cache")).spawn().unwrap();
    assert!(eventually(&|| pid_file.exists()));
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -s {signal} {}", process.id())])
            .status()
            .unwrap()
            .success()
    );
    assert!(!process.wait().unwrap().success());

    let status = format!("/proc/{}/stat", fs::read_to_string(&pid_file).unwrap().trim());
    assert!(eventually(&|| fs::read_to_string(&status).map_or(true, |status| status.contains(") Z "))));
    fs::remove_file(slow).unwrap();
    folder.build_for(SMALL_BOARD).unwrap();
}

#[test]
fn a_write_that_fails_is_an_error_and_leaves_the_cache_sound() {
    let folder = Scratch::small("", "SHOW(\"room\")");
    let build = folder.command(&BUILD);
    for blocks in [0, 1, 4] {
        // A limit on the size of files fails writes half way, as a full disk does.
        let mut limited = Command::new("sh");
        limited
            .args(["-c", &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\""), "sh"])
            .arg(build.get_program());
        limited
            .args(build.get_args())
            .current_dir(folder.path(""))
            .env("SKETCHPROOF_CACHE_DIR", folder.path("cache"));
        let (status, said) = run(&mut limited);
        assert_eq!(status, 2, "{said}");
    }
    assert!(holds(&folder.build_for(SMALL_BOARD).unwrap(), b"room"));
}

#[test]
fn a_cache_over_its_bound_drops_what_is_oldest() {
    let folder = Scratch::small("", "");
    let long_ago = |hours: u64| SystemTime::now() - Duration::from_secs(hours * 3600);
    for shard in 0..256 {
        for (name, hours, bytes) in [("older", 3, 200_000), ("old", 2, 1)] {
            let file = folder.write(&format!("cache/steps/{shard:02x}/{name}/result/file"), "");
            File::options().write(true).open(&file).unwrap().set_len(bytes).unwrap();
            for path in [&file, file.parent().unwrap()] {
                File::open(path).unwrap().set_modified(long_ago(hours)).unwrap();
            }
        }
    }
    assert_eq!(run(folder.command(&BUILD).env("SKETCHPROOF_CACHE_MB", "50")).0, 0);
    let left = |name: &str| {
        cached_files(&folder).iter().filter(|file| file.ends_with(format!("{name}/result/file"))).count()
    };
    assert!(left("older") < 256 && left("old") == 256);
}
