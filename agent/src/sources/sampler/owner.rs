//! Reads who holds a lock, by the cheapest means that the lock and the JVM allow.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use evtrace_format::{LockKind, Nanos, Owner, ThreadId};
use evtrace_hotspot::{Activity, MonitorOwner};
use jni_bridge::{Jni, ThreadState};
use rustc_hash::FxHashMap;

use super::Watched;
use super::look::Look;
use super::walks::Budget;
use crate::clock;
use crate::context::{Context, Recording};
use crate::jvm::{JavaThread, virtual_threads};
use crate::registry::locks::Lock;
use crate::registry::threads::PlatformThread;

pub enum Held {
    Free,
    /// By readers, or by a thread that the lock does not name.
    Unnamed,
    Platform(Arc<PlatformThread>),
    /// A virtual thread, or one that is ending.
    Other(ThreadId),
    /// A thread that ended without giving the lock back.
    Ended(ThreadId),
}

impl Held {
    pub fn id(&self) -> Option<ThreadId> {
        match self {
            Self::Free | Self::Unnamed => None,
            Self::Platform(thread) => Some(thread.id),
            Self::Other(id) | Self::Ended(id) => Some(*id),
        }
    }

    pub fn by(recording: &Recording, id: ThreadId) -> Self {
        recording
            .registry
            .threads
            .platform(id)
            .map_or(Self::Other(id), Self::Platform)
    }

    /// By the thread that a lock refers to, which may have ended. A virtual thread's state is dear
    /// to ask for, so that is left until the hold `is_long`.
    pub fn by_owner(
        jni: Jni<'_>,
        context: &mut Context<'_>,
        owner: JavaThread<'_>,
        is_long: bool,
    ) -> Option<Self> {
        let (recording, id) = (context.recording, context.mention(jni, owner)?);
        let has_ended = || {
            recording
                .vm
                .jvmti
                .thread_state(owner.object())
                .is_ok_and(ThreadState::has_ended)
        };
        Some(match Self::by(recording, id) {
            Self::Other(_) if recording.vm.java.is_virtual(jni, owner) => {
                match is_long && has_ended() {
                    true => Self::Ended(id),
                    false => Self::Other(id),
                }
            }
            Self::Other(_) if has_ended() => {
                Self::Ended(recording.registry.name_absent(jni, owner)?)
            }
            held => held,
        })
    }

    /// A carrier owns monitors on behalf of its virtual thread.
    fn by_thread(jni: Jni<'_>, context: &mut Context<'_>, thread: JavaThread<'_>) -> Option<Self> {
        let recording = context.recording;
        let is_carrier = recording.registry.threads.has_carriers.load(Relaxed)
            && recording.vm.java.is_carrier(jni, thread);
        let thread = if is_carrier {
            virtual_threads::mounted_on(jni, recording.vm.jvmti, thread)?
        } else {
            thread
        };
        Some(Self::by(recording, context.mention(jni, thread)?))
    }
}

/// Whether a read is worth its cost. Asking JVMTI takes a safepoint, so the few that the budget
/// allows go first to holds that have outlasted a tick and whose owner is not known yet.
pub fn is_wanted(
    recording: &Recording,
    watched: &mut Watched,
    now: Nanos,
    budget: &Budget,
) -> bool {
    if !watched.is_monitor() || recording.vm.monitors.is_some() {
        return true;
    }
    watched.note(None, now);
    watched.hold.since < now && watched.hold.owner.is_none() || budget.is_ample()
}

#[derive(Default)]
pub struct Reader {
    /// For threads lately seen in native code: when, and their processor time then.
    native_times: FxHashMap<ThreadId, (Nanos, u64)>,
}

impl Reader {
    /// None if the owner cannot be told now, or if what was read may not be of the time of `look`.
    pub fn read(
        &mut self,
        jni: Jni<'_>,
        context: &mut Context<'_>,
        watched: &Watched,
        look: &Look,
        budget: &mut Budget,
    ) -> Option<Held> {
        let held = match watched.lock.kind {
            LockKind::ClassInit if watched.lock.object.is_none() => {
                initializer(jni, context, &watched.lock, budget)
            }
            // The JVM holds this monitor while it links the class.
            LockKind::ClassInit => monitor_owner(jni, context, watched, budget),
            _ if watched.is_monitor() => monitor_owner(jni, context, watched, budget),
            _ => synchronizer_owner(jni, context, watched),
        };
        held.filter(|_| watched.is_as_at(look))
    }

    pub fn describe(&mut self, recording: &Recording, held: &Held) -> Owner {
        match held {
            Held::Free => Owner::Free,
            Held::Unnamed => Owner::Unnamed,
            Held::Platform(thread) if self.is_running(recording, thread) == Some(true) => {
                Owner::Running(thread.id)
            }
            Held::Platform(thread) => Owner::Resting(thread.id),
            Held::Other(id) | Held::Ended(id) => Owner::Resting(*id),
        }
    }

