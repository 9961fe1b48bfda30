//! A lock's explained time, which all its waiters share, and the parts that each wait cuts from it.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::stretch::Stretch;
use crate::filter::Window;
use crate::timeline::Disturbances;
use crate::wait::{Blame, Evidence, Part, Pause};

/// A wait keeps at most about this many merged parts apart by thread and by what it was doing.
const MOST_MERGED_PARTS: usize = 1024;

/// How far the search for another holder goes, each way.
const NEIGHBOURS: usize = 512;

/// A time with one explanation.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    pub start: u64,
    pub end: u64,
    pub blame: Blame,
    pub evidence: Evidence,
    pub pause: Option<Pause>,
    /// Whether the lock is known to have been held at this very time.
    pub held: bool,
    /// How many threads waited, on average over its stretch.
    pub waiters: f32,
}

/// What summing needs of a segment. It is small, since every waiter goes over it.
#[derive(Clone, Copy)]
struct Term {
    start: u64,
    end: u64,
    /// Equal for segments that may be merged for a sink that takes sums; never 0.
    key: u64,
    /// The holder's id, or 0.
    holder: u64,
}

impl Term {
    #[inline]
    fn of(segment: &Segment) -> Self {
        let (blame, holder) = match segment.blame {
            Blame::Holder(holder) => {
                let stack = holder.stack.map_or(0, |stack| stack.index() as u64 + 1);
                (
                    stack << 3 | 4 | u64::from(holder.inferred),
                    holder.thread.id,
                )
            }
            Blame::HandOff => (1, 0),
            Blame::Unknown => (2, 0),
            Blame::Nobody => (3, 0),
        };
        let pause = segment.pause.map_or(0, |pause| pause as u64 + 1);
        Self {
            start: segment.start,
            end: segment.end,
            key: blame << 16 | pause << 8 | segment.evidence as u64,
            holder,
        }
    }
}

/// Segments in order, as far back as an unfinished wait needs them.
#[derive(Default)]
pub(super) struct History {
    pub segments: Vec<Segment>,
    /// Those of the first segments; [`Self::sum`] adds the rest.
    terms: Vec<Term>,
    /// Where the last search ended. Waits come in order, so the next one is close.
    cursor: usize,
}

/// Appends segments, splitting them where a pause begins or ends.
pub(super) struct Segments<'a> {
    list: &'a mut Vec<Segment>,
    disturbances: &'a Disturbances,
    end: u64,
    waiters: f32,
    /// The JVM's state at `end`, and until when it lasts.
    pause: (Option<Pause>, u64),
}

impl<'a> Segments<'a> {
    pub fn new(history: &'a mut History, disturbances: &'a Disturbances) -> Self {
        // The last segment may grow.
        history
            .terms
            .truncate(history.segments.len().saturating_sub(1));
        Self {
            list: &mut history.segments,
            disturbances,
            end: 0,
            waiters: 0.0,
            pause: (None, 0),
        }
    }

    #[inline]
    pub fn begin(&mut self, stretch: &Stretch) {
        self.end = stretch.start;
        self.waiters = (stretch.blocked / (stretch.end - stretch.start) as f64) as f32;
    }

    /// Where the explained time ends.
    pub fn end(&self) -> u64 {
        self.end
    }

    #[inline(always)]
    pub fn push(&mut self, until: u64, blame: Blame, evidence: Evidence) {
        let held =
            blame.holder().is_some() && matches!(evidence, Evidence::Release | Evidence::Sample);
        self.extend(until, blame, evidence, held);
    }

    #[inline]
    pub fn push_dealt(&mut self, until: u64, blame: Blame, held: bool) {
        self.extend(until, blame, Evidence::Statistical, held);
    }

    #[inline(always)]
    fn extend(&mut self, until: u64, blame: Blame, evidence: Evidence, held: bool) {
        while self.end < until {
            if self.end >= self.pause.1 {
                self.pause = self.disturbances.pause_at(self.end);
            }
            let (start, end, pause) = (self.end, until.min(self.pause.1), self.pause.0);
            match self.list.last_mut() {
                Some(last)
                    if (last.end, last.held, last.evidence, last.pause)
                        == (start, held, evidence, pause)
                        && last.blame == blame =>
                {
                    last.end = end;
                }
                _ => self.list.push(Segment {
                    start,
                    end,
                    blame,
                    evidence,
                    pause,
                    held,
                    waiters: self.waiters,
                }),
            }
            self.end = end;
        }
    }
}

impl History {
    /// Appends the parts of `thread`'s waiting from `from` to `to` that lie within `window`.
    /// Returns for how long of the whole time the lock is known to have been held.
    #[inline]
    pub fn cut(
        &mut self,
        thread: u64,
        from: u64,
        to: u64,
        window: &Window,
        parts: &mut Vec<Part>,
    ) -> u64 {
        let (wanted_from, wanted_to) = window.clip(from, to).unwrap_or((to, to));
        let mut add = |start: u64, end: u64, &blame: &Blame, evidence, pause| {
            let (start, end) = (start.max(wanted_from), end.min(wanted_to));
            if start < end {
                parts.push(Part {
                    start,
                    end,
                    ns: end - start,
                    blame,
                    evidence,
                    pause,
                });
            }
        };
        let (mut held, mut time) = (0, from);
        let first = self.seek(from);
        let mut other = None;
        for (index, segment) in self.segments.iter().enumerate().skip(first) {
            if segment.start >= to {
                break;
            }
            add(time, segment.start, &Blame::Unknown, Evidence::None, None);
            let (start, end) = (segment.start.max(from), segment.end.min(to));
            let mut blame = &segment.blame;
            if blame
                .holder()
                .is_some_and(|holder| holder.thread.id == thread)
            {
                blame = match segment.evidence {
                    Evidence::Statistical => {
                        other.get_or_insert_with(|| self.other_holder(index, thread))
                    }
                    // It has the lock, and has yet to say so.
                    Evidence::Sample => &Blame::HandOff,
                    Evidence::Release | Evidence::Owner | Evidence::None => &Blame::Unknown,
                };
            }
            add(start, end, blame, segment.evidence, segment.pause);
            held += if segment.held { end - start } else { 0 };
            time = end;
        }
        add(time, to, &Blame::Unknown, Evidence::None, None);
        held
    }

