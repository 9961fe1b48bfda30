//! The JVMTI agent of evtrace. It records evidence of lock contention; the analysis assigns blame.
//!
//! Its modules are floors, each of which uses only those below it:
//!
//! ```text
//! control              what the JVM and the command call
//! session              starts and stops a recording, and wires the floors below
//! sources              hooks, the sampler, the JVM's own events, waits that predate an attach
//! context              all that a source needs for one event
//! writer               drains buffers into files
//! registry, buffers    ids of stacks, methods, locks and threads; the bounded pool
//! jvm                  this JVM's capabilities, with no knowledge of a recording
//! the rest             clocks, the panic fence and other small parts
//! ```

mod allocator;
mod buffers;
mod clock;
mod context;
mod control;
mod fault;
mod gate;
mod jvm;
mod mechanisms;
mod pair_table;
mod registry;
mod session;
mod sources;
mod sync;
mod writer;

use std::ffi::{CStr, c_char, c_void};

use jni_bridge::Vm;
use jni_bridge::sys::{JNI_ERR, JNI_OK, JavaVM, jint};

use fault::{Site, fenced};

/// # Safety
/// `options` is null or terminated.
unsafe fn option_text(options: *const c_char) -> Result<String, String> {
    let text = if options.is_null() {
        c""
    } else {
        // SAFETY: the caller's promise.
        unsafe { CStr::from_ptr(options) }
    };
    text.to_str()
        .map(str::to_owned)
        .map_err(|_| format!("the options are not UTF-8: {}", text.to_string_lossy()))
}

/// The JVM calls this for `-agentpath`, before it starts.
///
/// # Safety
/// The arguments are as JVMTI specifies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn Agent_OnLoad(
    vm: *mut JavaVM,
    options: *const c_char,
    _: *mut c_void,
) -> jint {
    fault::install();
    // SAFETY: the caller's promise.
    let (vm, options) = unsafe { (Vm::from_raw(vm), option_text(options)) };
    if let Some(Err(error)) = fenced(Site::Control, || {
        Some(options.and_then(|options| control::load(vm.ok_or("there is no JVM")?, &options)))
    }) {
        fault::say(error);
        // Returning an error would make the JVM print on stdout, which belongs to the application.
        // SAFETY: nothing has started that would need cleaning up.
        unsafe { libc::_exit(1) };
    }
    JNI_OK
}

/// The JVM calls this for each attach, one at a time.
///
/// # Safety
/// The arguments are as JVMTI specifies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn Agent_OnAttach(
    vm: *mut JavaVM,
    options: *const c_char,
    _: *mut c_void,
) -> jint {
    fault::install();
    // SAFETY: the caller's promise.
    let (vm, options) = unsafe { (Vm::from_raw(vm), option_text(options)) };
    let served = fenced(Site::Control, || {
        let (vm, options) = (vm?, options.map_err(fault::say).ok()?);
        Some(control::serve(
            control::take_up_residence(vm, false),
            &options,
        ))
    });
    if served == Some(true) {
        JNI_OK
    } else {
        JNI_ERR
    }
}
