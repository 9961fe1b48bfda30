//! Locks that have just got a waiter, on their way from that thread to the sampler.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::Lock;

/// More than become contended between two of the sampler's ticks.
const CAPACITY: usize = 1024;

pub struct Watchlist(Sender<Arc<Lock>>, Receiver<Arc<Lock>>);

impl Default for Watchlist {
    fn default() -> Self {
        let (sender, receiver) = bounded(CAPACITY);
        Self(sender, receiver)
    }
}

impl Watchlist {
    #[cold]
    pub(super) fn add(&self, lock: &Arc<Lock>) {
        if self.0.try_send(lock.clone()).is_err() {
            // The next waiter tries again.
            lock.is_watched.store(false, SeqCst);
        }
    }

    pub fn arrivals(&self) -> &Receiver<Arc<Lock>> {
        &self.1
    }
}
