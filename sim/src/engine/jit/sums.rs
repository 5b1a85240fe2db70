//! Sums of several bytes, which the program works out a byte at a time, as one sum of the host's.

use super::cells::{Cell, Cells};
use super::emitter::Emitter;
use super::expression::{Expression, Form};
use crate::isa::{Arithmetic, Flag};

const WIDEST_SUM_BITS: u32 = 32;

/// The latest sum on a path, which the next goes on with if it takes this one's carry.
#[derive(Clone, Copy)]
pub(super) struct Sum {
    op: Arithmetic,
    operands: [Expression; 2],
    carry_in: Expression,
    bits: u32,
    total: Expression,
    carry_out: Expression,
}

impl Emitter<'_> {
    /// Gives the byte and the carry.
    pub fn sum_of_bytes(
        &mut self,
        op: Arithmetic,
        bytes: [Expression; 2],
        carry: Option<Expression>,
    ) -> (Expression, Expression) {
        let lower = self.state.sum.filter(|lower| {
            (lower.op, Some(lower.carry_out)) == (op, carry)
                && lower.bits < WIDEST_SUM_BITS
                && !self.expressions.is_emitted(lower.total)
        });
        let x = &mut self.expressions;
        let (operands, carry_in, below) = match lower {
            Some(lower) => (
                [0, 1].map(|side| x.above(lower.operands[side], lower.bits, bytes[side])),
                lower.carry_in,
                lower.bits,
            ),
            None => (bytes, carry.unwrap_or_else(|| x.constant(0)), 0),
        };
        let total = x.wide(op, operands[0], operands[1]);
        let (total, bits) = (x.wide(op, total, carry_in), below + 8);
        let (byte, carry_out) = (x.field(total, below as i32, 0xff), x.field(total, bits as i32, 1));
        if let Some(lower) = lower {
            self.move_lower_bytes(lower, total);
        }
        self.state.sum = Some(Sum { op, operands, carry_in, bits, total, carry_out });
        (byte, carry_out)
    }

    /// Takes what came of the lower bytes from the wider total, so that theirs is never computed.
    fn move_lower_bytes(&mut self, lower: Sum, total: Expression) {
        for cell in Cells::REGISTERS.with(Cell::flag(Flag::Z)).iter() {
            let (x, Some(value)) = (&mut self.expressions, &mut self.state.cached[cell.index()]) else {
                continue;
            };
            let (field, is_test) = match x.form(*value) {
                Form::IsZero(tested) => (x.as_field(tested), true),
                _ => (x.as_field(*value), false),
            };
            let is_computed = matches!(x.form(field.of), Form::Arithmetic(..));
            if field.of == lower.total && is_computed && field.source_bits() >> lower.bits == 0 {
                let moved = x.field(total, field.shift, field.mask);
                *value = if is_test { x.is_zero(moved) } else { moved };
            }
        }
    }
}
