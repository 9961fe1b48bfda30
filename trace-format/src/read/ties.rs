//! Orders events that have the same time: a release goes before the entry that it allowed, and
//! each thread's events stay in their order.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Event, EventKind};

/// Reorders each group of equal times in `events`.
pub(super) fn releases_first(events: &mut [Event]) {
    for group in events.chunk_by_mut(|a, b| a.time == b.time) {
        if group
            .iter()
            .skip_while(|event| !is_entry(event))
            .any(is_release)
        {
            reorder(group);
        }
    }
}

/// First comes what each thread did before any entry, then the threads that entered and released
/// again, then the entries that last.
fn reorder(group: &mut [Event]) {
    let last_releases: FxHashMap<_, _> = (group.iter().enumerate())
        .filter(|(_, event)| is_release(event))
        .map(|(index, event)| (event.thread, index))
        .collect();
    let mut entered = FxHashSet::default();
    let mut phases: [Vec<Event>; 3] = Default::default();
    for (index, event) in group.iter().enumerate() {
        if is_entry(event) {
            entered.insert(event.thread);
        }
        let releases_later = last_releases
            .get(&event.thread)
            .is_some_and(|&last| index <= last);
        let phase = match (entered.contains(&event.thread), releases_later) {
            (false, _) => 0,
            (true, true) => 1,
            (true, false) => 2,
        };
        phases[phase].push(*event);
    }
    group.copy_from_slice(&phases.concat());
}

fn is_release(event: &Event) -> bool {
    matches!(
        event.kind,
        EventKind::MonitorExit { .. }
            | EventKind::MonitorWait { .. }
            | EventKind::MonitorNotify { .. }
            | EventKind::Unpark { .. }
            | EventKind::ConditionSignal { .. }
            | EventKind::ThreadInterrupt { .. }
    )
}

fn is_entry(event: &Event) -> bool {
    matches!(
        event.kind,
        EventKind::MonitorEntered { .. }
            | EventKind::MonitorWaited { .. }
            | EventKind::ParkEnd { .. }
            | EventKind::SleepEnd
    )
}
