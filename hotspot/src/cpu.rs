//! All that depends on the processor's registers. Only x86-64 gets this far; elsewhere it compiles.

use std::ffi::c_void;

/// A place in a thread's execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    pub(crate) pc: usize,
    pub(crate) sp: usize,
    pub(crate) fp: usize,
}

/// The stack and frame pointers on entry to a hook that [`with_caller!`](crate::with_caller) made.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Caller {
    /// Where the return address is.
    pub(crate) sp: usize,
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
            ::std::arch::naked_asm!("mov rsi, rsp", "mov rdx, rbp", "jmp {}", sym $hook)
        }
        #[cfg(not(target_arch = "x86_64"))]
        unsafe extern "C" fn $entry() {
            let _ = $hook;
        }
    };
}

/// Asks the processor to fetch memory that is about to be written.
#[inline(always)]
pub fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) _address.addr(), options(nostack, nomem, preserves_flags));
    }
}

#[cfg(target_arch = "x86_64")]
impl Registers {
    /// Where a signal interrupted the thread.
    ///
    /// # Safety
    /// `context` is the third argument of a signal handler.
    pub unsafe fn interrupted(context: *const c_void) -> Self {
        // SAFETY: the caller's promise.
        let registers = unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs };
        let get = |index: i32| registers[index as usize] as usize;
        Self {
            pc: get(libc::REG_RIP),
            sp: get(libc::REG_RSP),
            fp: get(libc::REG_RBP),
        }
    }

    pub(crate) fn store(self, context: &mut libc::ucontext_t) {
        for (index, value) in [
            (libc::REG_RIP, self.pc),
            (libc::REG_RSP, self.sp),
            (libc::REG_RBP, self.fp),
        ] {
            context.uc_mcontext.gregs[index as usize] = value as i64;
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Registers {
    /// Nowhere, which no walk accepts.
    ///
    /// # Safety
    /// None.
    pub unsafe fn interrupted(_: *const c_void) -> Self {
        Self {
            pc: 0,
            sp: 0,
            fp: 0,
        }
    }

    pub(crate) fn store(self, _: &mut libc::ucontext_t) {}
}

/// Where the jump at `address` leads, looking past any padding before it.
pub(crate) fn jump_target(address: usize, code: [u8; 16]) -> Option<usize> {
    const POST_CALL_NOP: [u8; 4] = [0x0f, 0x1f, 0x84, 0x00];
    let padding = if code.starts_with(&POST_CALL_NOP) {
        8
    } else {
        code.iter()
            .take(8)
            .take_while(|&&byte| byte == 0x90)
            .count()
    };
    let (length, distance) = match code[padding..] {
        [0xeb, near, ..] => (2, isize::from(near as i8)),
        [0xe9, a, b, c, d, ..] => (5, i32::from_le_bytes([a, b, c, d]) as isize),
        _ => return None,
    };
    (address + padding + length).checked_add_signed(distance)
}

#[cfg(test)]
mod tests {
    use super::jump_target;

    fn target(bytes: &[u8]) -> Option<usize> {
        let mut code = [0xcc; 16];
        code[..bytes.len()].copy_from_slice(bytes);
        jump_target(0x1000, code)
    }

    #[test]
    fn jumps_are_followed_past_padding() {
        assert_eq!(target(&[0xeb, 0xf0]), Some(0x0ff2));
        assert_eq!(target(&[0x90, 0xe9, 0x00, 0x01, 0, 0]), Some(0x1106));
        assert_eq!(
            target(&[0x0f, 0x1f, 0x84, 0, 1, 2, 3, 4, 0xeb, 0x10]),
            Some(0x101a)
        );
        assert_eq!(target(&[0xc3]), None);
    }
}
