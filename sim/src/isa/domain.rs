//! What an instruction's meaning is written over: values, and a machine that holds them.

use std::ops::{BitAnd, BitOr, BitXor};

use crate::chips::Core;
use crate::units::DataAddress;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Logic {
    And,
    Or,
    Xor,
}

/// On words, modulo 2^16.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
}

/// The bits of SREG, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Flag { C, Z, N, V, S, H, T, I }

impl Flag {
    pub const ALL: [Flag; 8] = [Flag::C, Flag::Z, Flag::N, Flag::V, Flag::S, Flag::H, Flag::T, Flag::I];

    #[inline]
    pub fn numbered(bit: u8) -> Flag {
        match bit & 7 {
            0 => Flag::C,
            1 => Flag::Z,
            2 => Flag::N,
            3 => Flag::V,
            4 => Flag::S,
            5 => Flag::H,
            6 => Flag::T,
            _ => Flag::I,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    Low,
    High,
}

/// The registers that extend Z on chips with much flash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extension {
    Rampz,
    Eind,
}

/// Operations with no effect.
pub trait Values {
    type Bit: Copy;
    type Byte: Copy;
    type Word: Copy;

    fn bit(&mut self, value: bool) -> Self::Bit;
    fn byte(&mut self, value: u8) -> Self::Byte;
    fn word(&mut self, value: u16) -> Self::Word;

    fn bit_logic(&mut self, op: Logic, a: Self::Bit, b: Self::Bit) -> Self::Bit;
    fn logic(&mut self, op: Logic, a: Self::Byte, b: Self::Byte) -> Self::Byte;
    fn arithmetic(&mut self, op: Arithmetic, a: Self::Word, b: Self::Word) -> Self::Word;
    fn shift_left(&mut self, value: Self::Byte, places: u8) -> Self::Byte;
    /// Fills with zeros.
    fn shift_right(&mut self, value: Self::Byte, places: u8) -> Self::Byte;
    fn is_zero(&mut self, value: Self::Byte) -> Self::Bit;

    fn bit_of(&mut self, value: Self::Byte, position: u8) -> Self::Bit;
    /// The byte that has `bit` at `position`, and zeros elsewhere.
    fn place(&mut self, bit: Self::Bit, position: u8) -> Self::Byte;
    fn half(&mut self, value: Self::Word, half: Half) -> Self::Byte;
    fn join(&mut self, low: Self::Byte, high: Self::Byte) -> Self::Word;

    #[inline(always)]
    fn widen(&mut self, byte: Self::Byte) -> Self::Word {
        let zero = self.byte(0);
        self.join(byte, zero)
    }

    /// The byte and the carry of `a + b + carry`, or of `a - b - carry`.
    #[inline(always)]
    fn sum(
        &mut self,
        op: Arithmetic,
        a: Self::Byte,
        b: Self::Byte,
        carry: Option<Self::Bit>,
    ) -> (Self::Byte, Self::Bit) {
        let (a, b) = (self.widen(a), self.widen(b));
        let mut wide = self.arithmetic(op, a, b);
        if let Some(carry) = carry {
            let carry = self.place(carry, 0);
            let carry = self.widen(carry);
            wide = self.arithmetic(op, wide, carry);
        }
        let (result, above) = (self.half(wide, Half::Low), self.half(wide, Half::High));
        (result, self.bit_of(above, 0))
    }
}

/// The state that instructions read and change.
///
/// An access to a [`CoreRegister`](super::CoreRegister) at a constant address never comes here as a load or a
/// store. One through a pointer does.
pub trait Domain: Values {
    fn core(&self) -> Core;

    fn register(&mut self, number: u8) -> Self::Byte;
    fn set_register(&mut self, number: u8, value: Self::Byte);
    fn flag(&mut self, flag: Flag) -> Self::Bit;
    /// SREG.
    #[inline(always)]
    fn status(&mut self) -> Self::Byte {
        let mut packed = self.byte(0);
        for flag in Flag::ALL {
            let bit = self.flag(flag);
            let placed = self.place(bit, flag as u8);
            packed = self.logic(Logic::Or, packed, placed);
        }
        packed
    }
    /// Never called for the I flag.
    fn set_flag(&mut self, flag: Flag, value: Self::Bit);
    /// When this turns the flag on, one more instruction runs before any interrupt.
    fn set_interrupt_flag(&mut self, value: Self::Bit);
    /// CLI.
    fn disable_interrupts(&mut self) {
        let off = self.bit(false);
        self.set_interrupt_flag(off);
    }
    fn extension(&mut self, extension: Extension) -> Self::Byte;
    fn set_extension(&mut self, extension: Extension, value: Self::Byte);

    fn stack_pointer(&mut self, half: Half) -> Self::Byte;
    fn set_stack_pointer(&mut self, half: Half, value: Self::Byte);
    fn push(&mut self, value: Self::Byte);
    fn pop(&mut self) -> Self::Byte;

    fn load(&mut self, address: Self::Word) -> Self::Byte;
    fn store(&mut self, address: Self::Word, value: Self::Byte);
    /// IN, LDS, SBIC and SBIS.
    fn load_direct(&mut self, address: DataAddress) -> Self::Byte;
    /// OUT and STS.
    fn store_direct(&mut self, address: DataAddress, value: Self::Byte);
    /// SBI and CBI.
    fn store_bit(&mut self, address: DataAddress, position: u8, value: bool);
    /// The byte of flash at `address` within a 64 KiB `bank`.
    fn load_flash(&mut self, bank: Self::Byte, address: Self::Word) -> Self::Byte;
}

impl Logic {
    #[inline(always)]
    pub fn apply<T: BitAnd<Output = T> + BitOr<Output = T> + BitXor<Output = T>>(self, a: T, b: T) -> T {
        match self {
            Logic::And => a & b,
            Logic::Or => a | b,
            Logic::Xor => a ^ b,
        }
    }
}

impl Arithmetic {
    #[inline(always)]
    pub fn apply(self, a: u16, b: u16) -> u16 {
        match self {
            Arithmetic::Add => a.wrapping_add(b),
            Arithmetic::Subtract => a.wrapping_sub(b),
            Arithmetic::Multiply => a.wrapping_mul(b),
        }
    }
}
