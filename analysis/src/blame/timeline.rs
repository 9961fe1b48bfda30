//! A resource's holds in order, and the overlap of a wait with them.

use super::sums::{Sums, merge};
use crate::disturbances::Disturbances;
use crate::filter::Window;
use crate::holds::Hold;
use crate::wait::{Blame, Evidence, Holder, Outcome, Part, Pause};
use crate::waits::Finished;

/// A wait has a part for each slice up to this many, and merged parts beyond.
const MOST_SINGLE_PARTS: usize = 64;
/// A timeline is compacted when it has grown by this many slices, which is about a megabyte.
const MOST_SLICES: usize = 16_384;
/// The search for a stand-in goes this many holders each way.
const NEIGHBOURS: usize = 16;
/// In a large pool, so many of the holders share a moment, in turn, unless it is this long.
const MOST_SHARES: usize = 16;
const LONG_SHARED_NS: u64 = 10_000_000;

/// A time with one explanation.
#[derive(Clone, Copy, Debug)]
struct Slice {
    start: u64,
    end: u64,
    blame: Blame,
    evidence: Evidence,
    pause: Option<Pause>,
    /// For how long the resource is known to have been held, up to the end of this slice.
    held_ns: u64,
}

/// Slices in order, as far back as an unfinished wait needs them.
#[derive(Default)]
pub(super) struct Timeline {
    slices: Vec<Slice>,
    /// How many came before the first.
    forgotten: usize,
    /// The `held_ns` before the first.
    held_before: u64,
    /// How many were left by the last compaction.
    compacted: usize,
    sums: Sums,
    /// The changes of holder among the holds that were filled in from other times' samples.
    borrowed: Vec<(u64, Holder)>,
    /// Where the last search ended. Waits come in order, so the next one is close.
    cursor: usize,
}

impl Slice {
    #[inline]
    fn part(&self, from: u64, to: u64) -> Part {
        let (start, end) = (self.start.max(from), self.end.min(to));
        Part {
            start,
            end,
            ns: end - start,
            blame: self.blame,
            evidence: self.evidence,
            pause: self.pause,
        }
    }
}

impl Timeline {
    /// Appends a hold that has the resource to itself, cut where the state of the JVM changes.
    #[inline]
    pub fn push(&mut self, mut hold: Hold, disturbances: &Disturbances) {
        if let (Blame::Holder(holder), Evidence::Statistical) = (hold.blame, hold.evidence)
            && self.borrowed.last().is_none_or(|(_, last)| *last != holder)
        {
            self.borrowed.push((hold.start, holder));
        }
        while hold.start < hold.end {
            let conditions = disturbances.at(hold.start);
            let end = hold.end.min(conditions.until);
            let lost_ns = match conditions.is_stopped {
                true => end - hold.start,
                false if hold.running => ((end - hold.start) as f64 * conditions.lost_share) as u64,
                false => 0,
            };
            let own_end = end - lost_ns.min(end - hold.start);
            if hold.start < own_end {
                self.append(
                    Hold {
                        end: own_end,
                        ..hold
                    },
                    conditions.pause,
                );
            }
            if own_end < end {
                let (start, blame) = (own_end, Blame::Cpu);
                self.append(
                    Hold {
                        start,
                        end,
                        blame,
                        ..hold
                    },
                    conditions.pause,
                );
            }
            hold.start = end;
        }
    }

