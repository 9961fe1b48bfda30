//! The name by which threads and monitors refer to a monitor.

use std::num::NonZeroUsize;

/// The address of an `ObjectMonitor`. It stays valid while any thread is blocked on it or owns it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MonitorAddress(NonZeroUsize);

impl MonitorAddress {
    /// The monitor at `address`; 0 gives none.
    #[inline]
    pub fn new(address: usize) -> Option<Self> {
        NonZeroUsize::new(address).map(Self)
    }

    /// The address.
    #[inline]
    pub fn get(self) -> usize {
        self.0.get()
    }
}
