//! Compares analyses with each other and with budgets.

mod budget;
mod check;
mod diff;
mod scale;

pub use budget::{Budget, Limit, Partition, Scope};
pub use check::{Account, Culprit, Gate, Ledger, Measurement};
pub use diff::{Change, Diff, Trend};
pub use scale::Scale;
