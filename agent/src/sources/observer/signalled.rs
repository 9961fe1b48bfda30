//! Stands in for the patch to `ConditionObject`, where that cannot be had.
//!
//! A signal moves a parked thread into the lock's queue, and calls no native method to do so. So a
//! thread of ours looks for the threads of conditions in their locks' queues. It records a signal
//! when it finds one, as made by the lock's holder. Such a wait counts from then, and is never
//! longer than the true one.

use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, TryRecvError};
use evtrace_format::{EventKind, LockId, Nanos, ThreadId};
use jni_bridge::Jni;
use rustc_hash::FxHashMap;

use super::allowance::Allowance;
use super::{Roster, phase_of};
use crate::clock::{self, OwnTime};
use crate::context::{Context, Recording, with_context};
use crate::fault::Site;
use crate::registry::locks::Lock;
use crate::registry::threads::{Phase, PlatformThread};
use crate::sources::background::Order;
use crate::sources::hooks::hook_class::CONDITIONS;

const TICK: Duration = Duration::from_millis(10);
/// Most signallers let go at once, and are not worth a stack. A second look tells the others.
const SECOND_LOOK: Duration = Duration::from_millis(1);
const PER_MILLE: u64 = 5;
/// How far into a lock's queue a look goes.
const MOST_QUEUED: usize = 1024;

/// One park of a platform thread.
struct Park {
    thread: Arc<PlatformThread>,
    since: Nanos,
    /// Absent unless it is on a condition.
    lock: Option<Arc<Lock>>,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Idle,
    /// The last look found it in the queue, behind this holder.
    Behind(ThreadId),
    /// It is counted as the lock's waiter, so that the sampler watches the holder.
    Recorded,
}

impl Park {
    fn goes_on(&self, recording: &Recording) -> bool {
        phase_of(recording, &self.thread) == (Phase::Parked, self.since)
    }
}

impl Drop for Park {
    fn drop(&mut self) {
        let counted = self.lock.as_ref().filter(|_| self.stage == Stage::Recorded);
        counted.inspect(|lock| lock.end_wait());
    }
}

struct Watcher<'a> {
    recording: &'a Recording,
    roster: Roster,
    parks: FxHashMap<ThreadId, Park>,
}

/// Its thread, which ends early if the patch is applied after all.
pub fn run(jni: Jni<'_>, recording: &Recording, orders: &Receiver<Order>) {
    let mut watcher = Watcher {
        recording,
        roster: Roster::default(),
        parks: FxHashMap::default(),
    };
    let (mut allowance, mut time) = (Allowance::new(PER_MILLE), OwnTime::new());
    // With its first order the prior waits are known.
    let mut order = orders.recv().map_err(|_| TryRecvError::Disconnected);
    while matches!(order, Ok(Order::Dump(_)) | Err(TryRecvError::Empty)) && !CONDITIONS.is_applied()
    {
        // A dump has nothing to get from here, and must not wait for it.
        drop(order);
        if allowance.is_open(clock::now()) && allowance.spend(false, || watcher.look(jni)) {
            std::thread::sleep(SECOND_LOOK);
            let pauses = recording.vm.jvm.capabilities.walks_at_safepoint;
            allowance.spend(pauses, || watcher.look_again(jni));
        }
        recording.outbox.charge(&mut time);
        std::thread::park_timeout(TICK);
        order = orders.try_recv();
    }
}

impl Watcher<'_> {
    /// Returns whether it found a thread that has been signalled.
    fn look(&mut self, jni: Jni<'_>) -> bool {
        with_context(Site::Sampler, |context| {
            self.meet_parks(jni, context);
            let idle = self
                .parks
                .values()
                .filter(|park| park.stage != Stage::Recorded);
            let locks: FxHashMap<LockId, Arc<Lock>> = idle
                .filter_map(|park| park.lock.as_ref())
                .map(|lock| (lock.id, lock.clone()))
                .collect();
            let found = locks
                .values()
                .filter_map(|lock| jni.scope(|jni| self.search(jni, lock)));
            Some(found.count() > 0)
        }) == Some(true)
    }

    fn meet_parks(&mut self, jni: Jni<'_>, context: &mut Context<'_>) {
        let recording = self.recording;
        self.parks.retain(|_, park| park.goes_on(recording));
        for thread in self.roster.all(recording) {
            if let (Phase::Parked, since) = phase_of(recording, thread) {
                self.parks.entry(thread.id).or_insert_with(|| Park {
                    thread: thread.clone(),
                    since,
                    lock: jni.scope(|jni| lock_of_condition(jni, context, thread)),
                    stage: Stage::Idle,
                });
            }
        }
    }

    /// Marks the idle threads that are in the queue of `lock`. None if there is none, or no holder.
    fn search(&mut self, jni: Jni<'_>, lock: &Lock) -> Option<()> {
        let java = self.recording.vm.java;
        let (queue, object) = (lock.queue?, lock.object.as_ref()?.upgrade(jni)?);
        // SAFETY: it is the lock's object.
        let holder = java.id(jni, unsafe { lock.owner_in(jni, java, object) }?)?;
        jni.expect_references(2 * MOST_QUEUED);
        let mut found = None;
        // SAFETY: the queue is that of the object's class.
        for thread in unsafe { queue.waiters(jni, object) }.take(MOST_QUEUED) {
            if let Some(park) = java.id(jni, thread).and_then(|id| self.parks.get_mut(&id))
                && park.stage != Stage::Recorded
                && park.thread.id != holder
                && park.lock.as_ref().is_some_and(|own| own.id == lock.id)
            {
                park.stage = Stage::Behind(holder);
                found = Some(());
            }
        }
        found
    }

    /// Records the signals of the marked threads that are still behind the same holder.
    fn look_again(&mut self, jni: Jni<'_>) {
        let recording = self.recording;
        let mut stacks = FxHashMap::default();
        for park in self.parks.values_mut() {
            let (Stage::Behind(holder), Some(lock)) = (park.stage, &park.lock) else {
                continue;
            };
            let mut record = |jni: Jni<'_>, context: &mut Context<'_>| {
                let still_held = |context: &mut Context<'_>| {
                    let now = lock
                        .owner(jni, recording.vm.java)
                        .filter(|_| park.goes_on(recording))?;
                    (context.mention(jni, now)? == holder).then_some(now)
                };
                let thread = still_held(context)?;
                let walk = || recording.registry.walk(jni, thread);
                let stack = stacks.entry(holder).or_insert_with(walk).as_ref();
                // Before the check, so that the release which wakes the thread comes later.
                let time = context.now();
                still_held(context)?;
                let kind = EventKind::ConditionSignal {
                    lock: lock.id,
                    target: park.thread.id,
                    stack: stack.map(|stack| stack.id),
                };
                context.record(time, holder, kind);
                lock.begin_wait(&recording.registry.locks);
                Some(Stage::Recorded)
            };
            let stage = with_context(Site::Sampler, |context| {
                jni.scope(|jni| record(jni, context))
            });
            park.stage = stage.unwrap_or(Stage::Idle);
        }
    }
}

fn lock_of_condition(
    jni: Jni<'_>,
    context: &mut Context<'_>,
    thread: &PlatformThread,
) -> Option<Arc<Lock>> {
    let recording = context.recording;
    let blocker = recording.vm.java.park_blocker(jni, thread.thread())?;
    context
        .local
        .locks
        .behind_condition(jni, &recording.registry, blocker)
}
