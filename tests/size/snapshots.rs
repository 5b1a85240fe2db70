use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use rstest::rstest;

use crate::support::{self, Compiler};
use crate::workspace::{BLINK, GROWN_BLINK, Scratch, ended};

const FILE: &str = "kept/blink@arduino.avr.uno@lto@5.4.0.toml";
const CHECK: &str = "blink --variant lto --snapshots kept --check";
const ACCEPT: &str = "blink --variant lto --snapshots kept --accept";

fn accepted() -> Scratch {
    let dir = Scratch::new();
    dir.sketch("blink", BLINK);
    dir.size(&format!("{ACCEPT} --for 5ms")).with(0, &["Wrote 1 snapshot in kept"]);
    dir
}

fn kept(dir: &Scratch) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(dir.path("kept")).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())).collect()
}

#[test]
fn a_grown_sketch_fails_the_check_naming_the_change_and_nothing_is_rewritten() {
    let dir = accepted();
    dir.size(CHECK).with(0, &["1 unchanged"]);
    let before = kept(&dir);
    dir.sketch("blink", GROWN_BLINK);
    dir.size(CHECK).with(
        1,
        &[
            "flash grew by",
            "RAM grew by 40, from 9 to 49",
            "+40 added history",
            "added digitalRead",
            "--accept",
        ],
    );
    assert_eq!(kept(&dir), before);
    dir.size(ACCEPT).with(0, &["RAM grew by 40"]);
    dir.size(CHECK).with(0, &[]);
    dir.sketch("blink", BLINK);
    dir.size(CHECK).with(1, &["RAM shrank by 40", "-40 removed history"]);
}

#[test]
fn by_default_both_variants_of_each_board_are_kept_beside_the_sketch() {
    let dir = Scratch::new();
    dir.sketch(
        "blink",
        &format!("#include <avr/eeprom.h>\nchar EEMEM saved[7] __attribute__((used));\n{BLINK}"),
    );
    let options = "blink --fqbn arduino:avr:uno --fqbn arduino:avr:mega --for 0s";
    dir.size(&format!("{options} --check")).with(1, &["4 no snapshot"]);
    assert!(!dir.path("blink/snapshots").exists());
    dir.size(&format!("{options} --accept")).with(0, &["Wrote 4 snapshots"]);
    let text = dir.read("blink/snapshots/blink@arduino.avr.uno@no-lto@5.4.0.toml");
    assert!(text.contains("\nformat = 1\n") && text.contains("\nram = 9\neeprom = 7\n"), "{text}");
    dir.size(&format!("{options} --accept")).with(0, &["up to date"]);
    dir.size(&format!("{options} --check")).with(0, &["4 unchanged"]);
}

#[test]
fn another_compiler_is_reported_as_that_and_gets_a_snapshot_of_its_own() {
    let dir = accepted();
    let ended = dir.size_with(Compiler::Gcc14, &format!("{CHECK} --budget flash-growth=0"));
    let ended = ended.with(3, &["another compiler version, avr-gcc 5.4.0, and this is 14.2.0"]);
    assert!(!ended.text.contains("grew") && !ended.text.contains("shrank"));
    dir.size_with(Compiler::Gcc14, &format!("{ACCEPT} --for 5ms")).with(0, &[]);
    dir.size_with(Compiler::Gcc14, CHECK).with(0, &[]);
    dir.size(CHECK).with(0, &[]);
}

#[test]
fn a_snapshot_that_git_or_an_editor_has_handled_still_matches() {
    let dir = accepted();
    let text = dir.read(FILE).replace('\n', "\r\n\r\n");
    dir.write(FILE, [b"\xef\xbb\xbf# caf\xe9\r\n", text.as_bytes()].concat());
    dir.size(CHECK).with(0, &[]);
}

#[test]
fn a_damaged_snapshot_is_an_error_until_it_is_accepted_anew() {
    let dir = accepted();
    let whole = dir.read(FILE);
    for (text, reason) in [
        (format!("<<<<<<< HEAD\n{whole}"), "line 1 starts a merge conflict"),
        (whole.replace("\nram = 9", "\nram = nine"), "line 8"),
        (whole[..whole.find("flash").unwrap()].into(), "missing field"),
        (String::new(), "missing field `format`"),
        ("#".repeat(9 << 20), "larger than the limit"),
    ] {
        dir.write(FILE, text);
        dir.size(CHECK).with(2, &["blink@arduino.avr.uno@lto@5.4.0.toml", reason]);
    }
    dir.size(&format!("{ACCEPT} --for 5ms")).with(0, &[]);
    assert_eq!(dir.read(FILE), whole);
}

