//! Tells the controller at once that virtual threads have come into use.
//!
//! After an attach to JDK 21, `LockSupport` is patched only then. So that no wait goes unseen, the
//! first carriers are held at their start, before they run any virtual thread, until that is done.
//! The patch stops every thread in any case.

use std::sync::Mutex;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};

use crate::sync::locked;

/// A patch takes some tens of milliseconds. After this a carrier goes on without it.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct FirstCarrier {
    arrived: (Sender<()>, Receiver<()>),
    /// Nothing is sent; it disconnects at the release.
    released: (Mutex<Option<Sender<()>>>, Receiver<()>),
}

impl FirstCarrier {
    /// `holds` says whether a patch may be needed.
    pub fn new(holds: bool) -> Self {
        let (release, released) = bounded(0);
        Self {
            arrived: bounded(1),
            released: (Mutex::new(holds.then_some(release)), released),
        }
    }

    /// Called by a carrier as it starts.
    pub fn arrive(&self) {
        let _ = self.arrived.0.try_send(());
        if (self.released.1.recv_timeout(PATIENCE)).is_err_and(|error| error.is_timeout()) {
            self.release();
        }
    }

    pub fn arrivals(&self) -> &Receiver<()> {
        &self.arrived.1
    }

    /// Lets all carriers go, now and later. Returns whether they had been held until now.
    pub fn release(&self) -> bool {
        locked(&self.released.0).take().is_some()
    }
}
