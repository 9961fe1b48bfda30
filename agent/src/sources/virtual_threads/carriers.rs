//! One look at the scheduler: how many virtual threads wait for a carrier, and who has the carriers.

use std::time::Duration;

use evtrace_format::{Event, EventKind, Nanos, StackId, ThreadId};
use jni_bridge::{Jni, Weak};
use rustc_hash::FxHashMap;

use crate::clock;
use crate::context::{Context, Recording};
use crate::jvm::JavaThread;
use crate::jvm::virtual_threads::{Queues, Scheduler};

/// Stacks get one part in this many of the time, like those of a lock's holders.
const STACK_SHARE: u64 = 50;
/// A look takes no further stack after this. One that sat out a collection is charged no more.
const STACK_TIME: Duration = Duration::from_millis(2);
/// For a dump, which is rare and should be whole, but which an exiting JVM waits for.
const DUMP_STACK_TIME: Duration = Duration::from_millis(200);

/// A virtual thread on its carrier.
struct Mount {
    id: ThreadId,
    thread: Weak,
    /// The carrier's processor time.
    used: Option<u64>,
    is_pinned: bool,
    /// Whether the previous look found it there too.
    has_stayed: bool,
    stack: Option<StackId>,
    /// When its stack was last asked for, so that all get their turns.
    walked_at: Nanos,
}

/// What one look found.
pub struct Look {
    pub time: Nanos,
    /// Empty if no virtual thread waits for a carrier.
    pub events: Vec<Event>,
    /// Whether the scheduler has done anything since the previous look.
    pub has_changed: bool,
}

pub struct Carriers {
    scheduler: &'static Scheduler,
    queues: Queues,
    /// By carrier. Empty while nothing is queued.
    mounts: FxHashMap<ThreadId, Mount>,
    next_stacks: Nanos,
}

/// Whether the kernel has the thread asleep, as in a read of a file or in a native library's lock.
fn sleeps_in_kernel(os_id: i32) -> bool {
    let status = std::fs::read(format!("/proc/self/task/{os_id}/stat")).unwrap_or_default();
    // The state follows the thread's name, which is in parentheses and may contain anything.
    let state = status.rsplit(|&byte| byte == b')').next();
    matches!(state, Some([b' ', b'S' | b'D', ..]))
}

impl Carriers {
    pub fn new(scheduler: &'static Scheduler) -> Self {
        Self {
            scheduler,
            queues: Queues::default(),
            mounts: FxHashMap::default(),
            next_stacks: Nanos(0),
        }
    }

    /// For a dump, every mounted thread gets its stack.
    pub fn look(&mut self, jni: Jni<'_>, context: &mut Context<'_>, is_dump: bool) -> Look {
        let (time, queues) = (context.now(), self.scheduler.queues(jni));
        let before = std::mem::replace(&mut self.queues, queues);
        let mut look = Look {
            time,
            events: Vec::new(),
            has_changed: before.taken != queues.taken || (before.queued > 0) != (queues.queued > 0),
        };
        let previous = std::mem::take(&mut self.mounts);
        if queues.queued == 0 {
            return look;
        }
        // With a carrier to spare, a task is queued only until that has woken, which is no fault
        // of those that have the others. But the scheduler does not wake one for every task.
        let at_work = self.find_mounts(jni, context.recording, &previous);
        if at_work < self.scheduler.parallelism(jni) && look.has_changed {
            return look;
        }
        self.take_stacks(jni, context.recording, is_dump);

        let uses = self.mounts.values().filter_map(|mount| {
            let id = jni.scope(|jni| context.announce_virtual(jni, mount.thread(jni)?))?;
            let kind = EventKind::CarrierUse {
                stack: mount.stack,
                pinned: mount.is_pinned,
            };
            Some((Some(id), kind))
        });
        let uses: Vec<_> = uses.collect();
        let queue = EventKind::CarrierQueue {
            queued: queues.queued,
            carriers: uses.len() as u32,
        };
        // After the starts of the threads that were new.
        look.time = context.now();
        let event = |(thread, kind)| Event {
            time: look.time,
            thread,
            kind,
        };
        look.events = [(None, queue)].into_iter().chain(uses).map(event).collect();
        look
    }

