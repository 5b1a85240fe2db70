//! Arithmetic and its flags, each formula once.

use super::Arithmetic::{Add, Multiply, Subtract};
use super::Logic::{And, Or, Xor};
use super::{Arithmetic, Domain, Flag, Half};

#[inline(always)]
pub(super) fn not<D: Domain>(m: &mut D, bit: D::Bit) -> D::Bit {
    let one = m.bit(true);
    m.bit_logic(Xor, bit, one)
}

/// Sets Z and N from a result, V, and S from N and V.
#[inline(always)]
fn set_result_flags<D: Domain>(m: &mut D, result: D::Byte, overflow: D::Bit) {
    let (zero, negative) = (m.is_zero(result), m.bit_of(result, 7));
    let sign = m.bit_logic(Xor, negative, overflow);
    m.set_flag(Flag::Z, zero);
    m.set_flag(Flag::N, negative);
    m.set_flag(Flag::V, overflow);
    m.set_flag(Flag::S, sign);
}

/// The flags of AND, OR, EOR and COM.
#[inline(always)]
pub(super) fn logical<D: Domain>(m: &mut D, result: D::Byte) -> D::Byte {
    let no_overflow = m.bit(false);
    set_result_flags(m, result, no_overflow);
    result
}

/// Sets N, S and V after a sum or a difference. S is the sign that the result would have if it were a bit wider,
/// which follows from the exclusive or of the operands' top bytes and the carry; overflow is when N is not that.
#[inline(always)]
fn set_signs_of_sum<D: Domain>(m: &mut D, top: D::Byte, operands: D::Byte, carry: D::Bit) {
    let (negative, unlike) = (m.bit_of(top, 7), m.bit_of(operands, 7));
    let sign = m.bit_logic(Xor, unlike, carry);
    let overflow = m.bit_logic(Xor, negative, sign);
    m.set_flag(Flag::N, negative);
    m.set_flag(Flag::V, overflow);
    m.set_flag(Flag::S, sign);
}

/// ADD, SUB and, with the carry, ADC and SBC. SBC can clear Z and never sets it, so that a chain of
/// subtractions tests a whole number.
#[inline(always)]
pub(super) fn sum<D: Domain>(m: &mut D, op: Arithmetic, a: D::Byte, b: D::Byte, with_carry: bool) -> D::Byte {
    let carry = if with_carry { Some(m.flag(Flag::C)) } else { None };
    let (result, carry) = m.sum(op, a, b, carry);
    m.set_flag(Flag::C, carry);
    let operands = m.logic(Xor, a, b);
    let (without_carry, with_it) = (m.bit_of(operands, 4), m.bit_of(result, 4));
    let half_carry = m.bit_logic(Xor, without_carry, with_it);
    m.set_flag(Flag::H, half_carry);
    let mut zero = m.is_zero(result);
    if with_carry && op == Subtract {
        let zero_so_far = m.flag(Flag::Z);
        zero = m.bit_logic(And, zero, zero_so_far);
    }
    m.set_flag(Flag::Z, zero);
    set_signs_of_sum(m, result, operands, carry);
    result
}

/// INC and DEC, which leave C and H alone.
#[inline(always)]
pub(super) fn count<D: Domain>(m: &mut D, op: Arithmetic, value: D::Byte) -> D::Byte {
    let one = m.byte(1);
    let (result, carry) = m.sum(op, value, one, None);
    let zero = m.is_zero(result);
    m.set_flag(Flag::Z, zero);
    set_signs_of_sum(m, result, value, carry);
    result
}

#[inline(always)]
fn set_zero_of_word<D: Domain>(m: &mut D, word: D::Word) {
    let (low, high) = (m.half(word, Half::Low), m.half(word, Half::High));
    let any = m.logic(Or, low, high);
    let zero = m.is_zero(any);
    m.set_flag(Flag::Z, zero);
}

/// ADIW and SBIW. The constant is small, so the carry shows as bit 15 falling in a sum, or rising in a difference.
#[inline(always)]
pub(super) fn word_sum<D: Domain>(m: &mut D, op: Arithmetic, value: D::Word, constant: u16) -> D::Word {
    let constant = m.word(constant);
    let result = m.arithmetic(op, value, constant);
    let (before, after) = (m.half(value, Half::High), m.half(result, Half::High));
    let changed = m.logic(Xor, before, after);
    let wrapped = m.logic(And, changed, if op == Add { before } else { after });
    let carry = m.bit_of(wrapped, 7);
    m.set_flag(Flag::C, carry);
    set_signs_of_sum(m, after, before, carry);
    set_zero_of_word(m, result);
    result
}

/// LSR, ROR and ASR, which differ in the bit that comes in at the top.
#[inline(always)]
pub(super) fn shift_right<D: Domain>(m: &mut D, value: D::Byte, top: D::Bit) -> D::Byte {
    let (shifted, placed) = (m.shift_right(value, 1), m.place(top, 7));
    let result = m.logic(Or, shifted, placed);
    let carry = m.bit_of(value, 0);
    m.set_flag(Flag::C, carry);
    let overflow = m.bit_logic(Xor, top, carry);
    set_result_flags(m, result, overflow);
    result
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sign {
    Unsigned,
    Signed,
}

#[inline(always)]
pub(super) fn extend<D: Domain>(m: &mut D, value: D::Byte, sign: Sign) -> D::Word {
    if sign == Sign::Unsigned {
        return m.widen(value);
    }
    let (top, wide_top) = (m.byte(0x80), m.word(0x80));
    let biased = m.logic(Xor, value, top);
    let biased = m.widen(biased);
    m.arithmetic(Subtract, biased, wide_top)
}

/// A fractional product is shifted left once, after its top bit has gone to C.
#[inline(always)]
pub(super) fn product<D: Domain>(m: &mut D, a: D::Word, b: D::Word, fractional: bool) -> D::Word {
    let product = m.arithmetic(Multiply, a, b);
    let high = m.half(product, Half::High);
    let carry = m.bit_of(high, 7);
    m.set_flag(Flag::C, carry);
    let result = if fractional { m.arithmetic(Add, product, product) } else { product };
    set_zero_of_word(m, result);
    result
}
