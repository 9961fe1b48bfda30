//! Takes the stacks of threads that are in no recorded wait or sleep.
//!
//! Time allows few walks, so they go to the threads that have gone unexplained for longest. A thread
//! that has used no processor time is where it was, and needs none.

use std::cmp::Reverse;
use std::sync::Arc;

use evtrace_format::{Event, EventKind, Nanos, ThreadId};
use evtrace_hotspot::{Activity as VmActivity, ThreadFacts};
use jni_bridge::Jni;
use rustc_hash::FxHashMap;

use super::allowance::Allowance;
use super::{MILLISECOND, REPEAT_INTERVAL, phase_of};
use crate::clock;
use crate::context::Recording;
use crate::jvm::JavaThread;
use crate::registry::catalog::Stack;
use crate::registry::threads::{Activity, Phase, PlatformThread, Seat};

const PER_MILLE: u64 = 3;
const WALKS_PER_TICK: usize = 16;
/// The least time between two safepoints of ours.
const PAUSE_INTERVAL: u64 = 50 * MILLISECOND;
/// A thread that waits more often than this is described well enough by its waits.
const SHORTEST_STRETCH: u64 = 3 * MILLISECOND;
/// For this long after a hand-off, a thread's time counts `HANDOFF_WEIGHT` times.
const HANDOFF_MEMORY: u64 = 10_000 * MILLISECOND;
const HANDOFF_WEIGHT: u64 = 32;
/// The longest time between looks at a thread that stays where it is: a fraction of a slow call,
/// or more where the reads of so many threads' clocks would add up.
const LONGEST_INTERVAL: u64 = 80 * MILLISECOND;
const INTERVAL_PER_THREAD: u64 = MILLISECOND / 2;
/// The same for a thread without a clock, where each look is a walk.
const LONGEST_BLIND_INTERVAL: u64 = 1000 * MILLISECOND;

/// A thread's last sample.
struct Seen {
    time: Nanos,
    /// None if the thread runs no Java code.
    stack: Option<Arc<Stack>>,
    running: bool,
    /// Its processor time just before.
    used: Option<u64>,
    same_since: Nanos,
    next_look: Nanos,
}

/// A thread that is to be walked.
struct Due<'t> {
    id: ThreadId,
    /// None for a virtual thread.
    platform: Option<&'t PlatformThread>,
    activity: &'t Activity,
    /// When it came out of its last wait.
    since: Nanos,
    urgency: u64,
}

pub struct ThreadSampler<'a> {
    recording: &'a Recording,
    seen: FxHashMap<ThreadId, Seen>,
    pub allowance: Allowance,
    next_pause: Nanos,
    next_sweep: Nanos,
}

/// Whether the kernel has the thread on a processor, or in line for one.
fn is_runnable(os_id: i32) -> Option<bool> {
    let stat = std::fs::read(format!("/proc/self/task/{os_id}/stat")).ok()?;
    let name_end = stat.iter().rposition(|&byte| byte == b')')?;
    Some(*stat.get(name_end + 2)? == b'R')
}

impl Seen {
    fn event(&self, thread: ThreadId) -> Option<Event> {
        Some(Event {
            time: self.time,
            thread: Some(thread),
            kind: EventKind::ThreadSample {
                stack: Some(self.stack.as_ref()?.id),
                running: self.running,
            },
        })
    }

    fn back_off(&mut self, now: Nanos, threads: usize) {
        let longest = match self.used {
            Some(_) => LONGEST_INTERVAL.max(threads as u64 * INTERVAL_PER_THREAD),
            None => LONGEST_BLIND_INTERVAL,
        };
        self.next_look = Nanos(now.0 + (now.0.saturating_sub(self.same_since.0) / 4).min(longest));
    }
}

impl<'a> ThreadSampler<'a> {
    pub fn new(recording: &'a Recording) -> Self {
        Self {
            recording,
            seen: FxHashMap::default(),
            allowance: Allowance::new(PER_MILLE),
            next_pause: Nanos(0),
            next_sweep: Nanos(0),
        }
    }

