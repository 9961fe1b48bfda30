//! Samples the holders of locks that have waiters. It sleeps when nobody waits.
//!
//! Every few milliseconds it reads who owns a few such locks, which is a fair sample of the
//! holders. Their stacks come from [`signals`] while they run, and from [`walks`] otherwise.

mod long_holds;
mod look;
mod owner;
mod readers;
pub mod signals;
mod spinners;
mod walks;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Select, TryRecvError};
use evtrace_format::{Event, EventKind, LockKind, Nanos, Owner, SampleSource, StackId, ThreadId};
use jni_bridge::Jni;

use crate::clock::{self, OwnTime};
use crate::context::{Context, Recording, with_context};
use crate::fault::Site;
use crate::jvm::Inspector;
use crate::registry::locks::Lock;
use crate::sources::background::Order;
use crate::sources::release_sites::SiteReader;
use look::Look;
use owner::{Held, Reader};
use signals::{Coverage, Signals};
use walks::Walker;

/// The pace of a recording's first `FIRST_TICKS`, so that a short one has samples enough.
const FIRST_TICK: Duration = Duration::from_millis(1);
const FIRST_TICKS: u64 = 1000;
/// Where all processors are busy each tick displaces a thread, and often the holder.
const TICK: Duration = Duration::from_millis(5);
/// Once every watched lock has been in one hold for `LONG_HOLD`, there is little left to learn.
const SLOW_TICK: Duration = Duration::from_millis(10);
const LONG_HOLD: Duration = Duration::from_millis(200);
/// A lock stays on the list this long after its last waiter, so that a busy one seldom wakes us.
const LINGER: Duration = Duration::from_millis(30);
/// However many locks and threads there are, a tick looks at this many; the others get later turns.
const LOCKS_PER_TICK: usize = 8;
const MOST_WATCHED: usize = 4096;

/// A lock on the sampler's list.
struct Watched {
    lock: Arc<Lock>,
    last_waited: Nanos,
    hold: Hold,
    /// Whether it has ever named an owner, which a custom lock need not do.
    names_owner: bool,
    /// Whether its last read found it free, while a thread that spins for it had no processor.
    awaits_spinner: bool,
}

/// What seems to be one hold: the same owner, and no waiter has got through.
#[derive(Default)]
struct Hold {
    owner: Option<ThreadId>,
    handovers: u32,
    since: Nanos,
    next_walk: Nanos,
    next_description: Nanos,
}

struct Sampler<'a> {
    recording: &'a Recording,
    watched: Vec<Watched>,
    turn: usize,
    ticks: u64,
    /// When the last was, or the sampler woke.
    last_tick: Nanos,
    reader: Reader,
    walker: Walker,
    inspector: Inspector,
    sites: SiteReader,
    signals: Option<Signals>,
}

/// The sampler's thread. Its dump is a sample, with a stack, of each lock that has waiters.
pub fn run(jni: Jni<'_>, recording: &Recording, has_signals: bool, orders: &Receiver<Order>) {
    let signals = has_signals
        .then(|| Signals::new(recording.vm, recording.depth()))
        .flatten();
    let mut sampler = Sampler {
        recording,
        watched: Vec::new(),
        turn: 0,
        ticks: 0,
        last_tick: clock::now(),
        reader: Reader::default(),
        walker: Walker::new(recording),
        sites: SiteReader::default(),
        inspector: Inspector::new(recording.vm.jvmti),
        signals,
    };
    sampler.serve(jni, orders);
}

