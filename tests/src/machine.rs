//! Shares the processors between the tests of one binary; Cargo runs binaries one after another.
//!
//! Every process that this crate starts holds a shared claim. Claims belong to the test's thread,
//! so that a test may start any number of processes without waiting for itself.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

struct Claims {
    /// The test that has the machine, or is next to get it.
    exclusive: Option<ThreadId>,
    shared: Vec<ThreadId>,
}

static CLAIMS: Mutex<Claims> = Mutex::new(Claims {
    exclusive: None,
    shared: Vec::new(),
});
static CHANGED: Condvar = Condvar::new();

/// The right to use the machine, until it is dropped.
#[must_use]
pub struct Claim {
    test: ThreadId,
    exclusive: bool,
}

/// Waits until no other test has a process running, and keeps it so. For tests whose result depends
/// on getting the processors. Call it before starting a process, and start them from this thread.
pub fn exclusive() -> Claim {
    let test = thread::current().id();
    let mut claims = wait_until(lock(), |claims| claims.exclusive.is_none());
    claims.exclusive = Some(test);
    drop(wait_until(claims, |claims| {
        claims.shared.iter().all(|&other| other == test)
    }));
    Claim {
        test,
        exclusive: true,
    }
}

pub(crate) fn shared() -> Claim {
    let test = thread::current().id();
    let mut claims = wait_until(lock(), |claims| {
        claims.exclusive.is_none_or(|owner| owner == test) || claims.shared.contains(&test)
    });
    claims.shared.push(test);
    Claim {
        test,
        exclusive: false,
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut claims = lock();
        if self.exclusive {
            claims.exclusive = None;
        } else if let Some(place) = claims.shared.iter().position(|&test| test == self.test) {
            claims.shared.swap_remove(place);
        }
        CHANGED.notify_all();
    }
}

fn lock() -> MutexGuard<'static, Claims> {
    CLAIMS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn wait_until(
    claims: MutexGuard<'static, Claims>,
    ready: impl Fn(&Claims) -> bool,
) -> MutexGuard<'static, Claims> {
    CHANGED
        .wait_while(claims, |claims| !ready(claims))
        .unwrap_or_else(PoisonError::into_inner)
}
