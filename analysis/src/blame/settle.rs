//! Runs a batch: explains each lock's time as far as it can, and hands over the waits within it.

use super::Output;
use super::coarsen::coarsen;
use super::history::{History, Segments};
use super::judge::judge;
use super::ledger::{Ledger, Ledgers, Pending, Stage, Ticket};
use super::stretch::Batch;
use crate::filter::Window;
use crate::tables::{Lock, Tables};
use crate::timeline::Disturbances;
use crate::wait::{Blame, Evidence, Outcome, Part};

/// The latest marks stay unsettled, since a thread that just woke may yet block again.
const GRACE_NS: u64 = 20_000_000;
/// A thread that has been quiet this long after its wake-up did get the lock.
const WAKE_IS_FINAL_NS: u64 = 500_000_000;
/// A hold is judged without its release once it has lasted this long, or has this many marks.
const LONGEST_STRETCH_NS: u64 = 60_000_000_000;
const MOST_MARKS: usize = 200_000;
/// Unfinished waits keep this many segments alive at most.
const MOST_SEGMENTS: usize = 16_384;
/// Waking takes about this long anyway, so a notified thread was kept waiting only if the lock
/// stayed held for longer.
const SHORTEST_REENTRY_NS: u64 = 50_000;
/// No wake-up takes this long, so such a re-entry counts even if nothing shows who held the lock.
const LONG_REENTRY_NS: u64 = 100_000_000;
/// What was learned of a lock is dropped when it has been quiet this long.
const MEMORY_NS: u64 = 30_000_000_000;

/// Buffers that all locks use in turn.
#[derive(Default)]
pub(super) struct Scratch {
    batch: Batch,
    parts: Vec<Part>,
}

impl Ledgers {
    /// Settles every ledger. `moved` learns the new ticket of each thread that has one, or that its
    /// wait is gone. If `is_final`, all waits must be closed.
    pub fn settle(
        &mut self,
        now: u64,
        is_final: bool,
        disturbances: &Disturbances,
        tables: &mut Tables,
        output: &mut dyn Output,
        moved: &mut dyn FnMut(u64, Option<Ticket>),
    ) {
        let Self {
            by_lock,
            active,
            sites,
            scratch,
        } = self;
        let horizon = if is_final {
            now
        } else {
            now.saturating_sub(GRACE_NS)
        };
        active.retain(|&lock| {
            let Some(ledger) = &mut by_lock[lock.index()] else {
                return false;
            };
            ledger.take_batch(horizon, &mut scratch.batch);
            if !scratch.batch.stretches.is_empty() {
                let known = ledger.history.segments.len();
                let mut segments = Segments::new(&mut ledger.history, disturbances);
                judge(
                    lock,
                    &scratch.batch,
                    &mut ledger.memory,
                    sites,
                    tables,
                    disturbances,
                    &mut segments,
                );
                coarsen(&mut ledger.history.segments, known);
            }
            ledger.hand_over(lock, now, &mut scratch.parts, tables, output, moved);
            ledger.trim(output.window());
            let keep = !ledger.waits.is_empty()
                || (ledger.memory.is_worth_keeping() && now - ledger.opening.time < MEMORY_NS);
            if !keep {
                by_lock[lock.index()] = None;
            }
            keep
        });
    }

    /// No time before this is still to be judged.
    pub fn settled_until(&self, now: u64) -> u64 {
        let ledgers = self
            .active
            .iter()
            .filter_map(|lock| self.by_lock[lock.index()].as_deref());
        ledgers
            .filter_map(Ledger::unsettled_since)
            .fold(now, u64::min)
    }

    /// A measure of the work that the next batch starts with.
    pub fn backlog(&self) -> usize {
        let ledgers = self
            .active
            .iter()
            .filter_map(|lock| self.by_lock[lock.index()].as_deref());
        ledgers.map(|ledger| ledger.waits.len()).sum()
    }
}

impl Ledger {
    fn unsettled_since(&self) -> Option<u64> {
        match self.opening.waiters {
            0 => self.marks.first().map(|&(time, _)| time),
            _ => Some(self.opening.time),
        }
    }

