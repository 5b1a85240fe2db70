//! The I/O registers that belong to the core, and the facts that follow from a core's description.

use super::{Domain, Extension, Flag, Half, Logic};
use crate::chips::{Core, Family};
use crate::units::{DataAddress, WordAddress};

/// The halves of the stack pointer, as IN and OUT address them.
pub(super) const SPL: u16 = 0x3d;
pub(super) const SPH: u16 = 0x3e;

impl Core {
    /// How many bytes a call pushes.
    #[inline]
    pub fn pc_bytes(self) -> u8 {
        if self.flash_bytes > 0x2_0000 { 3 } else { 2 }
    }

    #[inline]
    pub fn has_rampz(self) -> bool {
        self.flash_bytes > 0x1_0000
    }

    /// The program counter has only as many bits as flash needs. Small chips reach all of it that way.
    #[inline]
    pub fn wrap(self, word: u32) -> WordAddress {
        WordAddress(word & (self.flash_bytes.next_power_of_two() / 2 - 1))
    }

    /// Where an address of IN and OUT lies in the data space: after the registers, on cores that map them.
    #[inline]
    pub fn io_address(self, io: u8) -> DataAddress {
        DataAddress(u16::from(io) + if self.family == Family::Classic { 0x20 } else { 0 })
    }

    /// The half of SP that compilers write last. Until then SP is neither the old value nor the new.
    #[inline]
    pub fn last_stack_half(self) -> Half {
        if self.family == Family::Classic { Half::Low } else { Half::High }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoreRegister {
    /// r0 to r31, on cores that map them.
    General(u8),
    Extension(Extension),
    StackPointer(Half),
    Status,
}

impl CoreRegister {
    #[inline(always)]
    pub fn at(core: Core, address: DataAddress) -> Option<Self> {
        let Some(io) = address.0.checked_sub(core.io_address(0).0) else {
            return Some(Self::General(address.0 as u8));
        };
        match io {
            0x3b if core.has_rampz() => Some(Self::Extension(Extension::Rampz)),
            0x3c if core.pc_bytes() == 3 => Some(Self::Extension(Extension::Eind)),
            SPL => Some(Self::StackPointer(Half::Low)),
            SPH => Some(Self::StackPointer(Half::High)),
            0x3f => Some(Self::Status),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn read<D: Domain>(self, m: &mut D) -> D::Byte {
        match self {
            Self::General(number) => m.register(number),
            Self::Extension(extension) => m.extension(extension),
            Self::StackPointer(half) => m.stack_pointer(half),
            Self::Status => m.status(),
        }
    }

    #[inline(always)]
    pub fn write<D: Domain>(self, m: &mut D, value: D::Byte) {
        match self {
            Self::General(number) => m.set_register(number, value),
            Self::Extension(extension) => {
                // Each has only the bits that address flash: RAMPZ counts 64 KiB, EIND 128 KiB.
                let unit = if extension == Extension::Rampz { 16 } else { 17 };
                let existing =
                    m.byte(((m.core().flash_bytes.next_power_of_two() >> unit) as u8).wrapping_sub(1));
                let value = m.logic(Logic::And, value, existing);
                m.set_extension(extension, value);
            }
            Self::StackPointer(half) => m.set_stack_pointer(half, value),
            Self::Status => {
                let enabled = m.bit_of(value, Flag::I as u8);
                m.set_interrupt_flag(enabled);
                for &flag in &Flag::ALL[..Flag::I as usize] {
                    let bit = m.bit_of(value, flag as u8);
                    m.set_flag(flag, bit);
                }
            }
        }
    }
}
