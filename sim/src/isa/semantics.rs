//! What each instruction does.

use super::Arithmetic::{Add, Subtract};
use super::Logic::{And, Or, Xor};
use super::alu::Sign::{Signed, Unsigned};
use super::alu::{self, Sign};
use super::{Arithmetic, CoreRegister, Domain, Extension, Flag, Half, Instruction, Logic, Op, Values};
use crate::chips::Family;
use crate::units::{DataAddress, WordAddress};

/// Where control goes after an instruction, for each engine to follow in its own way.
pub enum Flow<V: Values> {
    /// To the word after it.
    Next,
    /// A jump, a call that has pushed its return address, or the step over an instruction's second word.
    Jump(WordAddress),
    /// A branch or a skip. Taken, it costs `extra_cycles` more.
    Branch {
        taken: V::Bit,
        target: WordAddress,
        extra_cycles: u8,
    },
    /// To the word address `bank:address`.
    Indirect {
        bank: V::Byte,
        address: V::Word,
        transfer: Transfer,
    },
    /// On to the next instruction, once the chip has done this.
    Special(Special<V>),
    Illegal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Jump,
    Call,
    Return,
    /// RETI: the handler has ended, and one instruction runs before the next interrupt.
    InterruptReturn,
}

pub enum Special<V: Values> {
    Sleep,
    WatchdogReset,
    StoreProgram { bank: V::Byte, address: V::Word, word: V::Word },
}

