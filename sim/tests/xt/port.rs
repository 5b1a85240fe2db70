use rstest::rstest;
use sketchproof_sim::io::PinState;

use crate::bench::*;

#[rstest]
fn set_clear_and_toggle_registers_change_only_their_bits(#[values(TINY, DB)] name: &str) {
    let mut bench = Bench::new(name);
    bench.set_all(&[("PORTB_DIRSET", 0x0f), ("PORTB_DIRCLR", 0x01), ("PORTB_DIRTGL", 0x12)]);
    bench.set_all(&[("PORTB_OUTSET", 0x0c), ("PORTB_OUTCLR", 0x04), ("PORTB_OUTTGL", 0x10)]);
    assert_eq!(["PORTB_DIR", "PORTB_DIRCLR", "VPORTB_DIR"].map(|name| bench.get(name)), [0x1c; 3]);
    assert_eq!(["PORTB_OUT", "PORTB_OUTTGL", "VPORTB_OUT"].map(|name| bench.get(name)), [0x18; 3]);
    assert_eq!(
        ["PB1", "PB2", "PB3"].map(|pin| bench.state(pin)),
        [PinState::Floating, PinState::Low, PinState::High]
    );
}

#[test]
fn sbi_on_a_virtual_input_register_toggles_that_pin_alone() {
    let mut bench = Bench::with_program(DB, "sbi io(VPORTA_IN), 2 \n 1: nop \n rjmp 1b");
    bench.set_all(&[("VPORTA_DIR", 0xff), ("VPORTA_OUT", 0x81)]);
    bench.wait(5);
    assert_eq!(bench.get("VPORTA_IN"), 0x85);
}

#[test]
fn inversion_applies_to_the_output_and_to_the_input() {
    let mut bench = Bench::new(DB);
    bench.set_all(&[("PORTA_PIN0CTRL", 0x80), ("PORTA_PIN1CTRL", 0x80), ("PORTA_DIR", 0x01)]);
    bench.drive("PA1", false);
    assert_eq!((bench.state("PA0"), bench.get("PORTA_IN")), (PinState::High, 0x02));
}

#[test]
fn a_pull_up_holds_an_input_until_something_drives_it() {
    let mut bench = Bench::new(TINY);
    bench.set("PORTC_PIN1CTRL", 0x08);
    bench.wait(2);
    assert_eq!((bench.state("PC1"), bench.get("VPORTC_IN")), (PinState::PulledUp, 0x02));
    bench.drive("PC1", false);
    assert_eq!(bench.get("VPORTC_IN"), 0);
}

#[rstest]
#[case::none(0, [false, false])]
#[case::both_edges(1, [true, true])]
#[case::rising(2, [true, false])]
#[case::falling(3, [false, true])]
#[case::input_disabled(4, [false, false])]
fn the_sense_setting_picks_the_edges_that_interrupt(#[case] sense: u8, #[case] raised: [bool; 2]) {
    let mut bench = Bench::new(DB);
    bench.set("PORTD_PIN3CTRL", sense);
    for (level, raised) in [true, false].into_iter().zip(raised) {
        bench.drive("PD3", level);
        assert_eq!(bench.pending(), raised.then_some("PORTD_PORT"));
        assert_eq!(bench.get("VPORTD_INTFLAGS"), u8::from(raised) << 3);
        bench.set("PORTD_INTFLAGS", 0x08);
    }
}

#[test]
fn a_low_level_keeps_its_flag_up() {
    let mut bench = Bench::new(TINY);
    bench.set_all(&[("PORTA_PIN4CTRL", 5), ("PORTA_INTFLAGS", 0x10)]);
    assert_eq!(bench.get("PORTA_INTFLAGS"), 0x10);
    bench.drive("PA4", true);
    bench.set("PORTA_INTFLAGS", 0x10);
    assert_eq!(bench.get("PORTA_INTFLAGS"), 0);
}

#[test]
fn a_disabled_input_keeps_its_last_value() {
    let mut bench = Bench::new(DB);
    bench.drive("PD0", true);
    bench.set("PORTD_PIN0CTRL", 4);
    bench.drive("PD0", false);
    assert_eq!(bench.get("PORTD_IN"), 1);
}

#[test]
fn one_configuration_goes_to_many_pins_of_any_port() {
    let mut bench = Bench::new(DD);
    bench.set_all(&[("PORTA_PINCONFIG", 0x88), ("PORTD_PINCTRLUPD", 0x06)]);
    bench.set_all(&[("PORTA_PINCONFIG", 0x80), ("PORTD_PINCTRLCLR", 0x02), ("PORTD_PINCTRLSET", 0x08)]);
    let controls = ["PORTD_PIN1CTRL", "PORTD_PIN2CTRL", "PORTD_PIN3CTRL", "PORTD_PIN4CTRL"];
    assert_eq!(controls.map(|name| bench.get(name)), [0x08, 0x88, 0x80, 0]);
}

#[rstest]
#[case::updi(0xf6, PinState::Floating)]
#[case::gpio(0xf2, PinState::Low)]
fn the_programming_pin_is_an_output_only_if_a_fuse_frees_it(#[case] fuse: u8, #[case] state: PinState) {
    let mut bench = Bench::fused(TINY, &[(5, fuse)], None);
    bench.set("PORTA_DIR", 0x01);
    assert_eq!(bench.state("PA0"), state);
}

#[test]
fn set_and_clear_leave_the_bits_that_are_already_so() {
    for register in ["PORTB_DIR", "PORTB_OUT"] {
        for (alias, expected) in [("SET", 0x07), ("CLR", 0x02), ("TGL", 0x06)] {
            let mut bench = Bench::new(DB);
            bench.set_all(&[("PORTB_DIR", 0x0f), (register, 0x03), (&format!("{register}{alias}"), 0x05)]);
            assert_eq!(bench.get(register), expected, "{register}{alias}");
        }
    }
}