    /// Appends holds of which several may run at once, as far as they lie within `waits`. Each
    /// moment is shared equally by its holders; a hold without one counts only where there is none.
    pub fn share(
        &mut self,
        mut holds: Vec<Hold>,
        waits: &[(u64, u64)],
        window: &Window,
        disturbances: &Disturbances,
    ) {
        // Each is a time, and by how much the number of waits changes then.
        let mut cuts: Vec<(u64, i64)> = waits
            .iter()
            .flat_map(|&(start, end)| [(start, 1), (end, -1)])
            .collect();
        let ends = holds.iter().flat_map(|hold| [hold.start, hold.end]);
        cuts.extend(ends.chain(window.ends()).map(|time| (time, 0)));
        cuts.sort_unstable();
        holds.sort_by_key(|hold| hold.start);
        let mut later = holds.into_iter().peekable();
        let (mut holders, mut others): (Vec<Hold>, Vec<Hold>) = Default::default();
        let (mut waiting, mut turn) = (0, 0);
        for pair in cuts.windows(2) {
            let (start, end) = (pair[0].0, pair[1].0);
            waiting += pair[0].1;
            if waiting <= 0 || start == end {
                continue;
            }
            while let Some(hold) = later.next_if(|hold| hold.start <= start) {
                if hold.blame.holder().is_some() {
                    &mut holders
                } else {
                    &mut others
                }
                .push(hold);
            }
            holders.retain(|hold| hold.end > start);
            others.retain(|hold| hold.end > start);
            let unknown = [Hold {
                start,
                end,
                blame: Blame::Unknown,
                evidence: Evidence::None,
                running: false,
                held: false,
            }];
            let sharing = match (&holders[..], &others[..]) {
                ([], []) => &unknown,
                ([], [first, ..]) => std::slice::from_ref(first),
                (holders, _) => holders,
            };
            let is_long = end - start >= LONG_SHARED_NS;
            let count = if is_long {
                sharing.len()
            } else {
                sharing.len().min(MOST_SHARES)
            };
            let border = |share: usize| {
                start + (u128::from(end - start) * share as u128 / count as u128) as u64
            };
            for share in 0..count {
                let hold = sharing[(turn + share) % sharing.len()];
                self.push(
                    Hold {
                        start: border(share),
                        end: border(share + 1),
                        ..hold
                    },
                    disturbances,
                );
            }
            turn += count;
        }
    }

    #[inline]
    fn append(&mut self, hold: Hold, pause: Option<Pause>) {
        let before = self
            .slices
            .last()
            .map_or(self.held_before, |last| last.held_ns);
        self.slices.push(Slice {
            start: hold.start,
            end: hold.end,
            blame: hold.blame,
            evidence: hold.evidence,
            pause,
            held_ns: before + if hold.held { hold.end - hold.start } else { 0 },
        });
    }

    /// Replaces `parts` by the overlap of the holds with what `window` leaves of `wait`. With `sums`,
    /// parts that differ only in their holders' threads are merged.
    #[inline]
    pub fn overlap(&mut self, wait: &Finished, window: &Window, sums: bool, parts: &mut Vec<Part>) {
        parts.clear();
        let Some((from, to)) = window.clip(wait.start, wait.end) else {
            return;
        };
        let first = self.seek(from);
        let is_within = |slice: &Slice| slice.start < to && from < to;
        if self
            .slices
            .get(first + MOST_SINGLE_PARTS)
            .is_some_and(is_within)
        {
            self.add_sums(first, from, to, parts);
            parts.iter_mut().for_each(|part| self.spare(wait, part));
            merge(parts);
        } else {
            for slice in self.slices[first..]
                .iter()
                .take_while(|slice| is_within(slice))
            {
                let mut part = slice.part(from, to);
                self.spare(wait, &mut part);
                let like = match sums {
                    true => parts.iter_mut().find(|sum| is_summable(sum, &part)),
                    false => parts.last_mut().filter(|last| continues(last, &part)),
                };
                match like {
                    Some(sum) => (sum.end, sum.ns) = (part.end, sum.ns + part.ns),
                    None => parts.push(part),
                }
            }
        }
        let unexplained = to - from - parts.iter().map(|part| part.ns).sum::<u64>();
        if unexplained > 0 || parts.is_empty() {
            let part = Part {
                start: from,
                end: to,
                ns: unexplained,
                blame: Blame::Unknown,
                evidence: Evidence::None,
                pause: None,
            };
            parts.insert(0, part);
        }
    }

    /// For how much of the time from `from` to `to` the resource is known to have been held.
    pub fn held_ns(&self, from: u64, to: u64) -> u64 {
        let held_until = |time: u64| {
            let next = self.slices.partition_point(|slice| slice.end <= time);
            let before = self.slices[..next]
                .last()
                .map_or(self.held_before, |slice| slice.held_ns);
            let slice = self.slices.get(next);
            slice.map_or(before, |slice| {
                slice.held_ns.min(before + time.saturating_sub(slice.start))
            })
        };
        held_until(to) - held_until(from)
    }

    pub fn forget_before(&mut self, time: u64) {
        let over = self.slices.partition_point(|slice| slice.end <= time);
        if let Some(last) = self.slices.drain(..over).next_back() {
            self.held_before = last.held_ns;
        }
        self.forgotten += over;
        self.compacted = self.compacted.min(self.slices.len());
        self.sums.forget_before(self.forgotten);
        let over = self.borrowed.partition_point(|&(start, _)| start <= time);
        self.borrowed.drain(..over.saturating_sub(NEIGHBOURS));
        self.cursor = 0;
    }

