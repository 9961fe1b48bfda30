//! What the samples have taught about one lock: how far its verdicts can be trusted.

use std::collections::VecDeque;

use super::claims::{Claims, Sighted};
use super::mark::Source;
use super::stretch::Sort;

/// Below this share of samples that agree with the verdicts, the samples take over.
const AGREEMENT_NEEDED: f64 = 0.9;
/// Fewer samples than this say too little.
const FEWEST_SAMPLES: f64 = 20.0;
/// Older batches weigh as much as this many samples at most.
const REMEMBERED_SAMPLES: f64 = 500.0;
/// Holds this long are few enough for the evidence within a stretch to tell them apart.
pub(super) const SLOW_HOLD_NS: u64 = 200_000;
/// How many stack samples are kept for holders that have no later ones.
const RECENT_STACKS: usize = 256;

#[derive(Default)]
pub(super) struct Memory {
    /// Whether reads find the thread of the verdict, for each sort of stretch.
    pub owners: [Agreement; Sort::ALL.len()],
    /// Whether stack samples find the method at which their thread began or ended the stretch.
    pub stacks: [Agreement; Sort::ALL.len()],
    /// Whether sampled direct stretches end in the method in which they began.
    pub ends: Agreement,
    /// Whether the owners that reads find in direct stretches are the threads that then release.
    pub releasers: Agreement,
    /// Whether reads in direct stretches fall into ones of `SLOW_HOLD_NS` or more.
    pub slow_holds: Agreement,
    /// The latest stack samples, the oldest first.
    pub recent: VecDeque<(Sighted, Source)>,
    pub claims: Claims,
}

#[derive(Default)]
pub(super) struct Agreement {
    agreed: f64,
    compared: f64,
}

impl Agreement {
    pub fn count(&mut self, agrees: bool) {
        self.agreed += f64::from(u8::from(agrees));
        self.compared += 1.0;
    }

    #[inline]
    pub fn is_below(&self, share: f64) -> bool {
        self.compared >= FEWEST_SAMPLES && self.agreed < self.compared * share
    }

    #[inline]
    fn is_proven(&self) -> bool {
        self.compared >= FEWEST_SAMPLES && self.agreed >= self.compared * AGREEMENT_NEEDED
    }
}

impl Memory {
    /// Whether the verdicts on this sort of stretch are wrong too often.
    pub fn is_hot(&self, sort: Sort) -> bool {
        [&self.owners, &self.stacks]
            .iter()
            .any(|by_sort| by_sort[sort as usize].is_below(AGREEMENT_NEEDED))
    }

    /// Whether direct stretches keep to one thread and one site. Otherwise they have several holds,
    /// and their ends say nothing about a sample.
    pub fn direct_stretches_are_holds(&self) -> bool {
        [&self.owners[Sort::Direct as usize], &self.ends]
            .iter()
            .all(|agreement| agreement.agreed >= agreement.compared * AGREEMENT_NEEDED)
    }

    /// Whether that is known from enough stretches to outweigh any number of stack samples.
    pub fn holds_are_proven(&self) -> bool {
        self.direct_stretches_are_holds() && self.ends.is_proven()
    }

    /// Whether releases name the right thread and site, though reads may often find the lock free.
    /// They do where a thread loses its processor between letting go and waking its successor.
    pub fn releases_name_holders(&self) -> bool {
        self.releasers.is_proven()
            && self.ends.is_proven()
            && !self.stacks[Sort::Direct as usize].is_below(AGREEMENT_NEEDED)
    }

    /// Whether nearly all of the time that is seen to be held is in slow holds.
    #[inline]
    pub fn is_slow(&self) -> bool {
        self.slow_holds.is_proven() && self.holds_are_proven()
    }

    pub fn age(&mut self) {
        let by_sort = self.owners.iter_mut().chain(&mut self.stacks);
        for agreement in by_sort.chain([&mut self.ends, &mut self.releasers, &mut self.slow_holds])
        {
            let factor = (REMEMBERED_SAMPLES / agreement.compared).min(1.0);
            agreement.agreed *= factor;
            agreement.compared *= factor;
        }
    }

    pub fn remember(&mut self, seen: Sighted, source: Source) {
        if self.recent.len() == RECENT_STACKS {
            self.recent.pop_front();
        }
        self.recent.push_back((seen, source));
    }

    pub fn is_worth_keeping(&self) -> bool {
        self.owners
            .iter()
            .map(|agreement| agreement.compared)
            .sum::<f64>()
            >= FEWEST_SAMPLES / 2.0
    }
}