#[test]
fn a_newer_format_is_neither_misread_nor_overwritten() {
    let dir = accepted();
    dir.write(FILE, "format = 2\n");
    dir.size(CHECK).with(2, &["has format 2", "install a newer one"]);
    dir.size(ACCEPT).with(2, &["has format 2"]);
    assert_eq!(dir.read(FILE), "format = 2\n");
}

#[test]
fn if_one_sketch_fails_to_build_nothing_is_accepted() {
    let dir = accepted();
    let before = kept(&dir);
    dir.sketch("blink", GROWN_BLINK);
    dir.sketch("broken", "void setup() { nonsense }");
    dir.size(&format!("broken {ACCEPT}")).with(2, &["broken.ino:1", "no snapshot was written"]);
    assert_eq!(kept(&dir), before);
}

#[test]
fn two_sketches_of_one_name_do_not_overwrite_each_other() {
    let dir = Scratch::new();
    dir.write("a/blink/blink.ino", BLINK);
    dir.write("b/blink/blink.ino", GROWN_BLINK);
    dir.size("a b --variant lto --for 0s --accept --snapshots kept")
        .with(2, &["two builds would share the snapshot"]);
    dir.size("a b --variant lto --for 0s --accept").with(0, &[]);
    dir.size("a b --variant lto --for 0s --check").with(0, &["2 unchanged"]);
}

/// With a limit of 0 on the size of files, the first write fails as on a full disk if its signal is ignored,
/// and kills the process in mid-write if it is not.
#[rstest]
#[case::full_disk("trap '' XFSZ;", 2)]
#[case::kill("", -1)]
fn a_failure_while_accepting_leaves_the_old_snapshot(#[case] prelude: &str, #[case] status: i32) {
    let dir = accepted();
    let before = dir.read(FILE);
    dir.sketch("blink", GROWN_BLINK);
    dir.size(CHECK).with(1, &[]);
    let mut shell = assert_cmd::Command::new("sh");
    shell.current_dir(dir.path("")).env("SKETCHPROOF_CACHE_DIR", support::cache_dir());
    let script = format!("{prelude} ulimit -c 0; ulimit -f 0; exec \"$0\" size {ACCEPT} --toolchain \"$1\"");
    let ended =
        ended(shell.args(["-c", &script, env!("CARGO_BIN_EXE_sketchproof")]).arg(Compiler::Gcc5.dir()));
    ended.with(status, if status == 2 { &["cannot write the snapshot"] } else { &["accepted"] });
    assert_eq!(dir.read(FILE), before);
    assert_eq!(kept(&dir).len(), if status == 2 { 1 } else { 2 });
    dir.size(CHECK).with(1, &["RAM grew by 40"]);

    for name in kept(&dir).keys() {
        let file = fs::File::open(dir.path("kept").join(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    }
    dir.size(ACCEPT).with(0, &[]);
    assert_eq!(kept(&dir).len(), 1, "what the kill left is swept up");
}

#[test]
fn a_snapshot_has_the_permissions_of_any_other_file() {
    let dir = accepted();
    let mode = |name| fs::metadata(dir.path(name)).unwrap().permissions().mode();
    assert_eq!(mode(FILE), mode("blink/blink.ino"));
}

#[test]
fn a_bare_size_takes_sketches_variants_functions_and_budgets_from_the_configuration() {
    let dir = Scratch::new();
    dir.sketch("blink", BLINK);
    let settings =
        "sketches = ['blink']\nvariants = ['lto', 'lto,O2']\nsnapshots = 'kept'\nfunctions = ['loop']";
    dir.write("sketchproof.toml", format!("version = 1\n{settings}\n[budgets]\nram = 20"));
    dir.size("--accept --for 5ms").with(0, &["cycles of loop", "Wrote 3 snapshots in kept"]);
    dir.size("--check").with(0, &["3 unchanged"]);
    dir.sketch("blink", GROWN_BLINK);
    dir.size("--for 5ms").with(1, &["RAM is 49, 29 over its budget of 20"]);
    dir.size("--for 0 --budget ram=49").with(0, &[]);
}
