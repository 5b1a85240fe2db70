//! Seeded damage to good files, given to the fuzz targets. `fuzz/run` does the same at length.

use std::fs;

use rstest::rstest;

use crate::support::{Compiler, project};
use crate::workspace::Scratch;

#[path = "../../fuzz/src/lib.rs"]
mod targets;

fn damaged(original: &[u8], seed: u64) -> Vec<u8> {
    let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), original.to_vec());
    for _ in 0..random.usize(1..=1 + seed as usize % 8) {
        let (at, from) = (random.usize(..bytes.len()), random.usize(..original.len()));
        let length = random.usize(1..5).min(bytes.len() - at);
        match random.u8(..20) {
            0 => bytes.truncate(at + 1),
            1..5 => bytes[at..at + length].fill(0xff),
            5..7 => bytes[at..at + length].fill(0),
            7..14 => bytes[at] = original[from],
            _ => bytes[at] = random.u8(..),
        }
    }
    bytes
}

/// Some copies must still be accepted, or the damage would never get past the first check.
fn survives(original: &[u8], rounds: u64, target: fn(&[u8]) -> bool) {
    assert!(target(original));
    let accepted = (0..rounds).filter(|&seed| target(&damaged(original, seed))).count() as u64;
    assert!(0 < accepted && accepted < rounds, "{accepted} of {rounds} were accepted");
}

fn seeds(target: &str) -> Vec<Vec<u8>> {
    let entries = fs::read_dir(project("fuzz/seeds").join(target)).unwrap();
    entries.map(|entry| fs::read(entry.unwrap().path()).unwrap()).collect()
}

#[rstest]
#[case("firmware", targets::firmware)]
#[case("linker_script", targets::linker_script)]
#[case("snapshot", targets::snapshot)]
#[case("configuration", targets::configuration)]
#[case("scenario", targets::scenario)]
#[case("diagram", targets::diagram)]
#[case("options", targets::options)]
fn damaged_text_is_read_or_refused(#[case] name: &str, #[case] target: fn(&[u8]) -> bool) {
    seeds(name).iter().for_each(|seed| survives(seed, 400, target));
}

#[rstest]
#[case("properties", targets::properties)]
#[case("prototypes", targets::prototypes)]
#[case("tool_messages", targets::tool_messages)]
#[case("export_list", targets::export_list)]
fn parsers_that_take_any_text_never_panic(#[case] name: &str, #[case] target: fn(&[u8])) {
    for original in seeds(name) {
        (0..300).for_each(|seed| target(&damaged(&original, seed)));
    }
}

fn with_program() -> Scratch {
    let dir = Scratch::new();
    dir.write("program.c", fs::read(project("fuzz/seeds/program.c")).unwrap());
    dir
}

#[rstest]
fn damaged_avr_files_are_read_or_refused(#[values("-gdwarf-3", "-gstabs")] debug: &str) {
    let flags = format!("-mmcu=atmega168 {debug} -mrelax -Wl,--emit-relocs program.c");
    let firmware = with_program().link(Compiler::Gcc5, &flags);
    survives(firmware.elf_bytes().unwrap(), 200, targets::firmware);
    survives(firmware.elf_bytes().unwrap(), 200, targets::layout);
}

#[test]
fn damaged_files_for_other_processors_are_read_or_refused() {
    let dir = with_program();
    dir.tool("clang", "--target=x86_64-linux-gnu -g -c program.c");
    dir.tool("ld.lld-19", "-n -e main program.o -o out.elf");
    survives(&fs::read(dir.path("out.elf")).unwrap(), 1000, targets::layout);
}

#[test]
fn both_engines_agree_on_a_damaged_program() {
    let firmware = with_program().link(Compiler::Gcc5, "-mmcu=atmega168 program.c");
    let chip = sketchproof::sim::Chip::all().position(|chip| chip.name == "atmega168").unwrap();
    survives(&[&[chip as u8], firmware.flash()].concat(), 30, targets::engines);
}
