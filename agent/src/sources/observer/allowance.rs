//! Time that the observer may spend. It is earned as a share of the time that passes.

use evtrace_format::Nanos;

use super::MILLISECOND;
use crate::clock;

/// Enough for a burst, such as a short program's whole life.
const MOST_SAVED: i64 = 20 * MILLISECOND as i64;
/// A call that sat out a collection must not silence the observer for minutes.
const MOST_OWED: i64 = 5 * MILLISECOND as i64;

pub struct Allowance {
    per_mille: u64,
    balance: i64,
    earned_until: Nanos,
}

impl Allowance {
    pub fn new(per_mille: u64) -> Self {
        Self {
            per_mille,
            balance: MOST_SAVED,
            earned_until: clock::now(),
        }
    }

    /// Whether the last work has overdrawn it.
    pub fn is_spent(&self) -> bool {
        self.balance <= 0
    }

    pub fn is_open(&mut self, now: Nanos) -> bool {
        let passed = now
            .0
            .saturating_sub(std::mem::replace(&mut self.earned_until, now).0);
        self.balance = self
            .balance
            .saturating_add_unsigned(passed * self.per_mille / 1000)
            .min(MOST_SAVED);
        self.balance > 0
    }

    /// Runs `work`, and charges the processor time that it takes, or all of its time if it
    /// `pauses` the application.
    pub fn spend<T>(&mut self, pauses: bool, work: impl FnOnce() -> T) -> T {
        let time = || {
            if pauses {
                clock::now().0
            } else {
                clock::own_time()
            }
        };
        let (start, result) = (time(), work());
        self.balance = self
            .balance
            .saturating_sub_unsigned(time().saturating_sub(start))
            .max(-MOST_OWED);
        result
    }
}