    /// Whether a starved wait has kept so many slices alive that [`Self::compact`] is worth its time.
    pub fn is_long(&self) -> bool {
        self.slices.len() > 2 * self.compacted + MOST_SLICES
    }

    /// Merges like slices between the `cuts`, and lays the sums end to end. That changes the total
    /// of no wait that begins and ends at cuts.
    pub fn compact(&mut self, mut cuts: Vec<u64>) {
        cuts.sort_unstable();
        let is_cut = |from: u64, to: u64| {
            let next = cuts.partition_point(|&cut| cut <= from);
            cuts.get(next).is_some_and(|&cut| cut < to)
        };
        let slices = std::mem::take(&mut self.slices);
        for run in slices.chunk_by(|a, b| a.end == b.start && !is_cut(a.start, b.end)) {
            let mut parts: Vec<Part> = run.iter().map(|slice| slice.part(0, u64::MAX)).collect();
            merge(&mut parts);
            let (mut start, last) = (run[0].start, run[run.len() - 1]);
            let held_before = self
                .slices
                .last()
                .map_or(self.held_before, |last| last.held_ns);
            for part in parts {
                self.slices.push(Slice {
                    start,
                    end: start + part.ns,
                    blame: part.blame,
                    evidence: part.evidence,
                    pause: part.pause,
                    held_ns: last
                        .held_ns
                        .min(held_before + start + part.ns - run[0].start),
                });
                start += part.ns;
            }
        }
        self.borrowed
            .drain(..self.borrowed.len().saturating_sub(MOST_SLICES));
        (self.compacted, self.sums, self.cursor) = (self.slices.len(), Sums::default(), 0);
    }

    #[cold]
    fn add_sums(&mut self, first: usize, from: u64, to: u64, parts: &mut Vec<Part>) {
        let last = self.slices.partition_point(|slice| slice.start < to) - 1;
        let (slices, base) = (&self.slices, self.forgotten);
        parts.push(slices[first].part(from, to));
        let whole = |number: usize| slices[number - base].part(0, u64::MAX);
        self.sums.add(base + first + 1..base + last, &whole, parts);
        parts.push(slices[last].part(from, to));
    }

    /// The first slice that ends after `time`.
    #[inline]
    fn seek(&mut self, time: u64) -> usize {
        let is_over = |slice: &Slice| slice.end <= time;
        let near = &self.slices[self.cursor..self.slices.len().min(self.cursor + 8)];
        self.cursor = match near.iter().position(|slice| !is_over(slice)) {
            Some(steps) if steps > 0 || near[0].start <= time => self.cursor + steps,
            _ => self.slices.partition_point(is_over),
        };
        self.cursor
    }

    /// No thread waits for itself.
    #[inline]
    fn spare(&self, wait: &Finished, part: &mut Part) {
        if let Some(holder) = part
            .blame
            .holder()
            .filter(|holder| holder.thread.id == wait.waiter.thread.id)
        {
            part.blame = match part.evidence {
                Evidence::Statistical => self.stand_in(part.start, holder),
                // It has the lock, and has yet to say so.
                Evidence::Sample if wait.outcome == Outcome::Acquired => Blame::HandOff,
                _ => Blame::Unknown,
            };
        }
    }

    /// The sample of another time found the waiter itself. Another thread's is as likely to be right,
    /// and one at the same site keeps the sites' shares.
    #[cold]
    fn stand_in(&self, time: u64, holder: &Holder) -> Blame {
        let (earlier, later) =
            (self.borrowed).split_at(self.borrowed.partition_point(|&(at, _)| at <= time));
        let near = (later.iter().take(NEIGHBOURS)).chain(earlier.iter().rev().take(NEIGHBOURS));
        let others = near.filter(|(_, other)| other.thread.id != holder.thread.id);
        let other = others.min_by_key(|(_, other)| other.stack != holder.stack);
        other.map_or(Blame::Unknown, |&(_, other)| {
            Blame::Holder(Holder {
                inferred: true,
                ..other
            })
        })
    }
}

#[inline]
fn continues(last: &Part, part: &Part) -> bool {
    (last.end, last.evidence, last.pause) == (part.start, part.evidence, part.pause)
        && last.blame == part.blame
}

#[inline]
fn is_summable(sum: &Part, part: &Part) -> bool {
    (sum.evidence, sum.pause) == (part.evidence, part.pause)
        && match (&sum.blame, &part.blame) {
            (Blame::Holder(a), Blame::Holder(b)) => {
                (a.stack, a.doing, a.inferred) == (b.stack, b.doing, b.inferred)
            }
            (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
        }
}
