//! Gives every blocked nanosecond to a holder, to hand-off or to unknown, by one operation: the
//! overlap of a wait with the holds of what it waited for.
//!
//! Evidence is settled in batches, so that each decision can draw on what came a little later.

mod settle;
mod stalls;
mod sums;
mod timeline;

pub(crate) use settle::Settler;
pub(crate) use stalls::{Stalls, Urgency};

use crate::filter::Window;
use crate::tables::Tables;
use crate::wait::Part;
use crate::waits::Finished;

/// Takes the explained waits.
pub(crate) trait Output {
    /// The time that is wanted.
    fn window(&self) -> &Window;
    /// See [`Sink::takes_sums`](crate::Sink::takes_sums).
    fn takes_sums(&self) -> bool;
    /// `parts` cover what the window leaves of the wait.
    fn emit(&mut self, wait: &Finished, parts: &mut Vec<Part>, tables: &mut Tables);
}
