//! Samples the threads that spin for a monitor. One that gets it that way posts no event at all.

use evtrace_format::{EventKind, Nanos};

use super::Watched;
use crate::context::Context;
use crate::registry::threads::{Phase, PlatformThread};

/// Each look takes a system call. The threads take turns, and stand for those that are left out.
const LOOKS_PER_TICK: usize = 4;

/// Looks for spinners on behalf of the `interval` since the last tick.
pub fn sample(
    context: &mut Context<'_>,
    watched: &[Watched],
    tick: u64,
    interval: Nanos,
) -> Option<()> {
    let registry = &context.recording.registry;
    let (peek, contenders) = (
        context.recording.vm.inside?.peek,
        &registry.locks.contenders,
    );
    watched.iter().any(Watched::is_monitor).then_some(())?;
    let is_active = |thread: &PlatformThread| thread.activity.phase().0 == Phase::Active;
    let threads = (contenders.all()).filter_map(|id| registry.threads.platform(id));
    let active: Vec<_> = threads.filter(|thread| is_active(thread)).collect();
    let looks = active.len().min(LOOKS_PER_TICK);
    for turn in 0..looks {
        let thread = &active[(tick as usize * looks + turn) % active.len()];
        // The field stays set through a recorded wait.
        if let Some(facts) = &thread.facts
            && let Some(monitor) = contenders.field.read(peek, facts.address)
            && is_active(thread)
            && let Some(watched) = watched.iter().find(|each| each.lock.had_monitor(monitor))
        {
            let kind = EventKind::MonitorSpin {
                lock: watched.lock.id,
                weight: Nanos(interval.0 * active.len() as u64 / looks as u64),
            };
            let time = context.now();
            context.record(time, thread.id, kind);
        }
    }
    Some(())
}
