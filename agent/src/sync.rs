//! The locks and maps that the agent's threads share.

use std::sync::{Mutex, MutexGuard, PoisonError};

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;

pub type Map<K, V> = DashMap<K, V, FxBuildHasher>;

/// A panic stops the recording, and what it leaves behind is still fit to be closed.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
