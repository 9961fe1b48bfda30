//! Any other processor. Its tables are refused, so nothing here is reached, and JVMTI does all.

use std::ffi::c_void;

use super::{Code, Interrupted, Registers, Step};
use crate::Peek;

pub const IS_KNOWN: bool = false;
pub const CALL_WRAPPER: isize = 0;
pub const BYTECODE_POINTER: isize = 0;
pub const GLOB_DAT: u32 = u32::MAX;
pub const JUMP_SLOT: u32 = u32::MAX - 1;

impl Interrupted {
    /// # Safety
    /// None.
    pub unsafe fn from_context(_: *const c_void) -> Self {
        Self::default()
    }
}

pub fn store(_: Registers, _: &mut libc::ucontext_t) {}

pub fn plain(address: usize) -> usize {
    address
}

pub fn frameless_caller(_: &Peek, _: Interrupted, _: Option<usize>) -> Option<Registers> {
    None
}

pub fn caller_sp(_: &Peek, _: Registers, _: usize) -> Option<usize> {
    None
}

pub fn after_slow_path(_: &Peek, _: usize) -> Option<usize> {
    None
}

pub fn step(_: &impl Code, _: usize) -> Option<(Step, usize)> {
    None
}

pub fn is_exchange(_: &impl Code, _: usize) -> bool {
    false
}
