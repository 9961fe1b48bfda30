//! Whether probes feed a recording, and which. An idle hook reads only this. All of it is safe in a
//! signal handler.

use std::sync::atomic::{AtomicU64, Ordering};

/// The recording's serial, or 0.
static SERIAL: AtomicU64 = AtomicU64::new(0);

pub fn open(serial: u64) {
    SERIAL.store(serial, Ordering::Release);
}

/// Makes every later probe return at once.
pub fn close() {
    SERIAL.store(0, Ordering::SeqCst);
}

#[inline(always)]
pub fn is_open() -> bool {
    SERIAL.load(Ordering::Relaxed) != 0
}

/// 0 if the gate is closed.
#[inline(always)]
pub fn serial() -> u64 {
    SERIAL.load(Ordering::Acquire)
}