impl Sampler<'_> {
    fn serve(&mut self, jni: Jni<'_>, orders: &Receiver<Order>) {
        let arrivals = self.recording.registry.locks.watchlist.arrivals();
        let (random, mut time) = (RandomState::new(), OwnTime::new());
        let mut next_tick = Instant::now();
        for round in 0u64.. {
            if self.watched.is_empty() {
                let mut either = Select::new();
                either.recv(arrivals);
                either.recv(orders);
                either.ready();
                self.last_tick = clock::now();
                next_tick = Instant::now() + self.pace() / 2;
            }
            // The order first, so that a dump covers every lock that arrived before it.
            let order = orders.try_recv();
            arrivals
                .try_iter()
                .take(arrivals.len())
                .for_each(|lock| self.admit(lock));
            match order {
                Ok(Order::Dump(reply)) => drop(reply.try_send(self.dump(jni))),
                Ok(Order::Stop) | Err(TryRecvError::Disconnected) => break,
                Err(TryRecvError::Empty) if self.watched.is_empty() => {}
                Err(TryRecvError::Empty) => {
                    // A channel's timed wait spins and yields first, which costs more than a tick.
                    std::thread::sleep(next_tick.saturating_duration_since(Instant::now()));
                    let pace = self.tick(jni);
                    // Jitter keeps the samples from falling into step with the application.
                    next_tick = Instant::now()
                        + pace / 2
                        + pace * (random.hash_one(round) % 1024) as u32 / 1024;
                }
            }
            if round.is_multiple_of(64) || self.watched.is_empty() {
                self.recording.outbox.charge(&mut time);
            }
        }
    }

    fn admit(&mut self, lock: Arc<Lock>) {
        if self.watched.len() < MOST_WATCHED {
            self.watched.push(Watched {
                lock,
                last_waited: clock::now(),
                hold: Hold::default(),
                names_owner: false,
                awaits_spinner: false,
            });
        } else {
            lock.is_watched.store(false, SeqCst);
        }
    }

    /// Returns the time until the next tick.
    fn tick(&mut self, jni: Jni<'_>) -> Duration {
        let now = clock::now();
        // A longer gap is a pause of the whole process, in which nobody spins.
        let interval = (now.0 - self.last_tick.0).min(LINGER.as_nanos() as u64);
        (self.ticks, self.last_tick) = (self.ticks + 1, now);
        if self.ticks == FIRST_TICKS && self.signals.is_some() {
            self.walker.budget.tighten();
        }
        self.watched.retain_mut(|watched| watched.stays(now));
        with_context(Site::Sampler, |context| {
            let count = self.watched.len();
            let turns = (0..count).map(|step| (self.turn + step) % count);
            let chosen: Vec<_> = turns
                .filter(|&index| self.watched[index].last_waited == now)
                .take(LOCKS_PER_TICK)
                .collect();
            self.turn = chosen.last().map_or(0, |last| last + 1);
            for index in chosen {
                jni.scope(|jni| self.sample(jni, context, index));
            }
            spinners::sample(context, &self.watched, self.ticks, Nanos(interval));
            if let Some(signals) = &mut self.signals {
                signals.collect(jni, context, self.watched.is_empty());
            }
            Some(())
        });
        let is_long = |watched: &Watched| watched.last_waited == now && watched.hold.is_long(now);
        if self.watched.iter().all(is_long) {
            SLOW_TICK
        } else {
            self.pace()
        }
    }

    fn pace(&self) -> Duration {
        if self.ticks < FIRST_TICKS {
            FIRST_TICK
        } else {
            TICK
        }
    }

    fn sample(&mut self, jni: Jni<'_>, context: &mut Context<'_>, index: usize) -> Option<()> {
        let watched = &mut self.watched[index];
        self.walker.budget.begin_sample();
        let look = watched.look(context);
        let time = look.time;
        owner::is_wanted(self.recording, watched, time, &self.walker.budget).then_some(())?;
        let held = self
            .reader
            .read(jni, context, watched, &look, &mut self.walker.budget);
        watched.note(held.as_ref().and_then(Held::id), time);
        let held = held?;
        // Most likely we took that processor ourselves, and the spinner would have the monitor by
        // now. So only a second such read in a row counts.
        let awaited_spinner = watched.awaits_spinner;
        watched.awaits_spinner = matches!(held, Held::Free)
            && watched.is_monitor()
            && spinners::is_one_displaced(self.recording, &watched.lock, self.ticks);
        (awaited_spinner || !watched.awaits_spinner).then_some(())?;
        if long_holds::is_due(watched, &held, time, &self.walker.budget) {
            let mut events = Vec::new();
            self.describe_hold(jni, context, index, SampleSource::Walk, &mut events);
            events
                .into_iter()
                .for_each(|event| context.record_event(event));
            return Some(());
        }
        (!matches!(held, Held::Ended(_))).then_some(())?;
        let owner = self.reader.describe(self.recording, &held);
        context.record_event(holder_sample(
            time,
            &watched.lock,
            owner,
            None,
            SampleSource::Read,
        ));

        let coverage = match (&mut self.signals, &held, owner) {
            (Some(signals), Held::Platform(thread), Owner::Running(_)) => {
                signals.aim(thread, &watched.lock)
            }
            _ => Coverage::None,
        };
        if self.walker.is_due(watched, coverage, time) {
            let stack = self
                .walker
                .walk(jni, context, &mut self.reader, watched, &held, &look)?;
            let time = context.now();
            context.record_event(holder_sample(
                time,
                &watched.lock,
                owner,
                Some(stack.id),
                SampleSource::Walk,
            ));
        }
        Some(())
    }

    fn dump(&mut self, jni: Jni<'_>) -> Vec<Event> {
        let mut events = Vec::new();
        with_context(Site::Sampler, |context| {
            for index in 0..self.watched.len() {
                if self.watched[index].lock.has_waiters() {
                    self.walker.budget.grant_sample();
                    jni.scope(|jni| {
                        self.describe_hold(jni, context, index, SampleSource::Dump, &mut events)
                    });
                }
            }
            Some(())
        });
        events
    }
}

