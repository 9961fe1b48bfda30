//! Finds the virtual thread that holds a monitor while it is unmounted, from JDK 25 on. The monitor
//! names nobody if it was taken before it was contended, and otherwise gives only a number.
//!
//! That takes a pass over all virtual threads, so it is done for holds that last, and for a dump.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use evtrace_format::{Event, EventKind, LockId, LockKind, Nanos, Owner, SampleSource, ThreadId};
use evtrace_hotspot::MonitorOwner;
use jni_bridge::Jni;
use rustc_hash::FxHashMap;

use crate::clock;
use crate::context::{Recording, with_context};
use crate::fault::Site;
use crate::jvm::JavaThread;
use crate::jvm::virtual_threads::{self, Inspector, monitors_of};
use crate::registry::locks::Lock;

/// Searches get one part in this many of the time.
const SHARE: u64 = 20;
/// Enough for some millions of threads.
pub const PATIENCE: Duration = Duration::from_secs(5);

/// A lock, and its count of handovers, which stands still during one hold.
type Hold = (LockId, u32);

/// What a search is for.
#[derive(Default)]
struct Wanted {
    /// The owners that monitors give by number.
    threads: Vec<ThreadId>,
    /// The locks whose owners must be asked for, with their handovers before the search.
    locks: FxHashMap<LockId, (Arc<Lock>, u32)>,
}

#[derive(Default)]
pub struct Owners {
    /// For how many rounds each hold has lasted.
    ages: FxHashMap<Hold, u32>,
    next_search: Nanos,
}

fn contended_monitors(recording: &Recording) -> impl Iterator<Item = (Arc<Lock>, u32)> {
    let all = recording.registry.locks.all().into_iter();
    all.filter(|lock| matches!(lock.kind, LockKind::Monitor | LockKind::ClassMonitor))
        .filter(|lock| lock.has_waiters())
        .map(|lock| (lock.clone(), lock.handovers.load(Relaxed)))
}

impl Owners {
    /// Searches for the owners of the holds that have lasted; ever more rarely if that is in vain.
    pub fn round(&mut self, jni: Jni<'_>, recording: &Recording, it: &Inspector) -> Vec<Event> {
        let start = clock::now();
        if start < self.next_search {
            return Vec::new();
        }
        recording.registry.locks.prune_unmounted_owners();
        let (before, mut wanted) = (std::mem::take(&mut self.ages), Wanted::default());
        for (lock, handovers) in contended_monitors(recording) {
            let age = before.get(&(lock.id, handovers)).map_or(0, |age| age + 1);
            self.ages.insert((lock.id, handovers), age);
            if age.is_power_of_two() {
                jni.scope(|jni| wanted.add(jni, recording, lock, handovers));
            }
        }
        let samples = wanted.search(jni, recording, it, PATIENCE);
        self.next_search = Nanos(start.0 + (clock::now().0 - start.0) * SHARE);
        samples
    }
}

/// Searches for every owner that is unknown. Returns samples for the locks that the sampler cannot read.
pub fn dump(jni: Jni<'_>, recording: &Recording, it: &Inspector, patience: Duration) -> Vec<Event> {
    let mut wanted = Wanted::default();
    for (lock, handovers) in contended_monitors(recording) {
        jni.scope(|jni| wanted.add(jni, recording, lock, handovers));
    }
    wanted.search(jni, recording, it, patience)
}

impl Wanted {
    /// Adds the lock, unless its owner is known.
    fn add(&mut self, jni: Jni<'_>, recording: &Recording, lock: Arc<Lock>, handovers: u32) {
        let (registry, vm) = (&recording.registry, &recording.vm);
        let read = || {
            let monitor = lock.monitor()?;
            Some((monitor, vm.monitors?.owner(vm.inside?.peek, monitor)?))
        };
        let owner = match read() {
            Some((_, MonitorOwner::Free)) => return,
            Some((monitor, owner)) => registry.id_of_owner(monitor, owner, usize::MAX),
            None => None,
        };
        let found = registry
            .locks
            .unmounted_owner(&lock)
            .filter(|_| lock.monitor().is_some());
        match owner.or(found) {
            Some(id) if registry.with_thread(jni, id, |_| Some(())).is_some() => {}
            Some(id) => self.threads.push(id),
            None => drop(self.locks.insert(lock.id, (lock, handovers))),
        }
    }