    /// Samples a few of `threads` and of the virtual threads. Returns whether one had moved.
    pub fn tick(
        &mut self,
        jni: Jni<'_>,
        threads: &[Arc<PlatformThread>],
        events: &mut Vec<Event>,
    ) -> bool {
        let (now, capabilities) = (clock::now(), self.recording.vm.jvm.capabilities);
        let may_pause = now >= self.next_pause;
        if !self.allowance.is_open(now) || capabilities.walks_at_safepoint && !may_pause {
            return false;
        }
        self.sweep(now);
        let mut due = self.find_due(jni, threads, now, false, events);
        let mut pausing = 0;
        due.retain(|due| {
            let pauses = due.platform.is_none() && capabilities.walks_unmounted_at_safepoint;
            let stays = !pauses || may_pause && pausing == 0;
            pausing += usize::from(pauses && stays);
            stays
        });
        due.truncate(WALKS_PER_TICK);
        let (platform, virtuals): (Vec<_>, Vec<_>) =
            due.into_iter().partition(|due| due.platform.is_some());
        let mut has_moved = false;
        for (due, pauses) in [
            (platform, capabilities.walks_at_safepoint),
            (virtuals, capabilities.walks_unmounted_at_safepoint),
        ] {
            if !due.is_empty() {
                let samples = self
                    .allowance
                    .spend(pauses, || take(jni, self.recording, &due));
                has_moved |= self.accept(&due, samples, events);
                if pauses {
                    self.next_pause = Nanos(clock::now().0 + PAUSE_INTERVAL);
                }
            }
        }
        has_moved
    }

    /// Samples every thread that is in no wait. Returns whether there was time for all.
    pub fn dump(
        &mut self,
        jni: Jni<'_>,
        threads: &[Arc<PlatformThread>],
        deadline: Nanos,
        events: &mut Vec<Event>,
    ) -> bool {
        const BETWEEN_CHECKS: usize = 64;
        let mut due = self.find_due(jni, threads, clock::now(), true, events);
        due.sort_by_key(|due| due.platform.is_none());
        let kinds = due.chunk_by(|one, next| one.platform.is_some() == next.platform.is_some());
        kinds
            .flat_map(|kind| kind.chunks(BETWEEN_CHECKS))
            .all(|due| {
                let has_time = clock::now() < deadline;
                if has_time {
                    self.accept(due, take(jni, self.recording, due), events);
                }
                has_time
            })
    }

    /// Forgets the threads that are gone.
    fn sweep(&mut self, now: Nanos) {
        if now >= self.next_sweep {
            let table = &self.recording.registry.threads;
            self.seen.retain(|&id, _| {
                table.platform(id).is_some() || table.virtual_activities.get(id).is_some()
            });
            self.next_sweep = Nanos(now.0 + LONGEST_BLIND_INTERVAL);
        }
    }

    /// The threads to walk, the most urgent first. Repeats the samples of those that need no walk.
    fn find_due<'t>(
        &mut self,
        jni: Jni<'_>,
        threads: &'t [Arc<PlatformThread>],
        now: Nanos,
        wants_all: bool,
        events: &mut Vec<Event>,
    ) -> Vec<Due<'t>>
    where
        'a: 't,
    {
        let (recording, table) = (self.recording, &self.recording.registry.threads);
        let platform = threads.iter().map(|thread| {
            (
                thread.id,
                Some(&**thread),
                &thread.activity,
                phase_of(recording, thread),
            )
        });
        let virtuals = table
            .virtual_activities
            .all()
            .map(|(id, activity)| (id, None, activity, activity.phase()));
        let (mut due, count) = (Vec::new(), self.seen.len());
        for (id, platform, activity, (phase, since)) in platform.chain(virtuals) {
            if phase != Phase::Active {
                continue;
            }
            let age = |time: Nanos| now.0.saturating_sub(time.0);
            let hands_off = activity
                .last_handoff()
                .is_some_and(|time| age(time) < HANDOFF_MEMORY);
            let mut unexplained = age(since.max(recording.start()));
            match self.seen.get_mut(&id).filter(|seen| seen.time > since) {
                Some(seen) if now < seen.next_look && !wants_all => continue,
                Some(seen) => {
                    let catalog = &recording.registry.catalog;
                    let is_usable = seen
                        .stack
                        .as_ref()
                        .is_none_or(|stack| catalog.is_current(stack.id.get()));
                    if is_usable
                        && seen.used.is_some()
                        && platform.and_then(PlatformThread::processor_time) == seen.used
                    {
                        seen.back_off(now, count);
                        if wants_all || age(seen.time) > REPEAT_INTERVAL {
                            seen.time = now;
                            events.extend(seen.event(id));
                        }
                        continue;
                    }
                    unexplained = age(seen.time);
                }
                None if wants_all || hands_off && platform.is_some() => {}
                None if unexplained < SHORTEST_STRETCH => continue,
                None => {}
            }
            if platform.is_none() && !(hands_off && is_alive(jni, recording, id)) {
                table.virtual_activities.free(id);
                continue;
            }
            let urgency = unexplained * if hands_off { HANDOFF_WEIGHT } else { 1 };
            due.push(Due {
                id,
                platform,
                activity,
                since,
                urgency,
            });
        }
        due.sort_unstable_by_key(|due| Reverse(due.urgency));
        due
    }

    /// Records the samples of the threads that began no wait meanwhile. Returns whether one is news.
    fn accept(&mut self, due: &[Due<'_>], samples: Vec<Seen>, events: &mut Vec<Event>) -> bool {
        let mut is_news = false;
        for (due, mut sample) in due.iter().zip(samples) {
            // A probe reads the clock some time before it tells of the wait.
            let is_in_probe = due.platform.is_some()
                && due.since != Nanos(0)
                && sample.stack.as_deref().is_some_and(Stack::is_in_wait);
            if due.activity.phase() != (Phase::Active, due.since) {
                continue;
            }
            if is_in_probe {
                sample.stack = None;
            }
            let id = |seen: &Seen| seen.stack.as_ref().map(|stack| stack.id);
            match self.seen.get(&due.id) {
                Some(last) if id(last) == id(&sample) => sample.same_since = last.same_since,
                _ => is_news = true,
            }
            sample.back_off(sample.time, self.seen.len());
            events.extend(sample.event(due.id));
            self.seen.insert(due.id, sample);
        }
        is_news
    }
}