#[inline(always)]
pub fn execute<D: Domain>(m: &mut D, i: &Instruction) -> Flow<D> {
    // Each arm names its operation as a constant, so that the interpreter's copy has no second dispatch,
    // and reads its own operands, so that no instruction pays for loading all of them.
    match i.op {
        Op::Add => sum(m, Add, i.d, Operand::Register(i.r), Carry::Ignored),
        Op::Adc => sum(m, Add, i.d, Operand::Register(i.r), Carry::Used),
        Op::Sub => sum(m, Subtract, i.d, Operand::Register(i.r), Carry::Ignored),
        Op::Sbc => sum(m, Subtract, i.d, Operand::Register(i.r), Carry::Used),
        Op::Subi => sum(m, Subtract, i.d, Operand::Constant(i.k), Carry::Ignored),
        Op::Sbci => sum(m, Subtract, i.d, Operand::Constant(i.k), Carry::Used),
        Op::Cp => compare(m, i.d, Operand::Register(i.r), Carry::Ignored),
        Op::Cpc => compare(m, i.d, Operand::Register(i.r), Carry::Used),
        Op::Cpi => compare(m, i.d, Operand::Constant(i.k), Carry::Ignored),
        Op::Adiw => word_sum(m, Add, i.d, i.k),
        Op::Sbiw => word_sum(m, Subtract, i.d, i.k),
        Op::Inc => update(m, i.d, |m, value| alu::count(m, Add, value)),
        Op::Dec => update(m, i.d, |m, value| alu::count(m, Subtract, value)),
        Op::Neg => update(m, i.d, |m, value| {
            let zero = m.byte(0);
            alu::sum(m, Subtract, zero, value, false)
        }),

        Op::And => logic(m, And, i.d, Operand::Register(i.r)),
        Op::Andi => logic(m, And, i.d, Operand::Constant(i.k)),
        Op::Or => logic(m, Or, i.d, Operand::Register(i.r)),
        Op::Ori => logic(m, Or, i.d, Operand::Constant(i.k)),
        Op::Eor => logic(m, Xor, i.d, Operand::Register(i.r)),
        Op::Com => {
            logic(m, Xor, i.d, Operand::Constant(0xff));
            write_flag(m, Flag::C, true);
        }
        Op::Lsr => update(m, i.d, |m, value| {
            let top = m.bit(false);
            alu::shift_right(m, value, top)
        }),
        Op::Ror => update(m, i.d, |m, value| {
            let top = m.flag(Flag::C);
            alu::shift_right(m, value, top)
        }),
        Op::Asr => update(m, i.d, |m, value| {
            let top = m.bit_of(value, 7);
            alu::shift_right(m, value, top)
        }),
        Op::Swap => update(m, i.d, |m, value| {
            let (up, down) = (m.shift_left(value, 4), m.shift_right(value, 4));
            m.logic(Or, up, down)
        }),

        Op::Mul => multiply(m, (i.d, Unsigned), (i.r, Unsigned), false),
        Op::Muls => multiply(m, (i.d, Signed), (i.r, Signed), false),
        Op::Mulsu => multiply(m, (i.d, Signed), (i.r, Unsigned), false),
        Op::Fmul => multiply(m, (i.d, Unsigned), (i.r, Unsigned), true),
        Op::Fmuls => multiply(m, (i.d, Signed), (i.r, Signed), true),
        Op::Fmulsu => multiply(m, (i.d, Signed), (i.r, Unsigned), true),

        Op::Bset => write_flag(m, Flag::numbered(i.r), true),
        Op::Bclr => write_flag(m, Flag::numbered(i.r), false),
        Op::Bst => {
            let bit = register_bit(m, i.d, i.r);
            m.set_flag(Flag::T, bit);
        }
        Op::Bld => update(m, i.d, |m, value| {
            let (others, bit) = (m.byte(!(1 << i.r)), m.flag(Flag::T));
            let (kept, placed) = (m.logic(And, value, others), m.place(bit, i.r));
            m.logic(Or, kept, placed)
        }),

        Op::Mov => assign(m, i.d, |m| m.register(i.r)),
        Op::Movw => {
            assign(m, i.d, |m| m.register(i.r));
            assign(m, i.d + 1, |m| m.register(i.r + 1));
        }
        Op::Ldi => assign(m, i.d, |m| m.byte(i.k as u8)),
        Op::Lds => {
            assign(m, i.d, |m| load_direct(m, DataAddress(i.k as u16)));
            return Flow::Jump(i.next);
        }
        Op::In => assign(m, i.d, |m| load_direct(m, m.core().io_address(i.k as u8))),
        Op::Sts => {
            store_direct(m, DataAddress(i.k as u16), i.d);
            return Flow::Jump(i.next);
        }
        Op::Out => store_direct(m, m.core().io_address(i.k as u8), i.d),
        Op::Sbi => m.store_bit(m.core().io_address(i.d), i.r, true),
        Op::Cbi => m.store_bit(m.core().io_address(i.d), i.r, false),
        Op::Ld => load(m, i.d, i.r, Addressing::Displaced(i.k)),
        Op::LdInc => load(m, i.d, i.r, Addressing::PostIncrement),
        Op::LdDec => load(m, i.d, i.r, Addressing::PreDecrement),
        Op::St => store(m, i.d, i.r, Addressing::Displaced(i.k)),
        Op::StInc => store(m, i.d, i.r, Addressing::PostIncrement),
        Op::StDec => store(m, i.d, i.r, Addressing::PreDecrement),
        Op::Push => {
            let value = m.register(i.d);
            m.push(value);
        }
        Op::Pop => assign(m, i.d, D::pop),

        Op::Lpm => load_flash(m, i.d, i.r, None, 0),
        Op::LpmInc => load_flash(m, i.d, i.r, None, 1),
        Op::Elpm => load_flash(m, i.d, i.r, Some(Extension::Rampz), 0),
        Op::ElpmInc => load_flash(m, i.d, i.r, Some(Extension::Rampz), 1),
        Op::Spm | Op::SpmInc => {
            let extension = m.core().has_rampz().then_some(Extension::Rampz);
            let (bank, address, word) = (bank(m, extension), pair(m, i.r), pair(m, 0));
            if i.op == Op::SpmInc {
                advance_flash_pointer(m, i.r, extension, 2);
            }
            return Flow::Special(Special::StoreProgram { bank, address, word });
        }

        Op::Jump => return Flow::Jump(i.target()),
        Op::Call => {
            push_address(m, i.next);
            return Flow::Jump(i.target());
        }
        Op::Ijmp => return indirect(m, i.r, None, Transfer::Jump),
        Op::Eijmp => return indirect(m, i.r, Some(Extension::Eind), Transfer::Jump),
        Op::Icall | Op::Eicall => {
            push_address(m, i.next);
            return indirect(m, i.r, (i.op == Op::Eicall).then_some(Extension::Eind), Transfer::Call);
        }
        Op::Ret => return pop_address(m, Transfer::Return),
        Op::Reti => {
            let flow = pop_address(m, Transfer::InterruptReturn);
            // AVRxt keeps its levels in CPUINT, and touches I neither on entry nor here.
            if m.core().family == Family::Classic {
                write_flag(m, Flag::I, true);
            }
            return flow;
        }

        Op::Brbs => {
            let taken = m.flag(Flag::numbered(i.r));
            return Flow::Branch { taken, target: i.target(), extra_cycles: 1 };
        }
        Op::Brbc => {
            let set = m.flag(Flag::numbered(i.r));
            return Flow::Branch { taken: alu::not(m, set), target: i.target(), extra_cycles: 1 };
        }
        Op::Cpse => {
            let (a, b) = (m.register(i.d), m.register(i.r));
            let different = m.logic(Xor, a, b);
            let equal = m.is_zero(different);
            return skip(m, i, equal, true);
        }
        Op::Sbrc | Op::Sbrs => {
            let bit = register_bit(m, i.d, i.r);
            return skip(m, i, bit, i.op == Op::Sbrs);
        }
        Op::Sbic | Op::Sbis => {
            let value = m.load_direct(m.core().io_address(i.d));
            let bit = m.bit_of(value, i.r);
            return skip(m, i, bit, i.op == Op::Sbis);
        }

        // With no debugger attached, BREAK does nothing.
        Op::Nop | Op::Break => {}
        Op::Sleep => return Flow::Special(Special::Sleep),
        Op::Wdr => return Flow::Special(Special::WatchdogReset),
        Op::Illegal => return Flow::Illegal,
    }
    Flow::Next
}

