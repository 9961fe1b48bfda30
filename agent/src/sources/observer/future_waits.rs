//! Looks at platform threads that have waited long for a future: who runs its task, and whether the
//! waiter is itself a worker of a pool that has tasks waiting.

use std::sync::Arc;

use evtrace_format::{Event, EventKind, LockId, Nanos, ThreadId};
use jni_bridge::Jni;
use rustc_hash::FxHashMap;

use super::allowance::Allowance;
use super::{MILLISECOND, phase_of};
use crate::clock;
use crate::context::Context;
use crate::jvm::Inspector;
use crate::jvm::executors::{self, PoolState};
use crate::registry::threads::{Phase, PlatformThread};

const PER_MILLE: u64 = 1;
/// The first look is after this long. Later ones come as the wait doubles, up to `LONGEST_INTERVAL`.
const LONG_WAIT: u64 = 200 * MILLISECOND;
const LONGEST_INTERVAL: u64 = 4000 * MILLISECOND;

/// The pools that one round of looks has read, each once for all its workers.
type Pools = FxHashMap<LockId, Option<PoolState>>;

pub struct FutureWaits {
    inspector: Inspector,
    /// For each thread in a long park: when that began, and when to look next.
    schedule: FxHashMap<ThreadId, (Nanos, Nanos)>,
    allowance: Allowance,
    /// The schedule's size after it was last rid of ended threads.
    swept_size: usize,
}

impl FutureWaits {
    pub fn new(inspector: Inspector) -> Self {
        Self {
            inspector,
            schedule: FxHashMap::default(),
            allowance: Allowance::new(PER_MILLE),
            swept_size: 0,
        }
    }

    pub fn tick(
        &mut self,
        jni: Jni<'_>,
        context: &mut Context<'_>,
        threads: &[Arc<PlatformThread>],
        events: &mut Vec<Event>,
    ) {
        let (recording, now, mut pools) = (context.recording, clock::now(), Pools::default());
        for thread in threads {
            let (phase, since) = phase_of(recording, thread);
            let age = now.0.saturating_sub(since.max(recording.start()).0);
            let is_later = |&(begun, next): &(Nanos, Nanos)| begun == since && now < next;
            if phase != Phase::Parked
                || age < LONG_WAIT
                || self.schedule.get(&thread.id).is_some_and(is_later)
            {
                continue;
            }
            if !self.allowance.is_open(now) {
                break;
            }
            let is_future = self.allowance.spend(false, || {
                look(jni, context, &self.inspector, thread, &mut pools, events)
            });
            let next = is_future.map_or(u64::MAX, |()| now.0 + age.min(LONGEST_INTERVAL));
            self.schedule.insert(thread.id, (since, Nanos(next)));
        }
        if self.schedule.len() > 2 * self.swept_size {
            self.schedule
                .retain(|&id, _| recording.registry.threads.platform(id).is_some());
            self.swept_size = self.schedule.len();
        }
    }

    /// Looks at every parked thread. Returns whether there was time for all.
    pub fn dump(
        &self,
        jni: Jni<'_>,
        context: &mut Context<'_>,
        threads: &[Arc<PlatformThread>],
        deadline: Nanos,
        events: &mut Vec<Event>,
    ) -> bool {
        let (recording, mut pools) = (context.recording, Pools::default());
        let mut parked = threads
            .iter()
            .filter(|thread| phase_of(recording, thread).0 == Phase::Parked);
        parked.all(|thread| {
            look(jni, context, &self.inspector, thread, &mut pools, events);
            clock::now() < deadline
        })
    }
}

/// None unless the thread waits for a future.
fn look(
    jni: Jni<'_>,
    context: &mut Context<'_>,
    inspector: &Inspector,
    thread: &PlatformThread,
    pools: &mut Pools,
    events: &mut Vec<Event>,
) -> Option<()> {
    let (recording, java) = (context.recording, context.recording.vm.java);
    let (phase, time) = (phase_of(recording, thread), clock::now());
    let runner = jni.scope(|jni| {
        let future = inspector
            .inspect(jni, java.park_blocker(jni, thread.thread())?)
            .filter(executors::is_future)?;
        let runner =
            executors::runner_of(&future).and_then(|runner| java.as_thread(jni, runner.object));
        Some(runner.and_then(|runner| context.mention(jni, runner)))
    })?;
    let worker = inspector.within(
        jni,
        thread.thread().object(),
        executors::REFERENCES,
        |worker| {
            let executor = executors::pool_of(&worker)?;
            let pool = recording
                .registry
                .instance_id(executor.object, &executor.lineage()[0])?;
            let state = pools
                .entry(pool)
                .or_insert_with(|| executors::state_of(&executor))
                .as_ref()?;
            Some(EventKind::PoolWorker {
                pool,
                workers: state.workers,
                queued: state.queued,
                own_task: state.awaiting.contains(&thread.id),
            })
        },
    );
    if phase.0 == Phase::Parked && phase_of(recording, thread) == phase {
        let kinds = runner
            .map(|runner| EventKind::TaskRunner { runner })
            .into_iter()
            .chain(worker);
        events.extend(kinds.map(|kind| Event {
            time,
            thread: Some(thread.id),
            kind,
        }));
    }
    Some(())
}
