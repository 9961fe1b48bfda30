//! Gives every blocked nanosecond to a holder, to hand-off or to unknown.
//!
//! Evidence collects in one ledger per lock and is settled in batches, so that each decision can
//! draw on what came a little later. A batch goes through these steps:
//!
//! 1. [`stretch`] cuts time at releases and acquisitions, and gives each stretch a first verdict.
//! 2. [`compare`] holds the verdicts against the samples that pass [`claims`] and [`screen`], and
//!    [`judge`] decides which to follow. On a hot lock, [`deal`] replaces the verdicts.
//! 3. [`coarsen`] thins the result if the queue is so long that the last step would be quadratic.
//! 4. [`history`] cuts each wait's parts out of the lock's explained time.

mod claims;
mod coarsen;
mod compare;
mod deal;
mod history;
mod judge;
mod ledger;
mod mark;
mod memory;
mod piles;
mod screen;
mod settle;
mod sites;
mod stretch;
mod votes;

pub(crate) use ledger::{Ledgers, Ticket};
pub(crate) use mark::{Doubt, Mark, Reading, Release, Sighting, Source};

use crate::filter::Window;
use crate::tables::{Tables, Thread};
use crate::wait::{Outcome, Part, Waiter};

/// A wait that is over.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Finished {
    pub waiter: Waiter,
    pub start: u64,
    pub end: u64,
    pub outcome: Outcome,
    pub woken_by: Option<(Thread, u64)>,
}

/// Takes the explained waits.
pub(crate) trait Output {
    /// The time that is wanted.
    fn window(&self) -> &Window;
    /// See [`Sink::takes_sums`](crate::Sink::takes_sums).
    fn takes_sums(&self) -> bool;
    /// `parts` cover what the window leaves of the wait.
    fn emit(&mut self, wait: &Finished, parts: &mut Vec<Part>, tables: &mut Tables);
}
