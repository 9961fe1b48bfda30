//! Samples the threads that spin for a monitor. One that gets it that way posts no event at all.

use std::sync::Arc;

use evtrace_format::{EventKind, Nanos};
use evtrace_hotspot::MonitorAddress;

use super::Watched;
use crate::context::{Context, Recording};
use crate::registry::locks::Lock;
use crate::registry::threads::{Phase, PlatformThread};

/// Each look takes a system call. The threads take turns, and stand for those that are left out.
const LOOKS_PER_TICK: usize = 4;

/// Looks for spinners on behalf of the `interval` since the last tick.
pub fn sample(context: &mut Context<'_>, watched: &[Watched], tick: u64, interval: Nanos) {
    if !watched.iter().any(Watched::is_monitor) {
        return;
    }
    let (threads, among) = candidates(context.recording, tick);
    for thread in &threads {
        if let Some(monitor) = spins_for(context.recording, thread)
            && let Some(watched) = watched.iter().find(|each| each.lock.had_monitor(monitor))
        {
            let kind = EventKind::MonitorSpin {
                lock: watched.lock.id,
                weight: Nanos(interval.0 * among as u64 / threads.len() as u64),
            };
            let time = context.now();
            context.record(time, thread.id, kind);
        }
    }
}

/// Whether a thread that spins for `lock` has lost its processor.
pub fn is_one_displaced(recording: &Recording, lock: &Lock, tick: u64) -> bool {
    candidates(recording, tick).0.iter().any(|thread| {
        spins_for(recording, thread).is_some_and(|monitor| lock.had_monitor(monitor))
            && stands_still(thread)
    })
}

/// The clock of a thread that has a processor advances between any two reads.
fn stands_still(thread: &PlatformThread) -> bool {
    let before = thread.processor_time();
    thread.processor_time() == before
}

/// The threads whose turn it is, and the number of those that may be spinning.
fn candidates(recording: &Recording, tick: u64) -> (Vec<Arc<PlatformThread>>, usize) {
    let registry = &recording.registry;
    let threads = (registry.locks.contenders.all()).filter_map(|id| registry.threads.platform(id));
    let mut active: Vec<_> = threads.filter(|thread| is_active(thread)).collect();
    let among = active.len();
    active.rotate_left(tick as usize * LOOKS_PER_TICK % among.max(1));
    active.truncate(LOOKS_PER_TICK);
    (active, among)
}

fn spins_for(recording: &Recording, thread: &PlatformThread) -> Option<MonitorAddress> {
    let field = &recording.registry.locks.contenders.field;
    let monitor = field.read(recording.vm.inside?.peek, thread.facts.as_ref()?.address);
    // The field stays set through a recorded wait.
    monitor.filter(|_| is_active(thread))
}

fn is_active(thread: &PlatformThread) -> bool {
    thread.activity.phase().0 == Phase::Active
}
