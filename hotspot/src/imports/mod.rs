//! Redirects the calls that one loaded library makes to a function of another.
//!
//! A hook's code and its `original` must last for ever: a thread may be inside it when it is removed,
//! and one to which another tool has chained cannot be.

mod elf;
mod slot;
#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tests;

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicPtr, Ordering, fence};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{io, ptr};

use elf::Library;
use slot::Slot;

/// Why an import could not be replaced.
#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    /// Relocations are only understood for x86-64 and arm64.
    #[error("import hooks need x86-64 or arm64")]
    UnsupportedCpu,
    /// The address lies in no library with a dynamic section.
    #[error("no loaded library contains the address {0:#x}")]
    NoLibrary(usize),
    /// The library has no slot for the symbol.
    #[error("the library does not import {0}")]
    NotImported(String),
    /// The slot is not bound yet, and no library defines the symbol.
    #[error("no loaded library defines {0}")]
    Undefined(String),
    /// The system refused to make the slot writable.
    #[error("cannot write to the import of {0}: {1}")]
    Protected(String, #[source] io::Error),
}

/// The hooks that are in a slot, or that another tool has chained to. The lock is held for all
/// patching: slots share pages, whose protection one caller must not restore under another.
static INSTALLED: Mutex<Vec<usize>> = Mutex::new(Vec::new());

fn installed() -> MutexGuard<'static, Vec<usize>> {
    INSTALLED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A function that was replaced. Dropping this leaves the hook in place.
#[derive(Debug)]
pub struct Hooked {
    slots: Vec<Slot>,
    hook: usize,
    original: usize,
}

impl Hooked {
    /// Whether something has since overwritten the hook. It may or may not pass calls on.
    pub fn is_displaced(&self) -> bool {
        self.slots
            .iter()
            .any(|slot| slot.target().addr() != self.hook)
    }

    /// Puts back what was replaced, unless the hook is displaced or the system refuses.
    pub fn remove(self) {
        let mut installed = installed();
        let original = ptr::with_exposed_provenance(self.original);
        // SAFETY: the slots led to that function before.
        if !self.is_displaced() && unsafe { slot::redirect_all(&self.slots, original) }.is_ok() {
            installed.retain(|&hook| hook != self.hook);
        }
    }
}

/// Makes the library that contains the address `inside_library` call `hook` in place of `symbol`.
///
/// `original` receives the function to chain to before any thread can reach the hook. That is an
/// earlier hook of another tool, if there is one. Until the hook is removed nothing is
/// patched again, since a tool that came in between would then call us in a circle.
///
/// # Safety
///
/// `hook` must have the signature of `symbol` and be fit to run wherever the library calls it.
/// Neither the library nor the hook may ever be unloaded.
pub unsafe fn replace(
    inside_library: *const c_void,
    symbol: &CStr,
    hook: *const c_void,
    original: &AtomicPtr<c_void>,
) -> Result<Hooked, ImportError> {
    if !crate::cpu::IS_KNOWN {
        return Err(ImportError::UnsupportedCpu);
    }
    let name = || symbol.to_string_lossy().into_owned();
    let address = inside_library.addr();
    // SAFETY: the caller keeps the library loaded.
    let library = unsafe { Library::containing(address) }.ok_or(ImportError::NoLibrary(address))?;
    let import = library
        .import(symbol)
        .ok_or_else(|| ImportError::NotImported(name()))?;
    // Chaining to the lazy resolver would let it overwrite the hook.
    let next = import.bound.or_else(|| definition(symbol, import.version));
    let next = next.ok_or_else(|| ImportError::Undefined(name()))?;
    // SAFETY: the caller's promise.
    unsafe { install(import.slots, next, hook, original) }
        .map_err(|error| ImportError::Protected(name(), error))
}

/// As [`replace`], for one entry of a table of functions.
///
/// # Safety
///
/// `entry` is the address of a function pointer that lasts for ever, and `hook` is fit to stand in
/// for that function.
pub unsafe fn replace_entry(
    entry: *const c_void,
    hook: *const c_void,
    original: &AtomicPtr<c_void>,
) -> io::Result<Hooked> {
    // SAFETY: the caller's promise.
    let slot = unsafe { Slot::at(entry.expose_provenance()) };
    let next = slot.target();
    // SAFETY: as above.
    unsafe { install(vec![slot], next, hook, original) }
}

/// # Safety
///
/// `hook` is fit to stand in for `next`, to which the slots lead.
unsafe fn install(
    slots: Vec<Slot>,
    next: *mut c_void,
    hook: *const c_void,
    original: &AtomicPtr<c_void>,
) -> io::Result<Hooked> {
    let mut installed = installed();
    if !installed.contains(&hook.addr()) {
        // Another tool may have put back a hook of ours that it remembered.
        if next.addr() != hook.addr() {
            original.store(next, Ordering::SeqCst);
        }
        // SAFETY: the caller vouches for `hook`, and `original` is ready for it.
        unsafe { slot::redirect_all(&slots, hook) }?;
        installed.push(hook.addr());
    }
    Ok(Hooked {
        slots,
        hook: hook.addr(),
        original: original.load(Ordering::Acquire).expose_provenance(),
    })
}

/// The function that a hook is to chain to. On arm64 nothing else keeps this read after the caller's
/// read of the slot.
#[inline(always)]
pub fn original(stored: &AtomicPtr<c_void>) -> *mut c_void {
    fence(Ordering::Acquire);
    stored.load(Ordering::Relaxed)
}

/// The function that the dynamic linker would bind.
fn definition(symbol: &CStr, version: Option<&CStr>) -> Option<*mut c_void> {
    // SAFETY: `symbol` is a C string.
    let default = unsafe { libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()) };
    // glibc has two `pthread_cond_wait`s, for two layouts of the condition. A preloaded library
    // without versions comes before either, but only `dlsym` finds it.
    let exact = version.and_then(|version| versioned(symbol, version));
    let exact = exact.filter(|&exact| default.is_null() || base_of(exact) == base_of(default));
    exact.or((!default.is_null()).then_some(default))
}

#[cfg(target_env = "gnu")]
fn versioned(symbol: &CStr, version: &CStr) -> Option<*mut c_void> {
    // SAFETY: both are C strings.
    let found = unsafe { libc::dlvsym(libc::RTLD_DEFAULT, symbol.as_ptr(), version.as_ptr()) };
    (!found.is_null()).then_some(found)
}

#[cfg(not(target_env = "gnu"))]
fn versioned(_symbol: &CStr, _version: &CStr) -> Option<*mut c_void> {
    None
}

fn base_of(function: *mut c_void) -> *mut c_void {
    // SAFETY: the struct is four pointers, which may be null.
    let mut info: libc::Dl_info = unsafe { std::mem::zeroed() };
    // SAFETY: `dladdr` only looks the address up, and leaves `info` alone when it fails.
    unsafe { libc::dladdr(function, &mut info) };
    info.dli_fbase
}
