//! Puts contention into words, with what usually helps.

use super::costs::{Cost, Culprit};
use super::{Finding, FindingKind};
use crate::activity::Activity;
use crate::disturbances::Slowdowns;
use crate::tables::{Stack, Tables};
use crate::units::{count, duration, percent};
use crate::wait::{OpenWait, WaitKind};

/// A sentence names this many threads, which is more than a deadlock usually has.
const THREADS_NAMED: usize = 8;

pub(super) fn place(stack: Stack, tables: &Tables) -> String {
    tables.describe_frame(tables.top(stack))
}

pub(super) fn threads(waits: &[OpenWait], tables: &Tables) -> String {
    let mut names: Vec<_> = waits
        .iter()
        .map(|wait| tables.thread_name(wait.waiter.thread).into_owned())
        .collect();
    names.sort();
    if names.len() > THREADS_NAMED {
        let more = names.split_off(THREADS_NAMED - 1).len();
        names.push(format!("{} more", count(more as u64)));
    }
    match names.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

pub(super) fn kind_of(cost: &Cost) -> FindingKind {
    match cost.kind {
        Some(WaitKind::Resource | WaitKind::Semaphore) => FindingKind::Resource,
        Some(WaitKind::Result) => FindingKind::Result,
        Some(WaitKind::Backpressure) => FindingKind::Backpressure,
        Some(WaitKind::Carrier) => FindingKind::Carriers,
        _ => FindingKind::Lock,
    }
}

pub(super) fn contention(cost: &Cost, culprit: Option<Culprit>, tables: &Tables) -> Finding {
    let kind = kind_of(cost);
    let (did, advice) = match kind {
        FindingKind::Resource => (
            "had it in use",
            "Give it back before slow calls, or make the pool larger.",
        ),
        FindingKind::Result => (
            "was computing it",
            "Compute it ahead of need, or use the last value meanwhile.",
        ),
        FindingKind::Backpressure => (
            "kept its consumer busy",
            "Speed up the consumer or add another, since a larger queue only helps with bursts.",
        ),
        FindingKind::Carriers => (
            "kept the carriers",
            "Do not block within `synchronized` before JDK 24, and run long computations on platform threads.",
        ),
        _ if cost.kind == Some(WaitKind::ClassInit) => (
            "was running",
            "Do less in the static initializer, or run it at start-up.",
        ),
        _ if cost.handoff_ns > cost.blocked_ns / 2 => (
            "held it",
            "Mostly it was free and the next owner not yet awake, so take it less often, or split it.",
        ),
        _ => (
            "held it",
            "Move slow work out of the lock, or split the lock.",
        ),
    };
    let time = duration(cost.blocked_ns);
    let name = cost
        .lock
        .map(|lock| tables.lock_name(lock))
        .unwrap_or_default();
    let opening = match kind {
        FindingKind::Carriers => format!("Virtual threads waited {time} for a carrier."),
        FindingKind::Backpressure => format!("Threads waited {time} for room in {name}."),
        _ => format!("Threads waited {time} for {name}."),
    };
    let blame = culprit.map_or(
        "The trace does not show which code is to blame.".to_owned(),
        |culprit| {
            let activity = culprit
                .doing
                .and_then(|doing| Activity::of(culprit.cause, doing, tables));
            format!(
                "{}{} {did} for {} of that{}.",
                if culprit.inferred { "Probably " } else { "" },
                place(culprit.cause, tables),
                percent(culprit.ns, cost.blocked_ns),
                activity.map_or(String::new(), |activity| format!(
                    ", most often in {}",
                    tables.method(activity.method).short_name()
                )),
            )
        },
    );
    Finding {
        kind,
        cause: culprit.map(|culprit| culprit.cause),
        doing: culprit.and_then(|culprit| culprit.doing),
        lock: cost.lock,
        blocked_ns: cost.blocked_ns,
        text: format!("{opening} {blame} {advice}"),
    }
}

pub(super) fn machine(slowdowns: &Slowdowns, blocked_ns: u64) -> Finding {
    let &Slowdowns {
        stopped_ns,
        throttled_ns,
        starved_ns,
    } = slowdowns;
    let (what, advice) = match stopped_ns.max(throttled_ns).max(starved_ns) {
        ns if ns == stopped_ns => (
            format!("The whole process was stopped for {}", duration(ns)),
            "Look for SIGSTOP, a debugger, a frozen container or a paused virtual machine.",
        ),
        ns if ns == throttled_ns => (
            format!(
                "The process was throttled by its cgroup for {}",
                duration(ns)
            ),
            "Raise its CPU limit, or let it use less.",
        ),
        ns => (
            format!(
                "The process was starved of CPU: its threads were ready to run but had no processor for {}",
                duration(ns)
            ),
            "Give it more processors, or run fewer busy threads beside it and in it.",
        ),
    };
    let cost = match blocked_ns {
        0 => String::new(),
        ns => format!(
            ", which caused {} of waiting that no holder is to blame for",
            duration(ns)
        ),
    };
    Finding {
        kind: FindingKind::Cpu,
        cause: None,
        doing: None,
        lock: None,
        blocked_ns,
        text: format!("{what}{cost}. {advice}"),
    }
}