    fn take_batch(&mut self, horizon: u64, batch: &mut Batch) {
        let ripe = self.marks.partition_point(|&(time, _)| time <= horizon);
        let mut used = batch.fill(&self.marks[..ripe], &mut self.opening, None);
        let overdue = self
            .unsettled_since()
            .is_some_and(|since| horizon.saturating_sub(since) > LONGEST_STRETCH_NS);
        if used == 0 && (overdue || ripe > MOST_MARKS) {
            used = batch.fill(&self.marks[..ripe], &mut self.opening, Some(horizon));
        }
        self.marks.drain(..used);
        self.settled_marks += used as u64;
    }

    /// Emits the waits that are over and explained.
    fn hand_over(
        &mut self,
        lock: Lock,
        now: u64,
        parts: &mut Vec<Part>,
        tables: &mut Tables,
        output: &mut dyn Output,
        moved: &mut dyn FnMut(u64, Option<Ticket>),
    ) {
        let explained_until = self.unsettled_since().unwrap_or(u64::MAX);
        let (mut kept, sums) = (0, output.takes_sums());
        self.waits.retain_mut(|pending| {
            let wait = &pending.wait;
            let is_over = match pending.stage {
                Stage::Blocked => false,
                Stage::Woken(_) => now - wait.end >= WAKE_IS_FINAL_NS,
                Stage::Closed => true,
            };
            let keep = !is_over || wait.end > explained_until;
            if pending.stage != Stage::Closed {
                moved(
                    wait.waiter.thread.id,
                    keep.then_some(Ticket { lock, index: kept }),
                );
            }
            if keep {
                kept += 1;
            } else if !pending.void
                && pending.explain(&mut self.history, output.window(), sums, parts)
            {
                output.emit(&pending.wait, parts, tables);
            }
            keep
        });
    }

    /// Drops the segments that no wait needs, and those that only a starved one does.
    fn trim(&mut self, window: &Window) {
        let needed_from = self.waits.iter().map(Pending::unexplained_from).min();
        self.history.forget_before(needed_from.unwrap_or(u64::MAX));
        if let Some(last) = self
            .history
            .segments
            .get(MOST_SEGMENTS..)
            .and_then(<[_]>::last)
        {
            let until = last.end;
            self.waits
                .iter_mut()
                .for_each(|pending| pending.absorb(&mut self.history, until, window));
            self.history.forget_before(until);
        }
        if self.waits.is_empty() {
            self.waits = Vec::new();
            self.history = History::default();
            self.marks.shrink_to_fit();
        }
    }
}

impl Pending {
    fn unexplained_from(&self) -> u64 {
        self.earlier
            .as_ref()
            .map_or(self.wait.start, |earlier| earlier.until)
    }

    /// Replaces `parts` by this wait's. Returns whether it was contention at all.
    #[inline]
    fn explain(
        &mut self,
        history: &mut History,
        window: &Window,
        sums: bool,
        parts: &mut Vec<Part>,
    ) -> bool {
        let (wait, from) = (&self.wait, self.unexplained_from());
        parts.clear();
        let mut held = 0;
        if let Some(earlier) = &self.earlier {
            parts.extend_from_slice(&earlier.parts);
            held = earlier.held;
        }
        let thread = wait.waiter.thread.id;
        // A re-entry is judged by its longest part, which must not be a sum.
        let is_plain =
            sums && !wait.waiter.reentry && window.clip(from, wait.end) == Some((from, wait.end));
        if !(is_plain && history.sum(thread, from, wait.end, parts)) {
            held += history.cut(thread, from, wait.end, window, parts);
        }
        if wait.start == wait.end && window.contains(wait.start) {
            let (start, end) = (wait.start, wait.end);
            parts.push(Part {
                start,
                end,
                ns: 0,
                blame: Blame::Unknown,
                evidence: Evidence::None,
                pause: None,
            });
        }
        let unexplained = || {
            wait.outcome != Outcome::Lost
                && parts
                    .iter()
                    .any(|part| part.blame != Blame::HandOff && part.ns >= LONG_REENTRY_NS)
        };
        !wait.waiter.reentry || held >= SHORTEST_REENTRY_NS || unexplained()
    }

    /// Takes its own copy of what it needs of the history up to `until`.
    fn absorb(&mut self, history: &mut History, until: u64, window: &Window) {
        let from = self.unexplained_from();
        let until = if self.stage == Stage::Blocked {
            until
        } else {
            until.min(self.wait.end)
        };
        if from < until {
            let earlier = self.earlier.get_or_insert_default();
            earlier.held += history.cut(
                self.wait.waiter.thread.id,
                from,
                until,
                window,
                &mut earlier.parts,
            );
            earlier.until = until;
            earlier.merge();
        }
    }
}
