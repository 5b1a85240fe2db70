//! Peripherals' holds on pins: they follow PORTMUX, and where several meet on a pin one of them wins.

use super::routes::Route;
use crate::io::{Context, Override, Pin, PinState, Pwm, Wave};

/// What kind of peripheral holds a pin. A later one wins over an earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Holder {
    Tca,
    Tcb,
    Tcd,
    Twi,
    Spi,
    Usart,
    Logic,
    Event,
    Comparator,
    ZeroCross,
    Dac,
    Amplifier,
    Clock,
}

/// What a peripheral puts on a pin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Drive {
    Steady(Override),
    /// Shows if the port makes the pin an output.
    Wave(Wave, Option<PinState>),
    /// The peripheral's shift register drives the pin itself, and lesser holders keep off.
    Reserved,
}

/// One line of one peripheral.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Output {
    /// The kind, the peripheral's number and the line's.
    rank: (Holder, u8, u8),
    pub route: Route,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Hold {
    output: Output,
    pin: Option<Pin>,
    wanted: Drive,
}

impl Output {
    pub fn new(holder: Holder, number: u8, route: Route) -> Self {
        Self { rank: (holder, number, 0), route }
    }

    pub fn lines<const N: usize>(holder: Holder, number: u8, routes: [Route; N]) -> [Self; N] {
        std::array::from_fn(|line| Self { rank: (holder, number, line as u8), route: routes[line] })
    }

    /// Takes the pin over, or with `None` lets go of it.
    pub fn set(&self, wanted: Option<Drive>, cx: &mut Context) {
        let known = cx.xt.holds.iter().position(|hold| hold.output.rank == self.rank);
        let pin = match (known, wanted) {
            (None, None) => return,
            (Some(index), None) => cx.xt.holds.swap_remove(index).pin,
            (Some(index), Some(wanted)) => {
                let hold = &mut cx.xt.holds[index];
                let changed = std::mem::replace(&mut hold.wanted, wanted) != wanted;
                hold.pin.filter(|_| changed)
            }
            (None, Some(wanted)) => {
                let pin = self.route.pin(cx);
                cx.xt.holds.push(Hold { output: *self, pin, wanted });
                pin
            }
        };
        if let Some(pin) = pin {
            apply(pin, cx);
        }
    }
}

/// A level that shows if the port makes the pin an output, as a timer's does.
pub(super) fn level(high: bool, state: Option<PinState>) -> Drive {
    Drive::Steady(Override { output: None, high: Some(high), state })
}

/// A level that shows whatever the port says.
pub(super) fn driven(high: bool, state: Option<PinState>) -> Drive {
    Drive::Steady(Override { output: Some(true), high: Some(high), state })
}

pub(super) const INPUT: Drive = Drive::Steady(Override::INPUT);

/// Puts every hold where it belongs, after a change to PORTMUX or to a pin's inversion.
pub(super) fn reroute(cx: &mut Context) {
    for index in 0..cx.xt.holds.len() {
        let pin = cx.xt.holds[index].output.route.pin(cx);
        let previous = std::mem::replace(&mut cx.xt.holds[index].pin, pin);
        [previous, pin].into_iter().flatten().for_each(|pin| apply(pin, cx));
    }
}

fn apply(pin: Pin, cx: &mut Context) {
    let winner = cx.xt.holds.iter().filter(|hold| hold.pin == Some(pin)).max_by_key(|hold| hold.output.rank);
    let is_inverted = cx.pins().is_inverted(pin);
    let shown = |state: Option<PinState>| if is_inverted { state.map(inverse) } else { state };
    match winner.map(|hold| hold.wanted) {
        None => cx.override_pin(pin, Override::default()),
        Some(Drive::Steady(hold)) => cx.override_pin(pin, Override { state: shown(hold.state), ..hold }),
        Some(Drive::Wave(wave, state)) => {
            cx.play(pin, Override { state: shown(state), ..Override::default() }, wave)
        }
        Some(Drive::Reserved) => {}
    }
}

fn inverse(state: PinState) -> PinState {
    match state {
        PinState::Low => PinState::High,
        PinState::High => PinState::Low,
        PinState::Pwm(Pwm { period, high }) => PinState::Pwm(Pwm { period, high: period - high }),
        other => other,
    }
}
