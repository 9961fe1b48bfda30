//! Settles the waits for things other than locks: pools, results, queues and carriers.
//!
//! A channel's role and a pool's holds show only after a while, so these wait longer than locks do.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Output;
use super::timeline::Timeline;
use crate::disturbances::Disturbances;
use crate::holds::{
    Partner, Pool, Role, carrier_holds, classify, library_threads, user_frame, wakers,
};
use crate::tables::{Lock, Tables, Thread};
use crate::wait::{OpenWait, Outcome, WaitKind, Waiter};
use crate::waits::{Attempt, Finished, Key, Tracker};

/// Channels are settled when this many attempts and spells have collected, some 20 MB, or this much
/// time has passed.
const MOST_RECORDS: usize = 100_000;
const LONGEST_ROUND_NS: u64 = 60_000_000_000;
/// A round leaves its latest waits to the next, which may show the holds that they overlap, and keeps
/// as much before them. It is a quarter of the round at most.
const CONTEXT_NS: u64 = 10_000_000_000;
/// A queue keeps this many of the threads that woke its producers, the latest.
const MOST_CONSUMERS: usize = 256;
/// A wait with a shorter timeout polls, and may have got what it wanted although nobody woke it.
const LONGEST_POLL_NS: u64 = 50_000_000;

/// When the waits of channels are wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Urgency {
    /// When enough have collected.
    Later,
    /// Now, up to this time.
    Until(u64),
}

impl Urgency {
    /// The recording has ended, and so have all waits.
    pub const FINAL: Self = Self::Until(u64::MAX);
}

#[derive(Default)]
pub(crate) struct Stalls {
    known: FxHashMap<Key, Known>,
    /// The waits that ended before this have been handed over.
    settled_until: u64,
    /// No wait that is still to come began before this.
    needed_from: u64,
    /// When the last round was, and how many records there were after it.
    last_round: Option<(u64, usize)>,
    carriers: Timeline,
}

/// What is known of a channel that has been contention.
struct Known {
    role: Role,
    /// What its waits are shown to be for.
    lock: Lock,
    pool: Pool,
    consumers: Vec<Partner>,
    /// When a thread last got through, and how long any had to wait that did.
    progress: (u64, u64),
    /// When the first wait began that came after that.
    blocked_since: Option<u64>,
}

/// The threads that wait at one channel now.
pub(crate) struct Queue {
    pub waits: Vec<OpenWait>,
    /// Since when threads have waited there without any getting through.
    pub since: u64,
    /// The longest wait that did end well.
    pub longest_ns: u64,
}

impl Stalls {
    /// Hands `output` the waits that are due, and returns the time before which all is settled.
    pub fn settle(
        &mut self,
        tracker: &mut Tracker,
        urgency: Urgency,
        disturbances: &Disturbances,
        output: &mut dyn Output,
    ) -> u64 {
        let (now, records) = (tracker.now, tracker.channels.count + tracker.spells.count());
        let (began, kept) = *self.last_round.get_or_insert((tracker.start, 0));
        let context = CONTEXT_NS.min((now - began) / 4);
        let horizon = match urgency {
            Urgency::Until(time) => time,
            Urgency::Later
                if records - kept.min(records) > MOST_RECORDS || now - began > LONGEST_ROUND_NS =>
            {
                now - context
            }
            Urgency::Later => return self.needed_from,
        };
        let (mut open, mut oldest) = (tracker.attempting(), horizon);
        let mut keys: Vec<Key> = tracker.channels.by_key.keys().copied().collect();
        keys.sort_by_cached_key(|key| {
            tracker.channels.by_key[key]
                .attempts
                .first()
                .map(|each| each.since)
        });
        keys.extend(
            open.keys()
                .filter(|key| !tracker.channels.by_key.contains_key(key)),
        );
        for key in keys {
            let attempts = tracker.attempts_at(key, &open.remove(&key).unwrap_or_default());
            let is_due =
                |attempt: &Attempt| (self.settled_until..horizon).contains(&attempt.wait.end);
            let due: Vec<bool> = attempts.iter().map(is_due).collect();
            let counted = self.learn(key, &attempts, tracker);
            let mut waits = Vec::new();
            for (index, attempt) in attempts.iter().enumerate() {
                let counts = counted.as_ref().is_some_and(|counted| counted[index]);
                match (counts, due[index]) {
                    (true, true) if !attempt.retried => waits.push(attempt),
                    (true, false) if attempt.wait.end >= horizon => {
                        oldest = oldest.min(attempt.since)
                    }
                    (false, true) => tracker.add_idle(attempt.wait, attempt.waking),
                    _ => {}
                }
            }
            if let Some(known) = self.known.get_mut(&key).filter(|_| !waits.is_empty()) {
                known.explain(&attempts, waits, tracker, disturbances, output);
            }
        }
        self.settled_until = self.settled_until.max(horizon);
        // What a starved or stuck wait needs is kept as long as there is room.
        let is_full = records > 4 * MOST_RECORDS;
        self.needed_from = if is_full { horizon } else { oldest };
        let context = if records > MOST_RECORDS {
            context
        } else {
            CONTEXT_NS
        };
        tracker.forget_stalls_before(self.needed_from.saturating_sub(context));
        self.known.retain(|key, known| {
            known.role == Role::Resource
                || tracker.channels.by_key.contains_key(key)
                || known.blocked_since.is_some()
        });
        self.last_round = Some((now, tracker.channels.count + tracker.spells.count()));
        self.needed_from
    }

