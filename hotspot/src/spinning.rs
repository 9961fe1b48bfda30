//! Which monitor a thread spins for, before the JVM tells anybody that it waits.
//!
//! Up to JDK 21 a thread notes the monitor in a field that the tables do not list, and leaves it there
//! while it blocks. So a blocked thread has two words that name its monitor, and one is known.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{CurrentThread, MonitorAddress, Peek, ThreadAddress};

/// That field's offset, or 0 until a blocked thread has shown it.
#[derive(Default)]
pub struct SpinField(AtomicUsize);

impl SpinField {
    /// Learns the offset from the calling thread, which is about to block on a monitor.
    #[inline]
    pub fn learn(&self, thread: CurrentThread<'_>) {
        if self.0.load(Relaxed) == 0 {
            let mut mentions = thread.mentions_of_pending_monitor();
            // A thread that has just made the monitor has it in a list as well.
            if let (Some(offset), None) = (mentions.next(), mentions.next()) {
                self.0.store(offset, Relaxed);
            }
        }
    }

    /// The monitor that any thread spins for, is blocked on or waits on.
    pub fn read(&self, peek: &Peek, thread: ThreadAddress) -> Option<MonitorAddress> {
        let offset = Some(self.0.load(Relaxed)).filter(|&offset| offset != 0)?;
        MonitorAddress::new(peek.word(thread.0 + offset)?)
    }
}