    fn is_empty(&self) -> bool {
        self.threads.is_empty() && self.locks.is_empty()
    }

    fn search(
        mut self,
        jni: Jni<'_>,
        recording: &Recording,
        inspector: &Inspector,
        patience: Duration,
    ) -> Vec<Event> {
        let (start, java, mut samples) = (clock::now(), recording.vm.java, Vec::new());
        // Without the VM's monitor, even an owner that it would name must be asked.
        let asks_blocked = self
            .locks
            .values()
            .any(|(lock, _)| lock.monitor().is_none());
        self.locks.retain(|_, (lock, handovers)| {
            let sample = (lock.monitor().is_none() && clock::since(start) < patience)
                .then(|| jni.scope(|jni| platform_owner(jni, recording, lock, *handovers)));
            let sample = sample.flatten();
            samples.extend(sample);
            sample.is_none()
        });
        if self.is_empty() {
            return samples;
        }
        self.threads.sort();
        self.threads.dedup();
        // If the listing fails, the owners stay unknown.
        let _ = virtual_threads::for_each(jni, java, |jni, thread| {
            let id = java.id(jni, thread);
            if let Some(index) = id.and_then(|id| self.threads.binary_search(&id).ok()) {
                self.threads.remove(index);
                announce(jni, thread);
            }
            let has_lock_stack = || {
                recording.vm.inside.is_some()
                    && inspector.has_lock_stack(jni, java, thread) == Some(true)
            };
            let is_blocked = || {
                let waiting = inspector.waiting(jni, java, thread);
                waiting.is_some_and(|waiting| waiting.blocker.is_none())
            };
            if !self.locks.is_empty() && (has_lock_stack() || (asks_blocked && is_blocked())) {
                samples.extend(self.ask(jni, recording, thread));
            }
            match self.is_empty() || clock::since(start) > patience {
                true => Break(()),
                false => Continue(()),
            }
        });
        samples
    }

    /// Asks which of the wanted locks the thread holds.
    fn ask(&mut self, jni: Jni<'_>, recording: &Recording, thread: JavaThread<'_>) -> Vec<Event> {
        let mut held = Vec::new();
        if let Some(monitors) = monitors_of(jni, thread) {
            // Asking for a tag would give each object a hash.
            monitors.for_each_held(jni, |jni, object| {
                let is_it = |_: &LockId, (lock, _): &mut (Arc<Lock>, u32)| lock.is(jni, object);
                held.extend(self.locks.extract_if(is_it).next());
            });
        }
        let note = |(_, (lock, handovers)): (LockId, (Arc<Lock>, u32))| {
            let id = announce(jni, thread)?;
            recording
                .registry
                .locks
                .set_unmounted_owner(lock.id, handovers, id);
            lock.monitor().is_none().then_some(())?;
            sample(jni, recording, (&lock, handovers), (thread, id))
        };
        held.into_iter().filter_map(note).collect()
    }
}

fn announce(jni: Jni<'_>, thread: JavaThread<'_>) -> Option<ThreadId> {
    with_context(Site::Session, |context| context.mention(jni, thread))
}

/// A sample of the lock, if JVMTI can name its owner. This takes a safepoint.
fn platform_owner(
    jni: Jni<'_>,
    recording: &Recording,
    lock: &Lock,
    handovers: u32,
) -> Option<Event> {
    let (vm, object) = (&recording.vm, lock.object.as_ref()?.upgrade(jni)?);
    let owner = vm.jvmti.monitor_owner(jni, object).ok()??;
    let owner = (vm.java.as_thread(jni, owner)).filter(|&it| !vm.java.is_carrier(jni, it))?;
    sample(
        jni,
        recording,
        (lock, handovers),
        (owner, announce(jni, owner)?),
    )
}

fn sample(
    jni: Jni<'_>,
    recording: &Recording,
    (lock, handovers): (&Lock, u32),
    (thread, id): (JavaThread<'_>, ThreadId),
) -> Option<Event> {
    let stack = recording.registry.walk(jni, thread);
    let kind = EventKind::HolderSample {
        lock: lock.id,
        owner: Owner::Resting(id),
        stack: stack.filter(|it| it.may_hold_monitor()).map(|it| it.id),
        source: SampleSource::Dump,
        uncertain_frames: 0,
        finer_stack: None,
    };
    (lock.handovers.load(Relaxed) == handovers).then(|| Event {
        time: clock::now(),
        thread: None,
        kind,
    })
}