    fn is_running(&mut self, recording: &Recording, thread: &PlatformThread) -> Option<bool> {
        const STALE_NS: u64 = 100_000_000;
        let (inside, facts) = recording.vm.inside.zip(thread.facts.as_ref())?;
        Some(match inside.threads.activity(inside.peek, facts.address)? {
            Activity::Java | Activity::Vm => true,
            Activity::Blocked => false,
            // It computes there, or sleeps in a system call: its processor time tells which.
            Activity::Native => {
                let (now, used) = (clock::now(), thread.processor_time()?);
                if self.native_times.len() > 64 {
                    self.native_times
                        .retain(|_, (then, _)| now.0 - then.0 < STALE_NS);
                }
                let (then, used_then) = self.native_times.insert(thread.id, (now, used))?;
                used.saturating_sub(used_then) * 2 > now.0 - then.0
            }
        })
    }
}

/// The owner found earlier, if no waiter has got through since.
fn same_hold(recording: &Recording, watched: &Watched) -> Option<Held> {
    let owner = watched
        .hold
        .owner
        .filter(|_| watched.hold.handovers == watched.lock.handovers.load(Relaxed))?;
    Some(Held::by(recording, owner))
}

fn monitor_owner(
    jni: Jni<'_>,
    context: &mut Context<'_>,
    watched: &Watched,
    budget: &mut Budget,
) -> Option<Held> {
    let (recording, lock) = (context.recording, &watched.lock);
    let ask_jvm = |context: &mut Context<'_>| {
        let object = lock.object.as_ref()?.upgrade(jni)?;
        match recording.vm.jvmti.monitor_owner(jni, object).ok()? {
            Some(owner) => Held::by_thread(jni, context, recording.vm.java.as_thread(jni, owner)?),
            // JVMTI names no virtual thread.
            None => Some(if recording.registry.threads.has_carriers.load(Relaxed) {
                Held::Unnamed
            } else {
                Held::Free
            }),
        }
    };
    let Some((monitors, inside)) = recording.vm.monitors.zip(recording.vm.inside) else {
        return budget.spend(|| ask_jvm(context));
    };
    let monitor = lock.monitor()?;
    // Had the last waiter left meanwhile, the monitor might be another object's by now.
    let owner = monitors
        .owner(inside.peek, monitor)
        .filter(|_| lock.monitor() == Some(monitor))?;
    let named = || {
        recording
            .registry
            .id_of_owner(monitor, owner, usize::MAX)
            .map(|id| Held::by(recording, id))
    };
    match owner {
        MonitorOwner::Free => Some(Held::Free),
        // It stays so only until its first release, so an earlier finding still holds.
        MonitorOwner::Anonymous => same_hold(recording, watched)
            .or_else(|| {
                recording
                    .registry
                    .locks
                    .unmounted_owner(lock)
                    .map(Held::Other)
            })
            .or_else(|| {
                // Where lock stacks can be read, the owner is unmounted, and JVMTI knows no more.
                let is_unmounted = recording.vm.heap.is_some()
                    && !recording.vm.jvm.capabilities.pins_at_monitors
                    && recording.registry.threads.has_carriers.load(Relaxed);
                let ask = || match is_unmounted {
                    true => Some(Held::Unnamed),
                    false => ask_jvm(context),
                };
                budget.spend(|| named().or_else(ask))
            }),
        MonitorOwner::Id(_) => named(),
        // Under ZGC, only the JVM can tell which virtual thread a carrier runs.
        MonitorOwner::Address(_) => named().or_else(|| {
            let carrier = recording
                .registry
                .threads
                .platform(recording.registry.seat_of_owner(monitor, owner, 0)?.id)?;
            budget.spend(|| Held::by_thread(jni, context, carrier.thread()))
        }),
    }
}

fn synchronizer_owner(jni: Jni<'_>, context: &mut Context<'_>, watched: &Watched) -> Option<Held> {
    let (recording, lock) = (context.recording, &watched.lock);
    let (queue, object) = (lock.queue?, lock.object.as_ref()?.upgrade(jni)?);
    // SAFETY: it is the lock's object.
    if let Some(owner) = unsafe { lock.owner_in(jni, recording.vm.java, object) } {
        return Held::by_owner(jni, context, owner, watched.hold.is_long(clock::now()));
    }
    match lock.kind {
        // SAFETY: the queue is that of the object's class.
        LockKind::ReadWrite if !unsafe { queue.is_state_zero(jni, object) } => Some(Held::Unnamed),
        LockKind::Synchronizer if !watched.names_owner => None,
        _ => Some(Held::Free),
    }
}

fn initializer(
    jni: Jni<'_>,
    context: &mut Context<'_>,
    lock: &Lock,
    budget: &mut Budget,
) -> Option<Held> {
    let registry = &context.recording.registry;
    if !lock.knows_class() {
        budget.spend(|| registry.find_initialized_class(lock))?;
    }
    let Some(thread) = registry.initializer_of(lock) else {
        return Some(Held::Free);
    };
    let thread = registry
        .threads
        .platform(registry.threads.seat_at(thread)?.id)?;
    match thread.is_carrier {
        true => budget.spend(|| Held::by_thread(jni, context, thread.thread())),
        false => Some(Held::Platform(thread)),
    }
}
