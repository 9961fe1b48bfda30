//! Tells the controller at once that virtual threads have come into use.
//!
//! After an attach to JDK 21, `LockSupport` is patched only then, and waits count from the patch.
//! The carrier does not wait for the patch: no application thread waits on us.

use crossbeam_channel::{Receiver, Sender, bounded};

pub struct FirstCarrier(Sender<()>, Receiver<()>);

impl FirstCarrier {
    pub fn new() -> Self {
        let (sender, receiver) = bounded(1);
        Self(sender, receiver)
    }

    /// Called by a carrier as it starts.
    pub fn arrive(&self) {
        let _ = self.0.try_send(());
    }

    pub fn arrivals(&self) -> &Receiver<()> {
        &self.1
    }
}
