//! A JVM has one resident agent. A second copy of the library would hook the first one's hooks and
//! count everything twice, so it must find out, and share no memory with the first to do so.

use std::ffi::CString;
use std::fs;

use evtrace_control::messages::{Pipe, RESIDENT};
use evtrace_hotspot::Library;

/// Fails if another copy of the library has claimed this process. The first leaves a mapping, which
/// lasts as long as the process and is not inherited by programs that it starts. Its name tells the
/// command of the `pipe`.
pub fn claim(pipe: Option<Pipe>) -> Result<(), String> {
    let maps = fs::read_to_string("/proc/self/maps").unwrap_or_default();
    if maps.contains(RESIDENT) {
        return Err("another copy of the agent is already loaded in this JVM, and only one may be; `evtrace attach` finds and uses that one".to_owned());
    }
    // The JVM unloads an agent whose attach fails, but our callbacks and hooks would still point
    // into it. A handle that is never closed keeps it loaded.
    Library::containing(claim as *const _)
        .map_err(|error| format!("the agent cannot keep itself loaded: {error}"))?;
    let name = pipe.map_or_else(|| RESIDENT.to_owned(), Pipe::announcement);
    let name = CString::new(name).unwrap_or_default();
    // SAFETY: the name is terminated.
    let file =
        unsafe { libc::syscall(libc::SYS_memfd_create, name.as_ptr(), libc::MFD_CLOEXEC) } as i32;
    if file >= 0 {
        // SAFETY: a new mapping at an address of the kernel's choice, which nothing reads.
        unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                1,
                libc::PROT_NONE,
                libc::MAP_PRIVATE,
                file,
                0,
            )
        };
        // SAFETY: we own the descriptor.
        unsafe { libc::close(file) };
    }
    Ok(())
}
