//! One entry of a library's global offset table, which other threads call through as we write it.

use std::ffi::{c_int, c_void};
use std::io;
use std::sync::atomic::{AtomicPtr, Ordering};

#[derive(Debug)]
pub(super) struct Slot(&'static AtomicPtr<c_void>);

/// Redirects all of the slots or, as far as the system allows, none.
///
/// # Safety
///
/// As for [`Slot::redirect`].
pub(super) unsafe fn redirect_all(slots: &[Slot], function: *const c_void) -> io::Result<()> {
    let Some((slot, rest)) = slots.split_first() else {
        return Ok(());
    };
    let before = slot.target();
    // SAFETY: the caller's promise.
    unsafe { slot.redirect(function) }?;
    // SAFETY: as above.
    unsafe { redirect_all(rest, function) }.inspect_err(|_| {
        // SAFETY: that is what it held.
        let _ = unsafe { slot.redirect(before) };
    })
}

impl Slot {
    /// # Safety
    ///
    /// `address` must be that of an import slot in a library that stays loaded.
    pub(super) unsafe fn at(address: usize) -> Self {
        // SAFETY: a slot is an aligned pointer, which everybody reads and writes whole.
        Self(unsafe { AtomicPtr::from_ptr(address as *mut *mut c_void) })
    }

    pub(super) fn target(&self) -> *mut c_void {
        // Only relaxed loads are allowed on read-only memory.
        self.0.load(Ordering::Relaxed)
    }

    /// Leaves the page as it was found: read-only under RELRO, but writable if another profiler
    /// made it so, since that one will write again without asking. On failure the slot is unchanged.
    ///
    /// # Safety
    ///
    /// `function` must be fit to be called in place of the slot's target.
    pub(super) unsafe fn redirect(&self, function: *const c_void) -> io::Result<()> {
        if !self.is_read_only()? {
            self.0.store(function.cast_mut(), Ordering::SeqCst);
            return Ok(());
        }
        self.protect(libc::PROT_READ | libc::PROT_WRITE)?;
        let before = self.0.swap(function.cast_mut(), Ordering::SeqCst);
        self.protect(libc::PROT_READ)
            .inspect_err(|_| self.0.store(before, Ordering::SeqCst))
    }

    /// Has the kernel add 0 to the slot, which is far cheaper than reading a large JVM's mappings.
    pub(super) fn is_read_only(&self) -> io::Result<bool> {
        let word = self.0.as_ptr();
        let add_zero = libc::FUTEX_OP(libc::FUTEX_OP_ADD, 0, libc::FUTEX_OP_CMP_EQ, 0);
        let operation = libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG;
        // SAFETY: the addition is atomic and changes nothing, and nobody waits on a slot.
        let result =
            unsafe { libc::syscall(libc::SYS_futex, word, operation, 0, 0usize, word, add_zero) };
        match io::Error::last_os_error() {
            _ if result >= 0 => Ok(false),
            error if error.raw_os_error() == Some(libc::EFAULT) => Ok(true),
            error => Err(error),
        }
    }

    fn protect(&self, protection: c_int) -> io::Result<()> {
        // SAFETY: `sysconf` has no preconditions.
        let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let page = self
            .0
            .as_ptr()
            .map_addr(|address| address & !(page_size - 1));
        // SAFETY: the page holds data, stays readable, and loses no right that it had before.
        match unsafe { libc::mprotect(page.cast(), page_size, protection) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}