    /// As [`Self::cut`], with like parts merged. It leaves `parts` alone and returns false unless the
    /// time is wholly explained, without `thread` itself as a holder.
    #[inline]
    pub fn sum(&mut self, thread: u64, from: u64, to: u64, parts: &mut Vec<Part>) -> bool {
        if self.terms.len() < self.segments.len() {
            self.add_terms();
        }
        let known = parts.len();
        let (mut index, mut time) = (self.seek(from), from);
        let term_at = |index: usize, time| {
            let term = self.terms.get(index)?;
            (time < to && term.start <= time && term.holder != thread).then_some(term)
        };
        // Holds and hand-offs alternate, so two sums grow at a time. Each has its first segment.
        while let Some(first) = term_at(index, time) {
            let second = self.terms.get(index + 1).map_or(0, |term| term.key);
            let (opening, start, middle) = (index, time, first.end);
            let (mut sums, mut ends) = ([0; 2], [0; 2]);
            while let Some(term) = term_at(index, time) {
                let end = term.end.min(to);
                if term.key == first.key {
                    (sums[0], ends[0]) = (sums[0] + (end - time), end);
                } else if term.key == second {
                    (sums[1], ends[1]) = (sums[1] + (end - time), end);
                } else {
                    break;
                }
                (index, time) = (index + 1, end);
            }
            for (which, start) in [start, middle].into_iter().enumerate() {
                if sums[which] > 0 {
                    let segment = &self.segments[opening + which];
                    parts.push(Part {
                        start,
                        end: ends[which],
                        ns: sums[which],
                        blame: segment.blame,
                        evidence: segment.evidence,
                        pause: segment.pause,
                    });
                }
            }
        }
        if time < to {
            parts.truncate(known);
        }
        time >= to
    }

    #[cold]
    fn add_terms(&mut self) {
        let fresh = &self.segments[self.terms.len()..];
        self.terms.extend(fresh.iter().map(Term::of));
    }

    pub fn forget_before(&mut self, time: u64) {
        let over = self.segments.partition_point(|segment| segment.end <= time);
        self.segments.drain(..over);
        self.terms.drain(..over.min(self.terms.len()));
        self.cursor = 0;
    }

    /// The first segment that ends after `time`.
    #[inline]
    fn seek(&mut self, time: u64) -> usize {
        let is_over = |segment: &Segment| segment.end <= time;
        let near = &self.segments[self.cursor..self.segments.len().min(self.cursor + 8)];
        self.cursor = match near.iter().position(|segment| !is_over(segment)) {
            Some(steps) if steps > 0 || near[0].start <= time => self.cursor + steps,
            _ => self.segments.partition_point(is_over),
        };
        self.cursor
    }

    /// No thread waits for itself. Where a sample was dealt, any other is as likely to be right.
    #[cold]
    fn other_holder(&self, index: usize, thread: u64) -> Blame {
        let is_other = |segment: &&Segment| {
            segment
                .blame
                .holder()
                .is_some_and(|holder| holder.thread.id != thread)
        };
        let (earlier, later) = self.segments.split_at(index);
        let other = later
            .iter()
            .take(NEIGHBOURS)
            .find(is_other)
            .or_else(|| earlier.iter().rev().take(NEIGHBOURS).find(is_other));
        other.map_or(Blame::Unknown, |segment| segment.blame)
    }
}

/// The beginning of a wait that outlasted too many segments to keep them all.
#[derive(Default)]
pub(super) struct Earlier {
    /// How far it goes.
    pub until: u64,
    pub held: u64,
    pub parts: Vec<Part>,
}

impl Earlier {
    /// Merges the parts with equal blame, or, if that leaves too many, with equal stacks.
    pub fn merge(&mut self) {
        self.merge_by(|part| (part.blame, part.evidence, part.pause));
        if self.parts.len() > MOST_MERGED_PARTS {
            self.merge_by(|part| (part.blame.stack(), part.pause));
        }
    }

    fn merge_by<K: Eq + Hash>(&mut self, key: impl Fn(&Part) -> K) {
        let mut indexes = FxHashMap::default();
        let mut merged: Vec<Part> = Vec::new();
        for part in &self.parts {
            let index = *indexes.entry(key(part)).or_insert(merged.len());
            match merged.get_mut(index) {
                Some(sum) => {
                    sum.end = sum.end.max(part.end);
                    sum.ns += part.ns;
                    if sum.blame != part.blame {
                        sum.evidence = Evidence::Statistical;
                    }
                }
                None => merged.push(*part),
            }
        }
        self.parts = merged;
    }
}
