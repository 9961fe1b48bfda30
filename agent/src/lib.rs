//! The JVMTI agent of evtrace. It records evidence of lock contention; the analysis assigns blame.
//!
//! Application threads run [`probes`], which fill [`buffers`]. Three threads of the agent's do the
//! rest: the keeper of the [`session`], the [`sampler`] and the [`writer`].

mod allocator;
mod buffers;
mod callbacks;
mod catalog;
mod clock;
mod control;
#[path = "context/deferred.rs"]
mod deferred;
#[path = "jvm/access.rs"]
mod engines;
mod fault;
mod inherited;
mod jvm;
mod locks;
mod output;
mod pair_table;
mod probe;
mod probes;
#[path = "context/recording.rs"]
mod recording;
mod residence;
mod sampler;
mod session;
mod threads;
mod vm_events;
mod writer;

use std::ffi::{CStr, c_char, c_void};

use evtrace_control::options::Options;
use jni_bridge::sys::{JNI_ERR, JNI_OK, JavaVM, jint};
use jni_bridge::{Event, Vm};

use fault::{Site, fenced};
use jvm::Jvm;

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

fn take_up_residence(vm: Vm, from_launch: bool) -> control::Residence {
    residence::claim()?;
    let enter = || {
        let jvm = Jvm::enter(vm, from_launch)?;
        jvm.jvmti.set_event(Event::VmDeath, true)?;
        if from_launch {
            jvm.jvmti.set_event(Event::VmInit, true)?;
        }
        Ok(jvm)
    };
    enter().map_err(|error: jni_bridge::Error| format!("this JVM cannot be traced: {error}"))
}

fn load(vm: Vm, options: &str) -> Result<(), String> {
    let options = Options::parse(options).map_err(|error| error.to_string())?;
    let refusal = match Jvm::get() {
        Some(_) => Some("the agent is already loaded in this JVM".to_owned()),
        None => take_up_residence(vm, true).err(),
    };
    // The application must not fail to start because the agent is both in `JAVA_TOOL_OPTIONS` and
    // on its command line, or has met a JVM that it cannot trace.
    if let Some(refusal) = refusal {
        fault::say(format!("{refusal}; refusing to record to {}", options.out));
        return Ok(());
    }
    *recording::locked(&callbacks::AT_LAUNCH) = Some(session::Plan::new(options)?);
    Ok(())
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
        Some(options.and_then(|options| load(vm.ok_or("there is no JVM")?, &options)))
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
        // SAFETY: the attach listener is a Java thread, and has called us as native code.
        unsafe {
            vm.with_jni(|jni| {
                jni.scope(|jni| control::serve(jni, take_up_residence(vm, false), &options))
            })
        }
    });
    if served == Some(true) {
        JNI_OK
    } else {
        JNI_ERR
    }
}