#[derive(Clone, Copy)]
enum Operand {
    Register(u8),
    Constant(u32),
}

impl Operand {
    #[inline(always)]
    fn value<D: Domain>(self, m: &mut D) -> D::Byte {
        match self {
            Operand::Register(number) => m.register(number),
            Operand::Constant(k) => m.byte(k as u8),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Carry {
    Ignored,
    Used,
}

#[inline(always)]
fn assign<D: Domain>(m: &mut D, d: u8, value: impl FnOnce(&mut D) -> D::Byte) {
    let value = value(m);
    m.set_register(d, value);
}

#[inline(always)]
fn update<D: Domain>(m: &mut D, d: u8, change: impl FnOnce(&mut D, D::Byte) -> D::Byte) {
    let old = m.register(d);
    let new = change(m, old);
    m.set_register(d, new);
}

#[inline(always)]
fn pair<D: Domain>(m: &mut D, low: u8) -> D::Word {
    let (low, high) = (m.register(low), m.register(low + 1));
    m.join(low, high)
}

#[inline(always)]
fn set_pair<D: Domain>(m: &mut D, low: u8, value: D::Word) {
    assign(m, low, |m| m.half(value, Half::Low));
    assign(m, low + 1, |m| m.half(value, Half::High));
}

#[inline(always)]
fn register_bit<D: Domain>(m: &mut D, number: u8, position: u8) -> D::Bit {
    let value = m.register(number);
    m.bit_of(value, position)
}

#[inline(always)]
fn write_flag<D: Domain>(m: &mut D, flag: Flag, value: bool) {
    let bit = m.bit(value);
    match (flag, value) {
        (Flag::I, false) => m.disable_interrupts(),
        (Flag::I, true) => m.set_interrupt_flag(bit),
        _ => m.set_flag(flag, bit),
    }
}

#[inline(always)]
fn sum<D: Domain>(m: &mut D, op: Arithmetic, d: u8, b: Operand, carry: Carry) {
    let (a, b) = (m.register(d), b.value(m));
    let result = alu::sum(m, op, a, b, carry == Carry::Used);
    m.set_register(d, result);
}

#[inline(always)]
fn compare<D: Domain>(m: &mut D, d: u8, b: Operand, carry: Carry) {
    let (a, b) = (m.register(d), b.value(m));
    alu::sum(m, Subtract, a, b, carry == Carry::Used);
}

#[inline(always)]
fn word_sum<D: Domain>(m: &mut D, op: Arithmetic, d: u8, k: u32) {
    let value = pair(m, d);
    let result = alu::word_sum(m, op, value, k as u16);
    set_pair(m, d, result);
}

#[inline(always)]
fn logic<D: Domain>(m: &mut D, op: Logic, d: u8, b: Operand) {
    let (a, b) = (m.register(d), b.value(m));
    let result = m.logic(op, a, b);
    let result = alu::logical(m, result);
    m.set_register(d, result);
}

#[inline(always)]
fn multiply<D: Domain>(m: &mut D, a: (u8, Sign), b: (u8, Sign), fractional: bool) {
    let (first, second) = (m.register(a.0), m.register(b.0));
    let (first, second) = (alu::extend(m, first, a.1), alu::extend(m, second, b.1));
    let product = alu::product(m, first, second, fractional);
    set_pair(m, 0, product);
}

#[inline(always)]
fn load_direct<D: Domain>(m: &mut D, address: DataAddress) -> D::Byte {
    match CoreRegister::at(m.core(), address) {
        Some(register) => register.read(m),
        None => m.load_direct(address),
    }
}

#[inline(always)]
fn store_direct<D: Domain>(m: &mut D, address: DataAddress, source: u8) {
    let value = m.register(source);
    match CoreRegister::at(m.core(), address) {
        Some(register) => register.write(m, value),
        None => m.store_direct(address, value),
    }
}

#[derive(Clone, Copy)]
enum Addressing {
    Displaced(u32),
    PostIncrement,
    PreDecrement,
}

impl Addressing {
    /// The address to use, with the pointer moved.
    #[inline(always)]
    fn apply<D: Domain>(self, m: &mut D, pointer: u8) -> D::Word {
        let (base, one) = (pair(m, pointer), m.word(1));
        match self {
            Addressing::Displaced(k) => {
                let displacement = m.word(k as u16);
                m.arithmetic(Add, base, displacement)
            }
            Addressing::PostIncrement => {
                let after = m.arithmetic(Add, base, one);
                set_pair(m, pointer, after);
                base
            }
            Addressing::PreDecrement => {
                let before = m.arithmetic(Subtract, base, one);
                set_pair(m, pointer, before);
                before
            }
        }
    }
}

#[inline(always)]
fn load<D: Domain>(m: &mut D, d: u8, pointer: u8, addressing: Addressing) {
    let address = addressing.apply(m, pointer);
    let value = m.load(address);
    m.set_register(d, value);
}

#[inline(always)]
fn store<D: Domain>(m: &mut D, source: u8, pointer: u8, addressing: Addressing) {
    let value = m.register(source);
    let address = addressing.apply(m, pointer);
    m.store(address, value);
}

#[inline(always)]
fn bank<D: Domain>(m: &mut D, extension: Option<Extension>) -> D::Byte {
    match extension {
        Some(extension) => m.extension(extension),
        None => m.byte(0),
    }
}

#[inline(always)]
fn load_flash<D: Domain>(m: &mut D, d: u8, pointer: u8, extension: Option<Extension>, step: u16) {
    let (bank, address) = (bank(m, extension), pair(m, pointer));
    let value = m.load_flash(bank, address);
    if step != 0 {
        advance_flash_pointer(m, pointer, extension, step);
    }
    m.set_register(d, value);
}

/// Adds to Z, and carries into its extension.
#[inline(always)]
fn advance_flash_pointer<D: Domain>(m: &mut D, pointer: u8, extension: Option<Extension>, step: u16) {
    let (before, step) = (pair(m, pointer), m.word(step));
    let after = m.arithmetic(Add, before, step);
    set_pair(m, pointer, after);
    let Some(extension) = extension else { return };
    let (top_before, top_after) = (m.half(before, Half::High), m.half(after, Half::High));
    let changed = m.logic(Xor, top_before, top_after);
    let fell = m.logic(And, changed, top_before);
    let (bank, carry, zero) = (m.extension(extension), m.shift_right(fell, 7), m.byte(0));
    let (bank, carry) = (m.join(bank, zero), m.join(carry, zero));
    let bank = m.arithmetic(Add, bank, carry);
    let bank = m.half(bank, Half::Low);
    CoreRegister::Extension(extension).write(m, bank);
}

/// Pushes a return address as calls and interrupts do, low byte first.
#[inline(always)]
pub fn push_address<D: Domain>(m: &mut D, address: WordAddress) {
    let [low, middle, high, _] = address.0.to_le_bytes().map(|byte| m.byte(byte));
    m.push(low);
    m.push(middle);
    if m.core().pc_bytes() == 3 {
        m.push(high);
    }
}

#[inline(always)]
fn pop_address<D: Domain>(m: &mut D, transfer: Transfer) -> Flow<D> {
    let bank = if m.core().pc_bytes() == 3 { m.pop() } else { m.byte(0) };
    let (high, low) = (m.pop(), m.pop());
    Flow::Indirect { bank, address: m.join(low, high), transfer }
}

#[inline(always)]
fn indirect<D: Domain>(m: &mut D, pointer: u8, extension: Option<Extension>, transfer: Transfer) -> Flow<D> {
    Flow::Indirect { bank: bank(m, extension), address: pair(m, pointer), transfer }
}

/// A skip costs a cycle for each word that it passes.
#[inline(always)]
fn skip<D: Domain>(m: &mut D, instruction: &Instruction, bit: D::Bit, when: bool) -> Flow<D> {
    let taken = if when { bit } else { alu::not(m, bit) };
    let words = instruction.k.wrapping_sub(instruction.next.0) & 3;
    Flow::Branch { taken, target: instruction.target(), extra_cycles: words as u8 }
}