    /// Returns how many carriers are not idle.
    fn find_mounts(
        &mut self,
        jni: Jni<'_>,
        recording: &Recording,
        previous: &FxHashMap<ThreadId, Mount>,
    ) -> usize {
        let (scheduler, java, mut at_work) = (self.scheduler, recording.vm.java, 0);
        scheduler.for_each_carrier(jni, |jni, carrier| {
            let mounted = scheduler.mounted_on(jni, carrier);
            let state = scheduler.state_of(jni, carrier);
            at_work += usize::from(mounted.is_some() || !state.is_parked());
            let mount = || {
                let (thread, carrier) = (mounted?, java.id(jni, carrier)?);
                let id = java.id(jni, thread)?;
                let known = recording.registry.threads.platform(carrier);
                let os_id = known.and_then(|known| Some(known.facts.as_ref()?.os_id));
                let used = os_id.and_then(clock::thread_time);
                let stayed = previous.get(&carrier).filter(|before| before.id == id);
                let rested = stayed.filter(|before| used.is_some() && before.used == used);
                let mount = Mount {
                    id,
                    thread: Weak::new(jni, thread.object()).ok()?,
                    used,
                    // A carrier that has not run may also be waiting for a processor.
                    is_pinned: !state.is_runnable()
                        || (rested.is_some() && os_id.is_some_and(sleeps_in_kernel)),
                    has_stayed: stayed.is_some(),
                    stack: rested
                        .and_then(|before| before.stack)
                        .filter(|stack| recording.registry.catalog.is_current(stack.get())),
                    walked_at: stayed.map_or(Nanos(0), |before| before.walked_at),
                };
                Some((carrier, mount))
            };
            self.mounts.extend(mount());
        });
        at_work
    }

    fn take_stacks(&mut self, jni: Jni<'_>, recording: &Recording, is_dump: bool) {
        let (start, scheduler) = (clock::now(), self.scheduler);
        if start < self.next_stacks && !is_dump {
            return;
        }
        let wanted = self.mounts.values_mut().filter(|mount| {
            mount.stack.is_none() && (is_dump || mount.is_pinned || mount.has_stayed)
        });
        let mut wanted: Vec<_> = wanted.collect();
        wanted.sort_by_key(|mount| (!mount.is_pinned, mount.walked_at));
        let allowed = if is_dump { DUMP_STACK_TIME } else { STACK_TIME };
        for mount in wanted {
            if clock::since(start) > allowed {
                break;
            }
            mount.walked_at = start;
            mount.stack = jni.scope(|jni| {
                let thread = mount.thread(jni)?;
                let state = || {
                    // SAFETY: the scheduler named it as a carrier's virtual thread.
                    let carrier = unsafe { scheduler.carrier_of(jni, thread) }?;
                    Some(scheduler.state_of(jni, carrier))
                };
                // Once it has unmounted or woken, its stack shows something else. On JDK 21 an
                // unmounted one's also takes a safepoint.
                let before = state()?;
                let stack = recording.registry.walk(jni, thread)?;
                (state() == Some(before)).then_some(stack.id)
            });
        }
        let spent = clock::since(start).min(STACK_TIME).as_nanos() as u64;
        self.next_stacks = Nanos(start.0 + spent * STACK_SHARE);
    }
}

impl Mount {
    fn thread<'j>(&self, jni: Jni<'j>) -> Option<JavaThread<'j>> {
        // SAFETY: it was a thread when the reference was made.
        Some(unsafe { JavaThread::new(self.thread.upgrade(jni)?) })
    }
}
