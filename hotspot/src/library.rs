//! The exported symbols of libjvm.

use std::ffi::{CStr, c_void};
use std::mem;
use std::ptr::NonNull;

use crate::Unsupported;

/// A loaded library, which stays loaded.
#[derive(Clone, Copy)]
pub struct Library(usize);

impl Library {
    /// The library that holds the code at `address`. An embedder may have loaded libjvm privately,
    /// so its symbols cannot be looked up globally.
    pub fn containing(address: *const c_void) -> Result<Self, Unsupported> {
        // SAFETY: all zeroes is a valid value of this C structure.
        let mut info: libc::Dl_info = unsafe { mem::zeroed() };
        Unsupported::unless(
            // SAFETY: `dladdr` only compares the address, and writes the structure.
            unsafe { libc::dladdr(address.cast(), &mut info) } != 0,
            "the code is in no library",
        )?;
        // SAFETY: the name is the loader's own, and nothing new is loaded.
        let handle = unsafe { libc::dlopen(info.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        Unsupported::unless(!handle.is_null(), "its library cannot be opened")?;
        Ok(Self(handle as usize))
    }

    /// The address of an exported symbol.
    pub fn symbol(self, name: &CStr) -> Result<NonNull<c_void>, Unsupported> {
        // SAFETY: the handle is open, and the name is terminated.
        NonNull::new(unsafe { libc::dlsym(self.0 as *mut c_void, name.as_ptr()) }).ok_or_else(
            || {
                Unsupported(format!(
                    "the JVM does not export {}",
                    name.to_string_lossy()
                ))
            },
        )
    }
}
