use rstest::rstest;
use serde_json::json;

use crate::support::Compiler;
use crate::workspace::Scratch;

/// Timer 0 interrupts every 16,384 cycles, so it falls within every few calls of `slow`.
const TIMED: &str = "__attribute__((noinline)) void slow() { __builtin_avr_delay_cycles(3000); }
inline __attribute__((always_inline)) void quick() { asm volatile(\"nop\\n nop\\n nop\"); }
__attribute__((noinline)) void outer() { slow(); slow(); quick(); }
__attribute__((noinline)) void never() { PORTB = 1; }
void setup() { if (PINB) never(); }
void loop() { outer(); quick(); }";

#[rstest]
fn a_call_costs_its_own_cycles_and_its_callees_but_no_interrupts(
    #[values(Compiler::Gcc5, Compiler::Gcc14)] compiler: Compiler,
) {
    let dir = Scratch::new();
    dir.sketch("timed", TIMED);
    let functions = "--function slow --function outer --function quick --function never --function loop";
    for line in dir.size_with(compiler, &format!("timed --for 20ms --json {functions}")).with(0, &[]).json() {
        let (call, ret) = (4, 4);
        let slow = 3000 + ret;
        let outer = 2 * (call + slow) + 3 + ret;
        let pass = call + outer + 3 + if line["variant"] == "lto" { 0 } else { ret };
        assert_eq!(
            line["cycles"],
            json!({ "slow": slow, "quick": 3, "outer": outer, "never": 0, "loop": pass })
        );
    }
}

#[test]
fn a_snapshot_holds_stack_and_cycles_and_remembers_how_they_were_measured() {
    let dir = Scratch::new();
    let sketch = |frame: u32, delay: u32| {
        let deep =
            format!("volatile char frame[{frame}]; frame[0] = 1; __builtin_avr_delay_cycles({delay});");
        dir.sketch("deep", &format!("__attribute__((noinline)) void deep() {{ {deep} }}\nvoid setup() {{ cli(); }}\nvoid loop() {{ deep(); }}"));
    };
    sketch(100, 3000);
    let accepted =
        dir.size("deep --variant lto --accept --for 5ms --function deep --json").with(0, &[]).json();
    assert_eq!(
        accepted[0]["stack"],
        2 + 2 + 2 + 100,
        "two return addresses, the frame pointer and the frame"
    );
    dir.size("deep --variant lto --check").with(0, &[]);
    sketch(120, 3400);
    let ended = dir.size("deep --variant lto --check");
    let ended = ended.with(1, &["peak stack grew by 20, from 106 to 126", "cycles of deep grew by 400"]);
    assert!(!ended.text.contains("flash grew"));
    dir.size("deep --variant lto --for 5ms --budget stack=125").with(1, &["peak stack is 126, 1 over"]);
    dir.size("deep --variant lto --for 5ms --function deap")
        .with(2, &["no build has a function named `deap`", "deep"]);
}

/// As on DxCore, `main` does nothing between passes, so no instruction of its own is left in the loop.
#[test]
fn a_loop_that_is_merged_with_mains_is_timed_by_the_pass() {
    let dir = Scratch::new();
    let cycles_of_loop = |delay: u32| {
        let body = format!("if (GPIOR0) GPIOR1 = 1; else __builtin_avr_delay_cycles({delay});");
        dir.write("main.c", format!("#include <avr/io.h>\nstatic void loop(void) {{ {body} }}\nint main(void) {{ for (;;) loop(); }}"));
        dir.link(Compiler::Gcc14, "-mmcu=atmega328p -gdwarf-3 main.c");
        dir.size("out.elf --for 1ms --function loop --json").with(0, &[]).json()[0]["cycles"]["loop"].clone()
    };
    let (test, branch, jump) = (2, 2, 2);
    assert_eq!(cycles_of_loop(300), test + branch + 300 + jump);
    assert_eq!(cycles_of_loop(300_000), 0, "no pass ends");
}
