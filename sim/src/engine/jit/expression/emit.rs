//! Turns an expression into code, once on each path that uses it.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::{Expression, Expressions, Field, Form, shifted};
use crate::engine::jit::emitter::TRUSTED;
use crate::isa::{Arithmetic, Logic};

/// What had been emitted at some point, to go back to for code that this point's successors do not dominate.
#[derive(Clone, Copy)]
pub struct Scope(usize);

impl Expressions {
    pub fn scope(&self) -> Scope {
        Scope(self.emitted.len())
    }

    pub fn leave(&mut self, scope: Scope) {
        for x in self.emitted.drain(scope.0..) {
            self.nodes[x.0 as usize].emitted = None;
        }
    }

    pub fn emit(&mut self, x: Expression, code: &mut FuncCursor) -> Value {
        if let Some(value) = self.nodes[x.0 as usize].emitted {
            return value;
        }
        let value = match self.form(x) {
            // A constant made anew for each use becomes an immediate, and holds no register.
            Form::Constant(value) => return code.ins().iconst(I64, value as i64),
            Form::Given(value) => return value,
            Form::Field(field) => self.emit_field(field, u64::MAX, code),
            Form::Logic(op, a, b) => {
                let (a, b) = (self.emit(a, code), self.emit(b, code));
                match op {
                    Logic::And => code.ins().band(a, b),
                    Logic::Or => code.ins().bor(a, b),
                    Logic::Xor => code.ins().bxor(a, b),
                }
            }
            Form::Arithmetic(op, a, b) => {
                let (a, b) = (self.emit(a, code), self.emit(b, code));
                match op {
                    Arithmetic::Add => code.ins().iadd(a, b),
                    Arithmetic::Subtract => code.ins().isub(a, b),
                    Arithmetic::Multiply => code.ins().imul(a, b),
                }
            }
            Form::Entry(table, index) => {
                let (index, table) = (self.emit(index, code), code.ins().iconst(I64, table as i64));
                let pointer = code.ins().iadd(table, index);
                code.ins().uload8(I64, TRUSTED, pointer, 0)
            }
            Form::IsZero(tested) => {
                let tested = self.emit(tested, code);
                let zero = code.ins().icmp_imm_s(IntCC::Equal, tested, 0);
                code.ins().uextend(I64, zero)
            }
        };
        self.nodes[x.0 as usize].emitted = Some(value);
        self.emitted.push(x);
        value
    }

    fn emit_field(&mut self, Field { of, shift, mask }: Field, wanted: u64, code: &mut FuncCursor) -> Value {
        let mut value = self.emit(of, code);
        if shift != 0 {
            let places = code.ins().iconst(I64, i64::from(shift.abs()));
            value = if shift > 0 { code.ins().ushr(value, places) } else { code.ins().ishl(value, places) };
        }
        let surplus = shifted(self.possible(of), shift) & wanted & !mask;
        if surplus == 0 { value } else { code.ins().band_imm_u(value, mask as i64) }
    }

    /// A value that agrees with `x` in the `wanted` bits, as a narrow store needs.
    pub fn emit_bits(&mut self, x: Expression, wanted: u64, code: &mut FuncCursor) -> Value {
        match self.form(x) {
            Form::Field(field) if field.mask == wanted && self.nodes[x.0 as usize].emitted.is_none() => {
                self.emit_field(field, wanted, code)
            }
            _ => self.emit(x, code),
        }
    }

    /// A value to branch on, and whether `bit` is set when that is not zero.
    pub fn emit_test(&mut self, bit: Expression, code: &mut FuncCursor) -> (Value, bool) {
        match self.form(bit) {
            Form::Logic(Logic::Xor, inner, one)
                if self.as_constant(one) == Some(1) && self.possible(inner) == 1 =>
            {
                let (value, sense) = self.emit_test(inner, code);
                (value, !sense)
            }
            Form::IsZero(tested) => (self.emit(tested, code), false),
            Form::Field(field) => {
                let in_place = Field { of: field.of, shift: 0, mask: field.source_bits() };
                (self.emit_field(in_place, u64::MAX, code), true)
            }
            _ => (self.emit(bit, code), true),
        }
    }
}
