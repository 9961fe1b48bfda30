//! Tells when a remembered address or method may have come to mean something else.
//!
//! The memory of a method is reused only by a class that is loaded or redefined after the old one
//! was unloaded or redefined. Unloading takes a collection. So the seed of the raw frame key changes
//! at the first class after each collection, and at every class once any has been redefined.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use evtrace_format::Nanos;

use crate::clock;

/// We hear of a redefinition before it happens, and never that it has. This is how long it may take.
const REDEFINITION: Duration = Duration::from_secs(2);

static SEED: AtomicU64 = AtomicU64::new(1);
static COLLECTED: AtomicBool = AtomicBool::new(true);
static REDEFINITIONS: AtomicU64 = AtomicU64::new(0);
static REDEFINED_AT: AtomicU64 = AtomicU64::new(0);

#[inline]
pub fn seed() -> u64 {
    SEED.load(SeqCst)
}

/// Changes whenever a method's lines or bytecode may have.
pub fn redefinitions() -> u64 {
    REDEFINITIONS.load(SeqCst)
}

pub fn on_collection() {
    COLLECTED.store(true, SeqCst);
}

pub fn on_class_prepare() {
    if COLLECTED.load(SeqCst) || redefinitions() > 0 {
        // Before the flag is cleared, so that a thread which finds it clear has the new seed.
        SEED.fetch_add(1, SeqCst);
        COLLECTED.store(false, SeqCst);
    }
}

pub fn on_redefinition() {
    REDEFINED_AT.store(clock::now().0, SeqCst);
    invalidate();
}

pub fn is_redefining() -> bool {
    redefinitions() > 0 && clock::since(Nanos(REDEFINED_AT.load(SeqCst))) < REDEFINITION
}

/// Called regularly, to drop what was learnt between hearing of a redefinition and its taking effect.
pub fn settle() {
    if is_redefining() {
        invalidate();
    }
}

fn invalidate() {
    REDEFINITIONS.fetch_add(1, SeqCst);
    SEED.fetch_add(1, SeqCst);
}
