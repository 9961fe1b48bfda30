//! Our bugs stop tracing, not Java. Whatever the JVM calls runs inside [`fenced`]; after a panic the
//! probes fall silent, and the controller ends the recording and says why.
//!
//! `EVTRACE_FAULT=panic:SITE` or `check:MECHANISM` injects a fault, so that this can be tested.

use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::gate;

/// The kinds of code that run inside a fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Monitor = 1,
    Park,
    Thread,
    Release,
    Signal,
    Sampler,
    Writer,
    Gc,
    Class,
    Session,
    Control,
    Safepoint,
}

const NAMES: [&str; 12] = [
    "monitor",
    "park",
    "thread",
    "release",
    "signal",
    "sampler",
    "writer",
    "gc",
    "class",
    "session",
    "control",
    "safepoint",
];

static INJECTED: AtomicU8 = AtomicU8::new(0);
static PANICKED: AtomicU8 = AtomicU8::new(0);
static MESSAGE: Mutex<String> = Mutex::new(String::new());

fn injected(kind: &str) -> Option<String> {
    Some(
        std::env::var("EVTRACE_FAULT")
            .ok()?
            .strip_prefix(kind)?
            .strip_prefix(':')?
            .to_owned(),
    )
}

/// Keeps panics off stderr. The library has its own copy of `std`, so no other code is affected.
pub fn install() {
    panic::set_hook(Box::new(|panic| {
        if let Ok(mut message) = MESSAGE.try_lock() {
            *message = panic.to_string().replace('\n', " ");
        }
    }));
    let site = injected("panic").and_then(|site| NAMES.iter().position(|&name| name == site));
    INJECTED.store(site.map_or(0, |index| index as u8 + 1), Ordering::Relaxed);
}

/// Whether the start-up check of this mechanism is meant to fail.
pub fn check_fails(mechanism: &str) -> bool {
    injected("check").is_some_and(|name| name == mechanism)
}

/// Runs `body`, and stops the recording if it panics.
#[inline(always)]
pub fn fenced<T>(site: Site, body: impl FnOnce() -> Option<T>) -> Option<T> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        assert!(
            INJECTED.load(Ordering::Relaxed) != site as u8,
            "an injected fault"
        );
        body()
    }));
    outcome.unwrap_or_else(|_| {
        gate::close();
        PANICKED.store(site as u8, Ordering::Release);
        None
    })
}

/// Describes the panic since the last call, if there was one.
pub fn take() -> Option<String> {
    let site = NAMES.get(usize::from(PANICKED.swap(0, Ordering::Acquire)).checked_sub(1)?)?;
    let message = MESSAGE.lock().unwrap_or_else(PoisonError::into_inner);
    Some(format!(
        "Tracing stopped after a fault in the agent's {site} code ({message}); the application is not affected."
    ))
}

/// Tells the user, on stderr. Stdout belongs to the application.
pub fn say(message: impl std::fmt::Display) {
    let _ = std::io::stderr().write_all(format!("evtrace: {message}\n").as_bytes());
}

/// Runs `body` and restores `errno`, as a signal handler or a hook on a C function must.
#[inline]
pub fn keeping_errno<T>(body: impl FnOnce() -> T) -> T {
    // SAFETY: no precondition.
    let errno = unsafe { libc::__errno_location() };
    // SAFETY: the calling thread's own variable.
    let before = unsafe { *errno };
    let result = body();
    // SAFETY: as above.
    unsafe { *errno = before };
    result
}
