//! Runs a batch: finds each lock's holds as far as it can, and hands over the waits within them.

use rustc_hash::FxHashMap;

use super::Output;
use super::timeline::Timeline;
use crate::disturbances::Disturbances;
use crate::holds::{Calibration, Hold, LockHolds, Scratch, Sources};
use crate::tables::{Lock, Thread};
use crate::wait::{Blame, Outcome, Part};
use crate::waits::{Finished, Spells, Tracker, cover};

/// The latest marks stay unsettled, since a thread that just woke may yet block again.
const GRACE_NS: u64 = 20_000_000;
/// Waking takes about this long anyway, so a notified thread was kept waiting only if the lock
/// stayed held for longer.
const SHORTEST_REENTRY_NS: u64 = 50_000;
/// No wake-up takes this long, so such a re-entry counts even if nothing shows who held the lock.
const LONG_REENTRY_NS: u64 = 100_000_000;
/// What samples have taught about a lock is dropped when it has been quiet this long.
const MEMORY_NS: u64 = 30_000_000_000;

/// The holds of one recording's locks, as far as waits still need them.
#[derive(Default)]
pub(crate) struct Settler {
    locks: FxHashMap<Lock, (LockHolds, Timeline)>,
    calibration: Calibration,
    scratch: Scratch,
    parts: Vec<Part>,
}

impl Settler {
    /// Hands `output` the waits that can be explained by now, and returns the time before which
    /// all is settled. If `is_final`, all waits must have ended.
    pub fn settle(
        &mut self,
        tracker: &mut Tracker,
        is_final: bool,
        disturbances: &Disturbances,
        output: &mut dyn Output,
    ) -> u64 {
        let now = tracker.now;
        let horizon = now.saturating_sub(if is_final { 0 } else { GRACE_NS });
        let mut settled_until = now;
        for lock in tracker.logs.locks() {
            let (holds, timeline) = self.locks.entry(lock).or_default();
            let mut sources = Sources {
                frames: &tracker.logs.frames,
                calibration: &mut self.calibration,
                disturbances,
                tables: &mut tracker.tables,
            };
            let marks = tracker.logs.marks(lock);
            let mut push = |hold: Hold| match hold.blame.holder() {
                Some(holder) if hold.running && disturbances.has_slowdown() => {
                    cut_at_rests(hold, holder.thread, &tracker.spells, |piece| {
                        timeline.push(piece, disturbances)
                    })
                }
                _ => timeline.push(hold, disturbances),
            };
            let used = holds.extend(
                lock,
                marks,
                horizon,
                &mut sources,
                &mut self.scratch,
                &mut push,
            );
            let explained_until = holds.unsettled_since(&marks[used..]).unwrap_or(u64::MAX);
            settled_until = settled_until.min(explained_until);

            let (parts, sums) = (&mut self.parts, output.takes_sums());
            tracker.hand_over(lock, used, explained_until, |wait, tables| {
                // A re-entry is judged by its longest part, which must not be a sum.
                timeline.overlap(wait, output.window(), sums && !wait.waiter.reentry, parts);
                if !wait.waiter.reentry || was_kept_waiting(wait, timeline, parts) {
                    output.emit(wait, parts, tables);
                }
            });
            let waits = tracker.logs.waits(lock);
            match waits.clone().map(|wait| wait.start).min() {
                Some(oldest) => timeline.forget_before(oldest),
                None => *timeline = Timeline::default(),
            }
            if timeline.is_long() {
                let ends = waits.flat_map(|wait| [wait.start, wait.end]);
                timeline.compact(ends.chain(output.window().ends()).collect());
            }
        }
        tracker.forget_finished();
        self.locks.retain(|&lock, (holds, _)| {
            tracker.logs.waits(lock).next().is_some()
                || holds
                    .sampled_until()
                    .is_some_and(|time| now - time < MEMORY_NS)
        });
        settled_until
    }
}

/// A holder that sleeps or waits loses nothing to a slow machine, even if no read found it so.
fn cut_at_rests(hold: Hold, holder: Thread, spells: &Spells, mut each: impl FnMut(Hold)) {
    let span = (hold.start, hold.end);
    cover(spells.rests(holder.id, span), span, |start, end, rest| {
        each(Hold {
            start,
            end,
            running: rest.is_none(),
            ..hold
        })
    });
}

/// Whether taking a lock back after `notify` or `signal` was contention at all.
fn was_kept_waiting(wait: &Finished, timeline: &Timeline, parts: &[Part]) -> bool {
    let is_long = |part: &Part| part.blame != Blame::HandOff && part.ns >= LONG_REENTRY_NS;
    timeline.held_ns(wait.start, wait.end) >= SHORTEST_REENTRY_NS
        || (wait.outcome != Outcome::Lost && parts.iter().any(is_long))
}