fn holder_sample(
    time: Nanos,
    lock: &Lock,
    owner: Owner,
    stack: Option<StackId>,
    source: SampleSource,
) -> Event {
    let kind = EventKind::HolderSample {
        lock: lock.id,
        owner,
        stack,
        source,
        uncertain_frames: 0,
        finer_stack: None,
    };
    Event {
        time,
        thread: None,
        kind,
    }
}

impl Hold {
    /// One that has not been noted yet, as in a dump, may be long.
    fn is_long(&self, now: Nanos) -> bool {
        self.since.0 + (LONG_HOLD.as_nanos() as u64) < now.0
    }
}

impl Watched {
    /// Whether the lock stays on the list.
    fn stays(&mut self, now: Nanos) -> bool {
        if self.lock.has_waiters() {
            self.last_waited = now;
        } else if now.0 - self.last_waited.0 > LINGER.as_nanos() as u64 {
            self.lock.is_watched.store(false, SeqCst);
            // A waiter that came just now may have seen the lock as still watched.
            return self.lock.has_waiters() && !self.lock.is_watched.swap(true, SeqCst);
        }
        true
    }

    fn note(&mut self, owner: Option<ThreadId>, now: Nanos) {
        let handovers = self.lock.handovers.load(Relaxed);
        let is_other = owner.is_some() && owner != self.hold.owner;
        if is_other || handovers != self.hold.handovers || self.hold.since == Nanos(0) {
            self.hold = Hold {
                owner,
                handovers,
                since: now,
                next_walk: now,
                next_description: now,
            };
        }
        self.names_owner |= owner.is_some();
    }

    fn look(&self, context: &mut Context<'_>) -> Look {
        Look::begin(&self.lock.handovers, || context.now())
    }

    fn is_as_at(&self, look: &Look) -> bool {
        look.is_placed(&self.lock.handovers, clock::now())
    }

    fn is_monitor(&self) -> bool {
        matches!(self.lock.kind, LockKind::Monitor | LockKind::ClassMonitor)
    }
}
