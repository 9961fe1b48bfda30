//! Blame on a hot lock, where most releases go unseen: the blocked time of a batch is dealt out to
//! its samples, in order and in proportion to the number of threads that waited at each.
//!
//! Reads of the owner say which thread holds the lock. The scarcer stack samples say where, and
//! are dealt out to each thread's reads in the same way.

use rustc_hash::FxHashMap;

use super::history::Segments;
use super::judge::Case;
use super::mark::{Reading, Source};
use super::stretch::Stretch;
use crate::tables::Thread;
use crate::wait::{Blame, Evidence, Holder};

/// A sample stands for at most this much time. With fewer, the verdicts stay.
const LONGEST_SAMPLE_NS: u64 = 50_000_000;

/// Hands out weighted cards in order, so that each gets its share of a known demand.
struct Deck<T> {
    cards: Vec<(T, f64)>,
    /// The demand that will be made, in all.
    demand: f64,
    weight: f64,
    next: usize,
    /// The demand that the next card has met so far.
    used: f64,
}

impl<T> Default for Deck<T> {
    fn default() -> Self {
        Self {
            cards: Vec::new(),
            demand: 0.0,
            weight: 0.0,
            next: 0,
            used: 0.0,
        }
    }
}

impl<T: Copy> Deck<T> {
    fn add(&mut self, card: T, weight: f64) {
        self.cards.push((card, weight));
        self.weight += weight;
    }

    /// The next card, and how much of `wanted` it meets. The deck must not be empty.
    #[inline]
    fn draw(&mut self, wanted: f64) -> (T, f64) {
        let (card, weight) = self.cards[self.next];
        let left = weight * self.demand / self.weight - self.used;
        if wanted < left || self.next + 1 == self.cards.len() {
            self.used += wanted;
            return (card, wanted);
        }
        (self.next, self.used) = (self.next + 1, 0.0);
        (card, left.max(0.0))
    }

    /// Meets `wanted`, and tells `each` of every card and of the share that is met with it.
    #[inline]
    fn deal(&mut self, wanted: f64, mut each: impl FnMut(T, f64)) {
        let mut left = wanted;
        loop {
            let (card, met) = self.draw(left);
            if met >= left {
                return each(card, 1.0);
            }
            left -= met;
            each(card, 1.0 - left / wanted);
        }
    }
}

/// The stack samples of one thread, or of any, from one source.
type Pile = (Option<u64>, Source);

/// The samples of one batch. `None` stands for one that does not name the owner.
pub(super) struct Deal(Deck<Option<Blame>>);

impl Deal {
    /// `None` unless the lock is hot and has samples enough.
    pub fn prepare(case: &Case<'_>) -> Option<Self> {
        if !case.is_hot() {
            return None;
        }
        let mut deck = Deck::default();
        let (mut length, mut reads) = (0, Vec::new());
        let mut piles: FxHashMap<Pile, Deck<Holder>> = FxHashMap::default();
        for stretch in case
            .batch
            .stretches
            .iter()
            .filter(|stretch| case.is_dealt(stretch))
        {
            length += stretch.end - stretch.start;
            deck.demand += stretch.blocked;
            reads.extend(
                case.batch
                    .reads_of(stretch)
                    .iter()
                    .map(|read| (read, stretch)),
            );
            for index in stretch.sightings.start as usize..stretch.sightings.end as usize {
                let sample = &case.batch.sightings[index];
                add_to_piles(
                    &mut piles,
                    case.sighted[index],
                    sample.value.source,
                    sample.waiters.into(),
                );
            }
        }
        if reads.is_empty() || length / reads.len() as u64 > LONGEST_SAMPLE_NS {
            return None;
        }
        let mut older = FxHashMap::default();
        for &(holder, source) in &case.memory.recent {
            add_to_piles(&mut older, holder, source, 1.0);
        }
        for (pile, cards) in older {
            piles.entry(pile).or_insert(cards);
        }

        let chosen: Vec<Option<Pile>> = reads
            .iter()
            .map(|(read, stretch)| choose_pile(read.value, stretch, case, &piles))
            .collect();
        for (pile, (read, _)) in chosen.iter().zip(&reads) {
            if let Some(cards) = pile.and_then(|pile| piles.get_mut(&pile)) {
                cards.demand += f64::from(read.waiters);
            }
        }
        for (pile, (read, stretch)) in chosen.iter().zip(&reads) {
            let weight = f64::from(read.waiters);
            match (
                read.value.thread(),
                pile.and_then(|pile| piles.get_mut(&pile)),
            ) {
                (Some(thread), Some(cards)) => {
                    let mut dealt = 0.0;
                    cards.deal(weight, |seen, share| {
                        deck.add(
                            Some(Blame::Holder(lend(seen, thread))),
                            weight * (share - dealt),
                        );
                        dealt = share;
                    });
                }
                (Some(thread), None) => {
                    let holder = stretch
                        .end_of(thread, case.sites)
                        .unwrap_or(Holder::at(thread, None));
                    deck.add(Some(Blame::Holder(holder)), weight);
                }
                (None, _) => deck.add(
                    matches!(read.value, Reading::Free).then_some(Blame::HandOff),
                    weight,
                ),
            }
        }
        Some(Self(deck))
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
        self.0.deal(stretch.blocked, |card, share| {
            let until = stretch.start + ((length as f64 * share) as u64).min(length);
            match card {
                Some(blame) => segments.push_dealt(until, blame, held),
                None => segments.push(until, verdict.0, verdict.1),
            }
        });
    }
}

/// A sample without a certain locking frame mostly caught its thread on the way in or out, so it
/// counts only where there is nothing better.
fn add_to_piles(
    piles: &mut FxHashMap<Pile, Deck<Holder>>,
    seen: Holder,
    source: Source,
    weight: f64,
) {
    let weight = if seen.inferred { weight * 1e-3 } else { weight };
    for thread in [Some(seen.thread.id), None] {
        piles.entry((thread, source)).or_default().add(seen, weight);
    }
}

/// The best stack samples for a read. `None` if the stretch itself says more, or nothing does.
fn choose_pile(
    reading: Reading,
    stretch: &Stretch,
    case: &Case<'_>,
    piles: &FxHashMap<Pile, Deck<Holder>>,
) -> Option<Pile> {
    let thread = reading.thread()?;
    let (best, second) = match reading {
        Reading::Running(_) => (Source::Signal, Source::Walk),
        _ => (Source::Walk, Source::Signal),
    };
    let first_of = |thread| {
        [(thread, best), (thread, second)]
            .into_iter()
            .find(|pile| piles.contains_key(pile))
    };
    first_of(Some(thread.id))
        .or_else(|| first_of(None).filter(|_| stretch.end_of(thread, case.sites).is_none()))
}

/// A sample's stack for `thread`. Another thread's is a guess.
fn lend(seen: Holder, thread: Thread) -> Holder {
    Holder {
        thread,
        inferred: seen.inferred || seen.thread.id != thread.id,
        ..seen
    }
}
