//! Turns evidence into holds: who had a resource, where in the code, and when.
//!
//! For a lock, one rule decides between the sources. Releases and acquisitions draw the holds
//! ([`stretch`]). A read of the owner that contradicts them wins for the time nearest to it
//! ([`reads`]). Where the events do not show a hold's site, stack samples do ([`sites`]), once
//! [`calibration`] has corrected those that the JIT's debug information gets wrong.
//!
//! Any other wait first needs a [`role`]. The holds of a [`pool`] are rebuilt from its waits and
//! releases, and those behind a result, a full queue or the carriers are what [`partners`] did.

mod calibration;
mod lock;
mod partners;
mod pool;
mod reads;
mod role;
mod sites;
mod stretch;

pub(crate) use calibration::Calibration;
pub(crate) use lock::{LockHolds, Scratch, Sources};
pub(crate) use partners::{Partner, carrier_holds, carrier_site, library_threads, wakers};
pub(crate) use pool::{Pool, user_frame};
pub(crate) use role::{Role, classify};

use crate::wait::{Blame, Evidence};

/// A time in which somebody had a resource, or in which it is known that nobody did.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hold {
    pub start: u64,
    pub end: u64,
    /// The thread and the site.
    pub blame: Blame,
    pub evidence: Evidence,
    /// Whether it ends sooner if the process gets more processor time.
    pub running: bool,
    /// Whether the resource is known to have been held at this very time, by whichever thread.
    pub held: bool,
}
