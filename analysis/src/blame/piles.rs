//! Lends stacks to the reads of an owner, which have none. Stack samples are several times scarcer
//! than reads, so each thread's are used in turn: that keeps their noise as low as it can be.

use rustc_hash::FxHashMap;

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
    samples: Vec<Holder>,
    turn: usize,
}

impl Piles {
    /// `older` samples are used only for the threads that have no `fresh` ones.
    pub fn new(
        fresh: impl Iterator<Item = (Holder, Source)>,
        older: impl Iterator<Item = (Holder, Source)>,
    ) -> Self {
        let mut piles = Self::of(older);
        piles.0.extend(Self::of(fresh).0);
        // A sample without a certain locking frame mostly caught its thread on the way in or out.
        for pile in piles
            .0
            .values_mut()
            .filter(|pile| pile.samples.iter().any(|seen| !seen.inferred))
        {
            pile.samples.retain(|seen| !seen.inferred);
        }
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
        let as_sample = |end| (end, Source::Walk);
        Self::new(read.map(as_sample), all.map(as_sample))
    }

    fn of(samples: impl Iterator<Item = (Holder, Source)>) -> Self {
        let mut piles = Self::default();
        for (seen, source) in samples {
            for thread in [Some(seen.thread.id), None] {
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
        Some(pile.samples[pile.turn])
    }
}
