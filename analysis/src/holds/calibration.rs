//! Learns which site an imprecise stack really stands for.
//!
//! The JIT's debug information is exact only at safepoints. Between them a sample or a monitor exit
//! can name another inlined site, and code compiled before an attach has nothing better. All the
//! evidence within one hold is of one site, so there the precise teaches what the rest means.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::stretch::{Batch, Closing, Sort, Stretch};
use crate::tables::{Method, Name, Stack, Tables};
use crate::wait::Holder;
use crate::waits::{Exit, Precision, Release, Sighted, Source};

/// A stack stands for one site if this many percent of its votes agree. A few holds are always
/// taken for one although they were several, so it cannot be all.
const CLEAR_MAJORITY: u64 = 75;
/// A sample that shows a locking frame begins with this many votes for it, so that one such hold
/// does not overturn it.
const OWN_VOTES: u64 = 2;
/// A thread that took or released a lock this often, but never at a site, hardly runs that site.
const ENDS_THAT_TELL: u32 = 20;

/// What has been learned in one recording.
#[derive(Default)]
pub(crate) struct Calibration {
    releases: FxHashMap<(Exit, Option<Stack>), Votes>,
    /// By the lock's class too, since one stack can hold several locks.
    samples: FxHashMap<(Name, Stack), Votes>,
}

/// Places releases by what has been learned.
#[derive(Clone, Copy)]
pub(super) struct Releases<'a>(&'a FxHashMap<(Exit, Option<Stack>), Votes>);

#[derive(Default)]
struct Votes {
    candidates: SmallVec<[Candidate; 2]>,
    /// Whether the voters were precise. Others count only until the first that is.
    precise: bool,
}

struct Candidate {
    site: Stack,
    votes: u64,
    drawn: u64,
}

impl Calibration {
    pub(super) fn releases(&self) -> Releases<'_> {
        Releases(&self.releases)
    }

    /// Learns where the release that ends `stretch` is, from what its thread did before.
    #[inline]
    pub(super) fn learn_release(&mut self, stretch: &Stretch, own: &[Sighted], tables: &Tables) {
        let Closing::Released(release) = &stretch.closing else {
            return;
        };
        if release.exit == Exit::Precise {
            return;
        }
        // Unless the stretch is one hold, an earlier sample may be of a hold whose release went unseen.
        let usable = if stretch.sort() == Sort::Direct {
            own.len()
        } else {
            1
        };
        let samples = own.iter().rev().take(usable);
        let sample = samples
            .take_while(|seen| seen.holder.thread.id == release.thread.id)
            .filter(|seen| !seen.holder.inferred)
            .min_by_key(|seen| seen.precision != Precision::Precise)
            .and_then(|seen| Some((seen.holder.stack?, seen.precision == Precision::Precise)));
        let taken = stretch.taken_at(release.thread).map(|site| (site, true));
        if let Some((site, precise)) = taken.or(sample) {
            let votes = self.releases.entry((release.exit, release.stack));
            votes.or_default().add(site, 1, precise, tables);
        }
    }

    /// Learns that the sampled `stack`, which `seen` resolves, was taken within a hold at `site`.
    pub(super) fn learn_sample(
        &mut self,
        key: (Name, Stack),
        seen: &Sighted,
        site: Stack,
        tables: &Tables,
    ) {
        let votes = self.samples.entry(key).or_insert_with(|| {
            let mut votes = Votes::default();
            if let Some(own) = seen.holder.stack.filter(|_| !seen.holder.inferred) {
                votes.add(own, OWN_VOTES, true, tables);
            }
            votes
        });
        votes.add(site, 1, true, tables);
    }

    /// Moves a sample to the site that its stack stands for. One that stands for several gets each
    /// in turn, and stays imprecise.
    pub(super) fn correct(&mut self, key: (Name, Stack), seen: &mut Sighted, tables: &Tables) {
        let Some(votes) = self.samples.get_mut(&key) else {
            return;
        };
        let (site, precision) = match votes.leader() {
            Some((site, true)) => (Some(site), Precision::Precise),
            _ => (votes.draw(), Precision::Imprecise),
        };
        let path = |stack: Option<Stack>| stack.map(|stack| tables.path(stack));
        if path(site) != path(seen.holder.stack) {
            (seen.holder.stack, seen.holder.doing) = (site, None);
        }
        (seen.precision, seen.holder.inferred) = (precision, false);
    }
}

