//! Ports, INTn and pin change interrupts.

use rstest::rstest;
use sketchproof_sim::io::{FaultKind, PinState, Recording};

use crate::bench::{Bench, pin};
use crate::support::Registers;

#[rstest]
#[case(0, 0, PinState::Floating, 0)]
#[case(0, 4, PinState::PulledUp, 4)]
#[case(4, 0, PinState::Low, 0)]
#[case(4, 4, PinState::High, 4)]
fn direction_and_output_bits_give_the_four_states(
    #[values("atmega8", "atmega328p", "atmega2560", "attiny13a")] chip: &str,
    #[case] direction: u8,
    #[case] output: u8,
    #[case] state: PinState,
    #[case] input: u8,
) {
    let mut bench = Bench::new(chip);
    bench.write(&[("DDRB", direction), ("PORTB", output)]);
    bench.wait(1);
    assert_eq!((bench.state("PB2"), bench.get("PINB")), (state, input));
}

#[test]
fn a_written_level_can_be_read_back_only_after_a_nop() {
    let source = "ldi r16, 1\n out io(DDRB), r16\n out io(PORTB), r16\n in r17, io(PINB)\n in r18, io(PINB)\n rjmp .-2";
    let bench = Bench::running("atmega328p", source).finish();
    assert_eq!((bench.register(17), bench.register(18)), (0, 1));
}

#[rstest]
fn edges_on_another_pin_do_not_hurry_a_written_level(#[values(false, true)] pin_levels: bool) {
    // Timer 1 toggles PB1 in every cycle.
    let source = "ldi r16, 3\n out io(DDRB), r16\n ldi r17, 0x40\n sts TCCR1A, r17\n ldi r17, 9\n sts TCCR1B, r17\n \
                  nop\n nop\n ldi r16, 1\n out io(PORTB), r16\n in r17, io(PINB)\n in r18, io(PINB)\n rjmp .-2";
    let mut bench = Bench::running("atmega328p", source);
    bench.set_recording(Recording { pin_levels, pin_states: false });
    let bench = bench.finish();
    assert_eq!((bench.register(17) & 1, bench.register(18) & 1), (0, 1));
}

#[rstest]
#[case("atmega328p", "MCUCR", 0x10)]
#[case("atmega8", "SFIOR", 0x04)]
#[case("attiny2313", "MCUCR", 0x80)]
fn pud_turns_every_pull_up_off(#[case] chip: &str, #[case] register: &str, #[case] pud: u8) {
    let mut bench = Bench::new(chip);
    bench.write(&[("PORTB", 1), (register, pud)]);
    assert_eq!(bench.state("PB0"), PinState::Floating);
}

#[test]
fn a_disabled_digital_input_reads_zero() {
    let mut bench = Bench::new("atmega328p");
    bench.drive("PC1", true);
    assert_eq!(bench.get("PINC"), 2);
    bench.write(&[("DIDR0", 2)]);
    assert_eq!(bench.get("PINC"), 0);
}

#[test]
fn the_atmega8_does_not_toggle_through_pinx() {
    let mut bench = Bench::new("atmega8");
    bench.write(&[("PINB", 0xff)]);
    assert_eq!(bench.get("PORTB"), 0);
}

#[test]
fn driving_a_pin_against_an_outside_source_is_a_fault() {
    let mut bench = Bench::new("atmega328p");
    bench.drive("PB0", true);
    bench.write(&[("PORTB", 1), ("DDRB", 1)]);
    assert_eq!(bench.faults(), []);
    bench.write(&[("PORTB", 0)]);
    assert_eq!(bench.faults(), [FaultKind::PinContention { pin: pin("PB0") }]);
}

#[rstest]
#[case("atmega328p", "PD3", ("EICRA", 2), ("EIFR", 0x02))]
#[case("atmega2560", "PE5", ("EICRB", 2), ("EIFR", 0x20))]
#[case("atmega32u4", "PE6", ("EICRB", 4), ("EIFR", 0x40))]
#[case("atmega1284p", "PB2", ("EICRA", 4), ("EIFR", 0x04))]
#[case("atmega8", "PD3", ("MCUCR", 2), ("GIFR", 0x80))]
#[case("attiny85", "PB2", ("MCUCR", 0), ("GIFR", 0x40))]
#[case("attiny2313", "PD3", ("MCUCR", 2), ("EIFR", 0x80))]
fn an_external_interrupt_flags_the_chosen_edges(
    #[case] chip: &str,
    #[case] pin: &str,
    #[case] (control, shift): (&str, u8),
    #[case] (flags, bit): (&str, u8),
) {
    for (sense, on_rise, on_fall) in [(0, 0, 0), (1, bit, bit), (2, 0, bit), (3, bit, 0)] {
        let mut bench = Bench::new(chip);
        bench.write(&[(control, sense << shift)]);
        for (level, expected) in [(true, on_rise), (false, on_fall)] {
            bench.drive(pin, level);
            assert_eq!(bench.get(flags), expected, "sense {sense}, level {level}");
            bench.write(&[(flags, bit)]);
        }
    }
}

#[rstest]
#[case("atmega328p", "PC2", ("PCMSK1", 0x04), ("PCIFR", 0x02))]
#[case("atmega328pb", "PE1", ("PCMSK3", 0x02), ("PCIFR", 0x08))]
#[case("atmega2560", "PJ0", ("PCMSK1", 0x02), ("PCIFR", 0x02))]
#[case("attiny84", "PB1", ("PCMSK1", 0x02), ("GIFR", 0x20))]
#[case("attiny13a", "PB4", ("PCMSK", 0x10), ("GIFR", 0x20))]
fn a_pin_change_is_flagged_only_for_a_selected_pin(
    #[case] chip: &str,
    #[case] pin: &str,
    #[case] mask: (&str, u8),
    #[case] (flags, bit): (&str, u8),
) {
    let mut bench = Bench::new(chip);
    bench.drive(pin, true);
    bench.write(&[mask]);
    assert_eq!(bench.get(flags), 0);
    bench.drive(pin, false);
    assert_eq!(bench.get(flags), bit);
}

#[test]
fn a_pwm_output_raises_pin_change_interrupts() {
    let mut bench = Bench::running_c(
        "atmega328p",
        "ISR(PCINT2_vect) { GPIOR0++; }
         int main(void) {
             DDRD = _BV(6); OCR0A = 99; TCCR0A = 0x83; TCCR0B = 1; PCMSK2 = _BV(6); PCICR = 4;
             sei(); for (;;);
         }",
    );
    bench.wait(2000);
    let before = bench.get("GPIOR0");
    bench.wait(10 * 256);
    assert_eq!(bench.get("GPIOR0") - before, 20);
}

#[test]
fn ivsel_moves_the_vectors_to_the_boot_section_only_in_its_timed_sequence() {
    let program = |enable: u8| {
        let source = format!(
            "rjmp start\n vector 1, low\n start: ldi r16, {enable}\n out io(MCUCR), r16\n ldi r16, 2\n out io(MCUCR), r16
             sbi io(EIMSK), 0\n sei\n 1: rjmp 1b\n low: ldi r20, 1\n rjmp .-2\n .org 0x7004\n ldi r20, 2\n rjmp .-2"
        );
        let mut bench = Bench::running("atmega328p", &source);
        bench.wait(100);
        (bench.register(20), bench.faults().len())
    };
    assert_eq!([program(1), program(0)], [(2, 0), (1, 1)]);
}