fn is_alive(jni: Jni<'_>, recording: &Recording, id: ThreadId) -> bool {
    let state = jni.scope(|jni| {
        recording.registry.with_thread(jni, id, |thread| {
            recording.vm.jvmti.thread_state(thread.object()).ok()
        })
    });
    state.is_some_and(|state| !state.has_ended())
}

fn is_running(jni: Jni<'_>, recording: &Recording, due: &Due<'_>) -> Option<bool> {
    let (vm, registry) = (&recording.vm, &recording.registry);
    let runs = |facts: &ThreadFacts| {
        let inside = vm.inside?;
        match inside.threads.activity(inside.peek, facts.address)? {
            VmActivity::Java | VmActivity::Vm => Some(true),
            VmActivity::Native | VmActivity::Blocked => is_runnable(facts.os_id),
        }
    };
    if let Some(facts) = due.platform.and_then(|thread| thread.facts.as_ref()) {
        return runs(facts);
    }
    let state = |thread: JavaThread<'_>| vm.jvmti.thread_state(thread.object()).ok();
    let state = jni.scope(|jni| registry.with_thread(jni, due.id, state))?;
    if state.is_running_java() {
        return Some(true);
    }
    // Native code may compute or wait, and only a virtual thread's carrier tells which.
    let carries = |seat: &Seat| seat.is_carrier && registry.running_on(seat) == Some(due.id);
    runs(&registry.threads.find_seat(usize::MAX, carries)?.facts)
}

/// A sample of each of `due`, which are all platform threads or all virtual.
fn take(jni: Jni<'_>, recording: &Recording, due: &[Due<'_>]) -> Vec<Seen> {
    let (registry, time) = (&recording.registry, clock::now());
    let before = |due: &Due<'_>| Seen {
        time,
        stack: None,
        used: due.platform.and_then(PlatformThread::processor_time),
        running: is_running(jni, recording, due) == Some(true),
        same_since: time,
        next_look: time,
    };
    let mut samples: Vec<_> = due.iter().map(before).collect();
    let platform: Vec<_> = due.iter().filter_map(|due| due.platform).collect();
    let walk_virtual =
        |id| jni.scope(|jni| registry.with_thread(jni, id, |thread| registry.walk(jni, thread)));
    let virtuals = due
        .iter()
        .filter(|due| due.platform.is_none())
        .map(|due| walk_virtual(due.id));
    let stacks = registry
        .walk_all(jni, &platform)
        .into_iter()
        .chain(virtuals);
    samples
        .iter_mut()
        .zip(stacks)
        .for_each(|(sample, stack)| sample.stack = stack);
    samples
}
