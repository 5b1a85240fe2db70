use std::fs;

use crate::support::{Compiler, project};
use crate::workspace::{BLINK, GROWN_BLINK, Scratch};

fn commit(dir: &Scratch, repository: &str) {
    let identity = "-c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false";
    for command in ["init -q", "add -A", "commit -qm baseline"] {
        dir.tool("git", &format!("-C {repository} {identity} {command}"));
    }
}

#[test]
fn a_revision_is_built_without_touching_the_work_tree_or_the_index() {
    let dir = Scratch::new();
    dir.sketch("blink", BLINK);
    commit(&dir, ".");
    dir.sketch("blink", GROWN_BLINK);
    dir.sketch("fresh", BLINK);
    let state = || {
        (
            dir.tool("git", "--no-optional-locks status --porcelain --ignored"),
            fs::read(dir.path(".git/index")).unwrap(),
        )
    };
    let before = state();
    let size = |options: &str| dir.size(&format!("blink fresh --variant lto --for 0s {options}"));
    size("--baseline HEAD")
        .with(0, &["RAM grew by 40", "added history", "the sketch is not in the baseline"]);
    size("--baseline HEAD --budget ram-growth=39").with(1, &["over budget"]);
    size("--baseline no-such-branch").with(2, &["has no revision `no-such-branch`"]);
    assert_eq!(state(), before);
    assert_eq!(dir.read("blink/blink.ino"), GROWN_BLINK);
}

#[test]
fn a_library_that_is_the_repository_goes_back_with_its_example() {
    let dir = Scratch::new();
    dir.write(
        "Dial/examples/turn/turn.ino",
        "#include <Dial.h>\nvoid setup() { steps[0] = 1; }\nvoid loop() {}",
    );
    dir.write("Dial/Dial.h", "extern volatile char steps[];");
    dir.write("Dial/Dial.cpp", "volatile char steps[10];");
    commit(&dir, "Dial");
    dir.write("Dial/Dial.cpp", "volatile char steps[15];");
    dir.size("Dial/examples --libraries . --variant lto --for 0s --baseline HEAD")
        .with(0, &["+5 grown steps"]);
}

#[test]
fn a_core_that_is_the_repository_goes_back_too() {
    let dir = Scratch::new();
    for entry in walkdir::WalkDir::new(project("sketches/hardware")).into_iter().map(Result::unwrap) {
        if let (true, Ok(name)) = (entry.path().is_file(), entry.path().strip_prefix(project("sketches"))) {
            dir.write(name.to_str().unwrap(), fs::read(entry.path()).unwrap());
        }
    }
    let platform = "hardware/sketchproof/megaavr";
    let core = fs::read_dir(dir.path(platform).join("cores")).unwrap().next().unwrap().unwrap().path();
    fs::write(core.join("extra.c"), "volatile char extra[10];").unwrap();
    dir.write(
        &format!("{platform}/use/use.ino"),
        "extern volatile char extra[];\nvoid setup() { extra[0] = 1; }\nvoid loop() {}",
    );
    commit(&dir, platform);
    fs::write(core.join("extra.c"), "volatile char extra[12];").unwrap();
    let options =
        "--hardware hardware --fqbn sketchproof:megaavr:tiny3217 --variant lto --for 0s --baseline HEAD";
    dir.size_with(Compiler::Gcc14, &format!("{platform}/use {options}")).with(0, &["+2 grown extra"]);
}

#[test]
fn outside_a_repository_there_is_no_baseline() {
    let dir = Scratch::new();
    dir.sketch("blink", BLINK);
    dir.size("blink --variant lto --for 0s --baseline HEAD").with(2, &["is not in a git repository"]);
}
