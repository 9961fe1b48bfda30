//! Checks the samples of code that was compiled before an attach.
//!
//! Such code has debug information only at its safepoints, so a sample names the inlined methods of
//! the next one in memory, which can belong to any site. Its stack is a mere claim. Holds whose site
//! is known from their ends tell what each claim really stands for.

use rustc_hash::FxHashMap;

use super::sites::Sites;
use super::stretch::{Batch, Sort};
use super::votes::Votes;
use crate::tables::{Stack, Tables};
use crate::wait::Holder;

/// A claim that shows a locking frame begins with this many votes for it.
const OWN_VOTES: u64 = 2;
/// A claim stands for one site once it has this many votes, and so many percent of them agree.
const FEWEST_VOTES: u64 = 5;
const CLEAR_MAJORITY: u64 = 90;

/// A stack sample, resolved to its locking frame.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sighted {
    pub holder: Holder,
    pub basis: Basis,
}

/// What a sample's locking frame rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Basis {
    /// Frames that are exact, or a claim that has been checked.
    Exact,
    /// A claim that nothing has borne out yet. It is used as it is, and shown as inferred.
    Claim,
    /// A claim that stands for several sites, of which this one was drawn.
    Drawn,
    /// A claim without a locking frame. The compiled method, which is certain, stands in for it.
    Method,
}

impl Sighted {
    /// The holder as a report is to show it.
    pub fn shown(self) -> Holder {
        Holder {
            inferred: self.holder.inferred || self.basis != Basis::Exact,
            ..self.holder
        }
    }

    fn move_to(&mut self, site: Stack, basis: Basis, tables: &Tables) {
        let claimed = self.holder.stack.map(|stack| tables.path(stack));
        if claimed != Some(tables.path(site)) {
            (self.holder.stack, self.holder.doing) = (Some(site), None);
        }
        (self.basis, self.holder.inferred) = (basis, basis == Basis::Drawn);
    }
}

/// For each stack that was claimed on one lock, where its thread really held the lock.
#[derive(Default)]
pub(super) struct Claims(FxHashMap<Stack, Votes>);

impl Claims {
    /// Learns from the samples within plain holds, and gives those the site of their hold.
    pub fn learn(
        &mut self,
        batch: &Batch,
        sighted: &mut [Sighted],
        sites: &Sites,
        tables: &Tables,
    ) {
        for stretch in batch
            .sampled()
            .filter(|stretch| stretch.sort() == Sort::Direct)
        {
            for index in stretch.sightings.clone().map(|index| index as usize) {
                let seen = &mut sighted[index];
                let end = stretch.end_of(seen.holder.thread, sites);
                let site = end.filter(|end| !end.inferred).and_then(|end| end.stack);
                let Some(site) = site.filter(|_| seen.basis != Basis::Exact) else {
                    continue;
                };
                let votes = self
                    .0
                    .entry(batch.sightings[index].value.stack)
                    .or_default();
                if let (0, Basis::Claim, Some(own)) = (votes.total(), seen.basis, seen.holder.stack)
                {
                    votes.add(own, OWN_VOTES, tables);
                }
                votes.add(site, 1, tables);
                seen.move_to(site, Basis::Exact, tables);
            }
        }
    }

    /// Replaces each remaining claim by what has been learned of it.
    pub fn apply(&mut self, batch: &Batch, sighted: &mut [Sighted], tables: &Tables) {
        for (seen, sample) in sighted.iter_mut().zip(&batch.sightings) {
            let votes = self.0.get_mut(&sample.value.stack);
            let Some(votes) = votes.filter(|_| seen.basis != Basis::Exact) else {
                continue;
            };
            let (site, basis) = match votes.leader(CLEAR_MAJORITY) {
                Some((site, true)) if votes.total() >= FEWEST_VOTES => (Some(site), Basis::Exact),
                Some((site, true)) => (Some(site), Basis::Claim),
                _ => (votes.draw(), Basis::Drawn),
            };
            if let Some(site) = site {
                seen.move_to(site, basis, tables);
            }
        }
    }
}
