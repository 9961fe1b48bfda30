//! Lends stacks to the reads of an owner, which have none. Stack samples are several times scarcer
//! than reads, so each thread's are used in turn: that keeps their noise as low as it can be.

use rustc_hash::FxHashMap;

use super::claims::{Basis, Sighted};
use super::mark::{Reading, Source};
use super::sites::Sites;
use super::stretch::Batch;
use crate::tables::Thread;
use crate::wait::Holder;

/// The stack samples of one lock, by thread and source. No thread stands for all of them.
#[derive(Default)]
pub(super) struct Piles(FxHashMap<(Option<u64>, Source), Pile>);

#[derive(Default)]
struct Pile {
    samples: Vec<Sighted>,
    turn: usize,
}

impl Pile {
    /// A sample without a locking frame mostly caught its thread on the way in or out. But where
    /// many claims lack one, they are of a site without a safepoint, whose time must not go to others.
    fn weed(&mut self) {
        let siteless = self
            .samples
            .iter()
            .filter(|seen| seen.basis == Basis::Method);
        let has_hidden_site = siteless.count() * 5 > self.samples.len();
        let counts = |seen: &Sighted| match seen.basis {
            Basis::Exact => !seen.holder.inferred,
            Basis::Claim | Basis::Drawn => true,
            Basis::Method => has_hidden_site,
        };
        if self.samples.iter().any(counts) {
            self.samples.retain(counts);
        }
    }
}

impl Piles {
    /// `older` samples are used only for the threads that have no `fresh` ones.
    pub fn new(
        fresh: impl Iterator<Item = (Sighted, Source)>,
        older: impl Iterator<Item = (Sighted, Source)>,
    ) -> Self {
        let mut piles = Self::of(older);
        piles.0.extend(Self::of(fresh).0);
        piles.0.values_mut().for_each(Pile::weed);
        piles
    }

    /// Where each thread took or released the lock, for those that were never sampled. The ends at
    /// which reads found it are preferred, since they count by time.
    pub fn of_ends(batch: &Batch, sites: &Sites) -> Self {
        let read = batch.stretches.iter().flat_map(|stretch| {
            let owners = batch
                .reads_of(stretch)
                .iter()
                .filter_map(|read| read.value.thread());
            owners.filter_map(|owner| stretch.end_of(owner, sites))
        });
        let all = batch
            .stretches
            .iter()
            .filter_map(|stretch| stretch.closer(sites))
            .filter(|end| end.stack.is_some());
        let as_sample = |holder| {
            (
                Sighted {
                    holder,
                    basis: Basis::Exact,
                },
                Source::Walk,
            )
        };
        Self::new(read.map(as_sample), all.map(as_sample))
    }

    fn of(samples: impl Iterator<Item = (Sighted, Source)>) -> Self {
        let mut piles = Self::default();
        for (seen, source) in samples {
            for thread in [Some(seen.holder.thread.id), None] {
                piles
                    .0
                    .entry((thread, source))
                    .or_default()
                    .samples
                    .push(seen);
            }
        }
        piles
    }

    /// The next of the owner's own samples.
    pub fn own(&mut self, reading: Reading) -> Option<Holder> {
        let thread = reading.thread()?;
        Some(Holder {
            thread,
            ..self.draw(Some(thread), reading)?
        })
    }

    /// The next sample of any thread, which is a guess.
    pub fn any(&mut self, reading: Reading) -> Option<Holder> {
        Some(Holder {
            thread: reading.thread()?,
            inferred: true,
            ..self.draw(None, reading)?
        })
    }

    fn draw(&mut self, thread: Option<Thread>, reading: Reading) -> Option<Holder> {
        let sources = match reading {
            Reading::Running(_) => [Source::Signal, Source::Walk],
            _ => [Source::Walk, Source::Signal],
        };
        let keys = sources.map(|source| (thread.map(|thread| thread.id), source));
        let key = keys.iter().find(|key| self.0.contains_key(key))?;
        let pile = self.0.get_mut(key)?;
        pile.turn = (pile.turn + 1) % pile.samples.len();
        Some(pile.samples[pile.turn].shown())
    }
}