/// Marks the samples as inferred that put a thread at a site which other threads use, while it never
/// does. That catches wrong debug information on hot locks, which have no whole holds to learn from.
pub(super) fn reject_contradicted(
    batch: &Batch,
    sighted: &mut [Sighted],
    releases: Releases<'_>,
    tables: &Tables,
) {
    let method = |holder: &Holder| {
        Some(
            tables
                .top(holder.stack.filter(|_| !holder.inferred)?)
                .method,
        )
    };
    let mut ends: FxHashMap<u64, (u32, SmallVec<[Method; 4]>)> = FxHashMap::default();
    for end in batch
        .stretches
        .iter()
        .filter_map(|stretch| stretch.closer(releases))
    {
        if let Some(site) = method(&end) {
            let (count, sites) = ends.entry(end.thread.id).or_default();
            *count += 1;
            if !sites.contains(&site) {
                sites.push(site);
            }
        }
    }
    let used: FxHashSet<Method> = ends
        .values()
        .flat_map(|(_, sites)| sites)
        .copied()
        .collect();
    for seen in sighted
        .iter_mut()
        .filter(|seen| seen.source == Source::Signal)
    {
        if let Some((site, (count, own))) =
            method(&seen.holder).zip(ends.get(&seen.holder.thread.id))
        {
            seen.holder.inferred =
                *count >= ENDS_THAT_TELL && used.contains(&site) && !own.contains(&site);
        }
    }
}

impl Releases<'_> {
    /// The holder that a release shows.
    #[inline]
    pub fn holder(self, release: &Release) -> Holder {
        let holder = Holder::at(release.thread, release.stack);
        if release.exit == Exit::Precise {
            return holder;
        }
        let votes = self.0.get(&(release.exit, release.stack));
        let learned = votes.and_then(|votes| Some((votes.leader()?, votes.precise)));
        let (stack, inferred) = match (learned, release.exit) {
            (Some(((site, clear), precise)), _) => (Some(site), !(clear && precise)),
            (None, Exit::Impossible(_)) => (None, false),
            (None, _) => (release.stack, true),
        };
        Holder {
            stack,
            inferred,
            ..holder
        }
    }
}

impl Votes {
    /// Stacks that differ only in their lines are one candidate.
    fn add(&mut self, site: Stack, votes: u64, precise: bool, tables: &Tables) {
        if precise && !std::mem::replace(&mut self.precise, true) {
            self.candidates.clear();
        }
        let is_same = |known: &&mut Candidate| tables.path(known.site) == tables.path(site);
        match self.candidates.iter_mut().find(is_same) {
            _ if precise != self.precise => {}
            Some(known) => known.votes += votes,
            None => self.candidates.push(Candidate {
                site,
                votes,
                drawn: 0,
            }),
        }
    }

    /// The site with the most votes, and whether its majority is clear.
    fn leader(&self) -> Option<(Stack, bool)> {
        let total: u64 = self.candidates.iter().map(|each| each.votes).sum();
        let leader = self.candidates.iter().max_by_key(|each| each.votes)?;
        Some((leader.site, leader.votes * 100 >= total * CLEAR_MAJORITY))
    }

    /// The sites in turn, each as often as its share of the votes says.
    fn draw(&mut self) -> Option<Stack> {
        let due = |each: &Candidate| each.votes as f64 / (each.drawn as f64 + 0.5);
        let candidates = self.candidates.iter_mut();
        let next = candidates.max_by(|a, b| due(a).total_cmp(&due(b)))?;
        next.drawn += 1;
        Some(next.site)
    }
}
