//! Runs the JVM's diagnostic commands, as `jcmd` would, without loading any Java class.
//!
//! The entry for them in the JVM's management table moves between releases, and a wrong one aborts
//! the JVM. The JDK's own library knows the right one, so the call goes through that.

use std::ffi::{CStr, CString, c_void};
use std::{mem, ptr};

use jni_bridge::sys::{JavaVM, jint};
use jni_bridge::{Jni, Jvmti, Vm};
use once_cell::sync::OnceCell;

const LIBRARY: &str = "libmanagement_ext.so";
const EXECUTE: &CStr =
    c"Java_com_sun_management_internal_DiagnosticCommandImpl_executeDiagnosticCommand";

type OnLoad = unsafe extern "system" fn(*mut JavaVM, *mut c_void) -> jint;

/// The address of the library's native method, which takes and returns a string.
#[derive(Clone, Copy)]
pub(super) struct Commands(usize);

impl Commands {
    pub fn find(jvmti: Jvmti) -> Result<Self, String> {
        static FOUND: OnceCell<Commands> = OnceCell::new();
        let home = jvmti.property(c"java.home").unwrap_or_default();
        let load = || {
            load(&format!("{home}/lib/{LIBRARY}"))
                .ok_or("this runtime lacks the module jdk.management")
        };
        Ok(*FOUND.get_or_try_init(load)?)
    }

    /// Runs a command that prints nothing unless it fails.
    pub fn run(self, jni: Jni<'_>, command: &str) -> Result<(), String> {
        // SAFETY: the function is such a method, and does not look at its receiver.
        let output = unsafe { jni.call_text_native(self.0 as *const c_void, command) };
        match output.map_err(|error| error.to_string())?.lines().next() {
            Some(complaint) => Err(format!("the JVM answered: {complaint}")),
            None => Ok(()),
        }
    }
}

fn load(path: &str) -> Option<Commands> {
    let path = CString::new(path).ok()?;
    // SAFETY: the library is this JDK's, and has no initializers of its own. It is never closed.
    let library = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY) };
    if library.is_null() {
        return None;
    }
    let symbol = |name: &CStr| {
        // SAFETY: the handle is open.
        let found = unsafe { libc::dlsym(library, name.as_ptr()) };
        (!found.is_null()).then_some(found)
    };
    // SAFETY: JNI prescribes this signature.
    let on_load: OnLoad = unsafe { mem::transmute(symbol(c"JNI_OnLoad")?) };
    // SAFETY: it only fetches the management table, so Java may later call it again.
    let version = unsafe { on_load(Vm::known()?.as_raw(), ptr::null_mut()) };
    symbol(EXECUTE)
        .filter(|_| version > 0)
        .map(|execute| Commands(execute as usize))
}
