//! Tells when a remembered address or method may have come to mean something else.
//!
//! The memory of a method is reused only by a class that is loaded or redefined after the old one
//! was unloaded or redefined. Unloading takes a collection. So the seed of the raw frame key changes
//! at the first class after each collection, and at every class once any has been redefined.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use crate::clock;

/// A probe that took its key before a redefinition may decode its stack this much later.
const AFTERMATH: Duration = Duration::from_secs(2);

static SEED: AtomicU64 = AtomicU64::new(1);
static COLLECTED: AtomicBool = AtomicBool::new(true);
static GENERATION: AtomicU64 = AtomicU64::new(0);
static REDEFINING: AtomicU64 = AtomicU64::new(0);
static AFTERMATH_ENDS: AtomicU64 = AtomicU64::new(0);
/// Whether another agent has redefined a class.
static HAS_REDEFINED: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn seed() -> u64 {
    SEED.load(SeqCst)
}

/// Changes whenever a method's lines or bytecode may have.
pub fn generation() -> u64 {
    GENERATION.load(SeqCst)
}

pub fn on_collection() {
    COLLECTED.store(true, SeqCst);
}

pub fn on_class_prepare() {
    if COLLECTED.load(SeqCst) || HAS_REDEFINED.load(SeqCst) {
        // Before the flag is cleared, so that a thread which finds it clear has the new seed.
        SEED.fetch_add(1, SeqCst);
        COLLECTED.store(false, SeqCst);
    }
}

/// Runs a redefinition, and drops what was learnt before it took effect.
///
/// Our own does not make every later class change the seed. Its old methods stop being called at
/// once, and their callers call the same code as before.
pub fn redefining<T>(is_own: bool, redefine: impl FnOnce() -> T) -> T {
    REDEFINING.fetch_add(1, SeqCst);
    let result = redefine();
    HAS_REDEFINED.fetch_or(!is_own, SeqCst);
    AFTERMATH_ENDS.store(clock::now().0 + AFTERMATH.as_nanos() as u64, SeqCst);
    invalidate();
    REDEFINING.fetch_sub(1, SeqCst);
    result
}

/// Whether a stack may rightly differ from the one that was cached under its key.
pub fn is_redefining() -> bool {
    REDEFINING.load(SeqCst) > 0 || clock::now().0 < AFTERMATH_ENDS.load(SeqCst)
}

/// Has each method's code read again when it is next seen.
pub fn invalidate() {
    GENERATION.fetch_add(1, SeqCst);
    SEED.fetch_add(1, SeqCst);
}
