//! Export lists.

use rstest::rstest;
use sketchproof::build::{Fqbn, Spec};

use crate::fixture::{Scratch, blamed, builder};
use crate::support::Compiler;

const SKETCH: &str = r#"
__attribute__((noinline)) int reached(int x) { return x * PINB; }
int scale(int x) { return reached(x) + 1; }
long scale(long x, const char *unit) { return x * *unit; }
namespace filter { uint8_t smooth(uint8_t x) { return x / 3; } }
extern "C" int plain() { return 5; }
int unused(int x) { return x * x * PINC; }
int table[4] = {1, 2, 3, 4};
void setup() { PORTB = scale(2); }
void loop() {}
"#;

fn with_list(list: &[u8]) -> (Scratch, Spec) {
    let folder = Scratch::with_sketch(SKETCH);
    let spec = Spec { exports: Some(folder.write("my exports.txt", list)), ..Spec::lto() };
    (folder, spec)
}

#[rstest]
#[case::nothing(b"# nothing\n", &[])]
#[case::as_linked(b"_Z5scalei\nplain\ntable", &["_Z5scalei", "plain", "table"])]
#[case::all_overloads(b"scale", &["_Z5scalei", "_Z5scalelPKc"])]
#[case::one_overload(b"scale(int32_t, const char *)", &["_Z5scalelPKc"])]
#[case::as_saved_on_windows(b"\xef\xbb\xbf# f\xfcr mich\r\n\r\n  filter::smooth(uint8_t)  // kept\r\n", &["_ZN6filter6smoothEh"])]
#[case::from_the_core_and_the_c_library(b"shiftOut\nstrlen", &["shiftOut", "strlen"])]
#[case::everything(b"*", &["_Z5scalei", "_Z5scalelPKc", "_ZN6filter6smoothEh", "plain", "_Z6unusedi", "table"])]
fn what_is_listed_stays_and_the_rest_goes(
    #[case] list: &[u8],
    #[case] kept: &[&str],
    #[values(Compiler::Gcc5, Compiler::Gcc14)] compiler: Compiler,
) {
    let (folder, spec) = with_list(list);
    let build = builder(compiler).build(&folder.sketch(), &Fqbn::default(), &spec).unwrap();
    let all = [
        "_Z5scalei",
        "_Z5scalelPKc",
        "_ZN6filter6smoothEh",
        "plain",
        "_Z6unusedi",
        "table",
        "shiftOut",
        "strlen",
    ];
    let global =
        |name: &&str| build.firmware.symbols().iter().any(|symbol| symbol.name == *name && symbol.global);
    assert_eq!(all.into_iter().filter(global).collect::<Vec<_>>(), kept);
}

#[rstest]
#[case(b"plain\nsacle\n", "scale(")]
#[case(b"plain\nfilter::smoth\n", "filter::smooth(unsigned char)")]
fn a_name_that_is_not_defined_is_an_error_with_suggestions(#[case] list: &[u8], #[case] suggested: &str) {
    let (folder, spec) = with_list(list);
    let error = builder(Compiler::Gcc5).build(&folder.sketch(), &Fqbn::default(), &spec).unwrap_err();
    assert_eq!(blamed(&error), ("my exports.txt".into(), 2));
    assert!(error.to_string().contains(suggested), "{error}");
}

#[test]
fn everything_leaves_out_what_cannot_stand_alone_and_what_is_not_linked() {
    let (folder, spec) = with_list(b"*");
    folder.write("main/fast.cpp", "void bad() __attribute__((error(\"\")));\nvoid fast(int pin) { if (!__builtin_constant_p(pin)) bad(); }");
    for compiler in [Compiler::Gcc5, Compiler::Gcc14] {
        let build = builder(compiler).build(&folder.sketch(), &Fqbn::default(), &spec).unwrap();
        let has = ["unused", "micros", "fast", "tone"].map(|name| build.firmware.symbol(name).is_some());
        assert_eq!(has, [true, true, false, false]);
    }
}

#[rstest]
fn a_list_is_measured_against_preserving_everything(
    #[values(Compiler::Gcc5, Compiler::Gcc14)] compiler: Compiler,
) {
    let (folder, spec) = with_list(b"plain");
    let savings = builder(compiler).export_savings(&folder.sketch(), &Fqbn::default(), &spec).unwrap();
    let eliminated = |name: &str| savings.eliminated.iter().any(|function| function == name);
    assert!(eliminated("unused(int)") && !eliminated("plain"), "{savings:?}");
    let (listed, all) = (savings.with_list, savings.with_everything);
    assert!(listed.sizes.flash < all.sizes.flash && listed.functions < all.functions);
    assert!(0 < listed.temporaries && listed.temporaries < all.temporaries, "{savings:?}");
}
