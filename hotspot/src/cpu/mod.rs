//! All that depends on the processor: registers, calling conventions and instructions.

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod other;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "aarch64")]
pub(crate) use aarch64::*;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) use other::*;
#[cfg(target_arch = "x86_64")]
pub(crate) use x86_64::*;

/// A place in a thread's execution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Registers {
    pub pc: usize,
    pub sp: usize,
    pub fp: usize,
}

/// Where a signal found a thread.
#[derive(Clone, Copy, Default)]
pub struct Interrupted {
    pub(crate) at: Registers,
    /// The register in which a call leaves its return address, if the processor has one.
    pub(crate) link: Option<usize>,
}

/// The return address and frame pointer on entry to a hook that [`with_caller!`](crate::with_caller)
/// made.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Caller {
    pub(crate) pc: usize,
    pub(crate) fp: usize,
}

/// Defines `$entry`, a C function of one pointer that calls `$hook(pointer, Caller)`. Rust keeps no
/// frame pointers, so they must be taken before any Rust code runs.
#[macro_export]
macro_rules! with_caller {
    ($entry:ident => $hook:path) => {
        #[cfg(target_arch = "x86_64")]
        #[unsafe(naked)]
        unsafe extern "C" fn $entry() {
            ::std::arch::naked_asm!("mov rsi, [rsp]", "mov rdx, rbp", "jmp {}", sym $hook)
        }
        #[cfg(target_arch = "aarch64")]
        #[unsafe(naked)]
        unsafe extern "C" fn $entry() {
            // The hint marks a target of indirect calls, where the processor checks for that.
            ::std::arch::naked_asm!("hint #34", "mov x1, x30", "mov x2, x29", "b {}", sym $hook)
        }
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        unsafe extern "C" fn $entry() {
            let _ = $hook;
        }
    };
}

/// The code of one compiled method.
pub(crate) trait Code {
    /// `None` outside the method.
    fn byte(&self, address: usize) -> Option<u8>;
    /// Whether the JVM can stop a thread within a call of `target`.
    fn has_frame(&self, target: usize) -> bool;

    /// With zeroes for what is outside the method.
    fn bytes<const N: usize>(&self, address: usize) -> [u8; N] {
        std::array::from_fn(|index| self.byte(address + index).unwrap_or(0))
    }
}

/// What an instruction does to the search for a safepoint.
pub(crate) enum Step {
    Next,
    /// The address under which its debug information is kept.
    Safepoint(usize),
    Jump(usize),
    Branch(usize),
    /// It takes or releases a monitor, leaves the frame, or leads to where only the run will tell.
    End,
}