    /// The channels at which threads are held up now.
    pub fn queues(&mut self, tracker: &mut Tracker) -> Vec<Queue> {
        let mut queues = Vec::new();
        for (key, open) in tracker.attempting() {
            let count = open.len();
            let attempts = tracker.attempts_at(key, &open);
            let Some((counted, known)) = self
                .learn(key, &attempts, tracker)
                .zip(self.known.get(&key))
            else {
                continue;
            };
            let open = attempts.iter().zip(counted).skip(attempts.len() - count);
            let wait = |(attempt, _): (&Attempt, bool)| OpenWait {
                waiter: known.waiter(attempt, &tracker.tables),
                since: attempt.since,
                timed: attempt.timed,
                holder: None,
            };
            let waits: Vec<OpenWait> = open.filter(|&(_, counts)| counts).map(wait).collect();
            if let Some(since) = known.blocked_since.filter(|_| !waits.is_empty()) {
                let longest_ns = known.progress.1;
                queues.push(Queue {
                    waits,
                    since,
                    longest_ns,
                });
            }
        }
        queues.sort_by_key(|queue| queue.since);
        queues
    }

    /// Hands over the waits for carriers, and returns the time before which they are settled.
    pub fn settle_carriers(
        &mut self,
        tracker: &mut Tracker,
        is_final: bool,
        disturbances: &Disturbances,
        output: &mut dyn Output,
    ) -> u64 {
        let open = if is_final {
            tracker.carriers.finish(tracker.now)
        } else {
            Vec::new()
        };
        for shortage in tracker.carriers.shortages.drain(..) {
            let holds = carrier_holds(&shortage, &tracker.tables);
            (self.carriers).share(
                holds,
                &[(shortage.start, shortage.end)],
                output.window(),
                disturbances,
            );
        }
        let ended = std::mem::take(&mut tracker.carriers.ended)
            .into_iter()
            .map(|waits| (waits, Outcome::Acquired));
        let (mut shared, mut parts) = (Vec::new(), Vec::new());
        for ((start, end, count), outcome) in
            ended.chain(open.into_iter().map(|waits| (waits, Outcome::Open)))
        {
            let wait = Finished {
                waiter: tracker.carrier_waiter(),
                start,
                end,
                outcome,
                woken_by: None,
            };
            self.carriers
                .overlap(&wait, output.window(), output.takes_sums(), &mut shared);
            for _ in 0..count {
                parts.clone_from(&shared);
                output.emit(&wait, &mut parts, &mut tracker.tables);
            }
        }
        let since = tracker
            .carriers
            .waiting_since()
            .unwrap_or(tracker.carriers.latest.time);
        self.carriers.forget_before(since);
        if tracker.carriers.latest.queued > 0 {
            since
        } else {
            tracker.now
        }
    }

    /// Classifies a channel, and returns which of its attempts are contention.
    fn learn(
        &mut self,
        key: Key,
        attempts: &[Attempt],
        tracker: &mut Tracker,
    ) -> Option<Vec<bool>> {
        let was = self.known.get(&key).map(|known| known.role);
        let (role, counted) = classify(attempts, was, &tracker.logs.frames, &tracker.tables)?;
        let first = attempts.first()?;
        if was != Some(role) {
            let lock = match role.kind(first.wait.waiter.kind) {
                WaitKind::Semaphore => first.wait.waiter.lock,
                _ => tracker.tables.add_stall(first.full, role.noun()),
            };
            let (pool, consumers) = Default::default();
            self.known.insert(
                key,
                Known {
                    role,
                    lock,
                    pool,
                    consumers,
                    progress: (0, 0),
                    blocked_since: None,
                },
            );
        }
        self.known.get_mut(&key)?.note_progress(attempts);
        Some(counted)
    }
}

