//! Blame on a hot lock, where most releases go unseen: the blocked time of a batch is dealt out to
//! the reads of its owner, in order and in proportion to the number of threads that waited at each.

use super::history::Segments;
use super::judge::Case;
use super::mark::Reading;
use super::stretch::{Sort, Stretch};
use crate::wait::{Blame, Evidence, Holder};

/// A read stands for at most this much time. With fewer, the verdicts stay.
const LONGEST_SAMPLE_NS: u64 = 50_000_000;

/// The reads within one sort of stretch.
pub(super) struct Deal {
    /// What each read found, unless the verdicts know better, and the blocked time still due to it.
    cards: Vec<(Option<Blame>, f64)>,
    next: usize,
}

impl Deal {
    /// `None` unless there are stretches to deal, and reads enough.
    pub fn prepare(case: &mut Case<'_>, sort: Sort) -> Option<Self> {
        if !case.memory.is_hot(sort) {
            return None;
        }
        let (mut length, mut blocked, mut cards) = (0, 0.0, Vec::new());
        let batch = case.batch;
        let keeps_holders = sort == Sort::Direct && case.memory.releases_name_holders();
        for stretch in &batch.stretches {
            if stretch.sort() != sort || !case.may_deal(stretch) {
                continue;
            }
            length += stretch.end - stretch.start;
            blocked += stretch.blocked;
            for read in batch.reads_of(stretch) {
                let blame = match read.value {
                    Reading::Free => Some(Blame::HandOff),
                    Reading::Unnamed => None,
                    _ if keeps_holders => None,
                    // It has the lock, and has yet to say so.
                    reading if stretch.is_successor(reading) => Some(Blame::HandOff),
                    Reading::Running(thread) | Reading::Resting(thread) => {
                        let holder = case.holder_at(read.value, stretch);
                        Some(Blame::Holder(holder.unwrap_or(Holder::at(thread, None))))
                    }
                };
                cards.push((blame, f64::from(read.waiters)));
            }
        }
        if cards.is_empty() || length / cards.len() as u64 > LONGEST_SAMPLE_NS {
            return None;
        }
        let per_waiter = blocked / cards.iter().map(|(_, waiters)| waiters).sum::<f64>();
        cards.iter_mut().for_each(|(_, due)| *due *= per_waiter);
        Some(Self { cards, next: 0 })
    }

    #[inline]
    pub fn explain(
        &mut self,
        stretch: &Stretch,
        verdict: (Blame, Evidence),
        segments: &mut Segments<'_>,
    ) {
        let length = stretch.end - stretch.start;
        let held = matches!(verdict, (Blame::Holder(_), Evidence::Release));
        let is_direct = held && stretch.sort() == Sort::Direct;
        let mut left = stretch.blocked;
        while segments.end() < stretch.end {
            let is_last = self.next + 1 == self.cards.len();
            let (card, due) = &mut self.cards[self.next];
            let until = if left <= *due || is_last {
                *due -= left;
                stretch.end
            } else {
                left -= *due;
                self.next += 1;
                stretch.end - ((length as f64 * left / stretch.blocked) as u64).min(length)
            };
            match *card {
                // Where the samples bear out the site, the release knows best which thread it was.
                Some(Blame::Holder(seen)) if is_direct && seen.stack == verdict.0.stack().ok() => {
                    let thread = verdict
                        .0
                        .holder()
                        .map_or(seen.thread, |holder| holder.thread);
                    segments.push_dealt(until, Blame::Holder(Holder { thread, ..seen }), held);
                }
                Some(blame) => segments.push_dealt(until, blame, held),
                None => segments.push(until, verdict.0, verdict.1),
            }
        }
    }
}