impl Known {
    fn waiter(&self, attempt: &Attempt, tables: &Tables) -> Waiter {
        let waiter = attempt.wait.waiter;
        Waiter {
            kind: self.role.kind(waiter.kind),
            lock: self.lock,
            stack: Some(user_frame(attempt.full, tables)),
            ..waiter
        }
    }

    fn note_progress(&mut self, attempts: &[Attempt]) {
        for Attempt { wait, since, .. } in attempts.iter().filter(|each| !each.retried) {
            let is_poll =
                wait.outcome == Outcome::GaveUp && wait.end - wait.start < LONGEST_POLL_NS;
            if wait.outcome == Outcome::Acquired || is_poll {
                self.progress = (
                    self.progress.0.max(wait.end),
                    self.progress.1.max(wait.end - since),
                );
            }
        }
        let moved = self.progress.0;
        let later = attempts
            .iter()
            .filter(|each| each.wait.end > moved || each.wait.outcome == Outcome::Open);
        let earlier = self.blocked_since.filter(|&since| since >= moved);
        self.blocked_since = later.map(|each| each.since.max(moved)).chain(earlier).min();
    }

    /// Hands over the `due` among the channel's `attempts`.
    fn explain(
        &mut self,
        attempts: &[Attempt],
        due: Vec<&Attempt>,
        tracker: &mut Tracker,
        disturbances: &Disturbances,
        output: &mut dyn Output,
    ) {
        // The waiters of a pool or a queue all have the same holds, and those of results their waker's.
        let mut groups: FxHashMap<Option<Thread>, Vec<&Attempt>> = FxHashMap::default();
        for attempt in due {
            let waker = attempt.hung_on.or(attempt
                .waking
                .filter(|each| each.stack.is_some())
                .map(|each| each.by));
            groups
                .entry(waker.filter(|_| self.role == Role::Result))
                .or_default()
                .push(attempt);
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|(waker, _)| *waker);
        let mut parts = Vec::new();
        for (waker, waits) in groups {
            let ranges: Vec<(u64, u64)> = waits
                .iter()
                .map(|each| (each.since, each.wait.end))
                .collect();
            let span = ranges
                .iter()
                .fold((u64::MAX, 0), |(from, to), &(start, end)| {
                    (from.min(start), to.max(end))
                });
            let mut holds = Vec::new();
            match self.role {
                Role::Resource => holds = self.pool.holds(attempts, tracker),
                Role::Backpressure => {
                    let queued = attempts.iter().map(|each| each.full).collect();
                    for consumer in self.consumers(attempts, tracker) {
                        consumer.add_holds(span, &queued, tracker, &mut holds);
                    }
                }
                Role::Result => {
                    let anchor = waits.iter().find_map(|each| each.waking?.stack);
                    // A result that never came is probably being computed by whoever computed the last.
                    let last = wakers(attempts).last().map(|last| Partner {
                        inferred: true,
                        ..last
                    });
                    let partner = waker.map(|thread| Partner {
                        thread,
                        anchor,
                        inferred: false,
                    });
                    let is_only =
                        |last: &Partner| wakers(attempts).all(|each| each.thread == last.thread);
                    if let Some(partner) = partner.or(last.filter(is_only)) {
                        partner.add_holds(span, &FxHashSet::default(), tracker, &mut holds);
                    }
                }
            }
            let mut timeline = Timeline::default();
            timeline.share(holds, &ranges, output.window(), disturbances);
            for attempt in waits {
                let wait = Finished {
                    waiter: self.waiter(attempt, &tracker.tables),
                    start: attempt.since,
                    ..attempt.wait
                };
                timeline.overlap(&wait, output.window(), output.takes_sums(), &mut parts);
                output.emit(&wait, &mut parts, &mut tracker.tables);
            }
        }
    }

    fn consumers(&mut self, attempts: &[Attempt], tracker: &Tracker) -> Vec<Partner> {
        let mut seen = FxHashSet::default();
        self.consumers.extend(wakers(attempts));
        self.consumers.reverse();
        self.consumers.retain(|each| {
            seen.len() < MOST_CONSUMERS
                && tracker.is_alive(each.thread)
                && seen.insert(each.thread.id)
        });
        self.consumers.reverse();
        match self.consumers.is_empty() {
            true => library_threads(attempts, tracker),
            false => self.consumers.clone(),
        }
    }
}
