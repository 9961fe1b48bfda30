//! The words for each kind of hang, and the stack that is its cause.

use super::sentences::{place, threads};
use crate::holds::carrier_site;
use crate::tables::{Stack, Tables};
use crate::units::{counted, duration};
use crate::wait::{Deadlock, DeadlockKind, OpenWait, WaitKind};
use crate::waits::{Fate, StalledPool, Tracker};

pub(super) fn describe_deadlock(deadlock: &Deadlock, tracker: &Tracker) -> (String, Option<Stack>) {
    let (tables, waits) = (&tracker.tables, &deadlock.waits[..]);
    let waits_in = |wait: &OpenWait| wait.waiter.stack.map(|stack| tables.own_frame(stack));
    let within = |stack: Option<Stack>| {
        stack.map_or(String::new(), |stack| {
            format!(" in {}", place(stack, tables))
        })
    };
    let name = |wait: &OpenWait| tables.lock_name_in(wait.waiter.lock, None);
    let holds_in =
        |wait: &OpenWait| tables.cause_of(&wait.holder.filter(|holder| !holder.inferred)?);
    match (deadlock.kind, waits) {
        (DeadlockKind::Pool, _) => {
            let cause = waits_in(&waits[0]);
            let text = format!(
                "Every worker of a pool ({}) waits{} for a task that is queued in the same pool, so none will ever run it. Run such tasks in another pool, or compose them without waiting.",
                threads(waits, tables),
                within(cause)
            );
            (text, cause)
        }
        (DeadlockKind::Carriers, _) => {
            let cause = pinning(tracker).map(|(cause, _)| cause);
            let text = format!(
                "Every carrier is pinned{} by a virtual thread ({}) that waits for {}, while the thread that must go first needs a carrier to run. Replace that `synchronized` by a ReentrantLock, or use JDK 24 or later.",
                within(cause),
                threads(waits, tables),
                name(&waits[0])
            );
            (text, cause)
        }
        (DeadlockKind::Cycle, [only]) if only.waiter.kind == WaitKind::WriteLock => {
            let cause = holds_in(only).or(waits_in(only));
            let text = format!(
                "{} asks for the write lock of {}{} while it holds the read lock{}, so it waits for itself. Let go of the read lock first.",
                threads(waits, tables),
                name(only),
                within(waits_in(only)),
                within(holds_in(only))
            );
            (text, cause)
        }
        (DeadlockKind::Cycle, _) => {
            let link = |wait: &OpenWait| {
                let holder = wait
                    .holder
                    .map(|holder| tables.thread_name(holder.thread))
                    .unwrap_or_default();
                let verb = match wait.waiter.kind {
                    WaitKind::ClassInit => "runs",
                    WaitKind::Result => "computes",
                    _ => "holds",
                };
                let waiter = tables.thread_name(wait.waiter.thread);
                format!(
                    "{waiter} waits{} for {}, which {holder} {verb}{}",
                    within(waits_in(wait)),
                    name(wait),
                    within(holds_in(wait))
                )
            };
            let advice = match waits
                .iter()
                .all(|wait| wait.waiter.kind == WaitKind::ClassInit)
            {
                true => {
                    "Keep each static initializer from using the other class, a subclass included."
                }
                false => "Take these in one order everywhere.",
            };
            let links: Vec<String> = waits.iter().map(link).collect();
            let locks = waits
                .iter()
                .filter(|wait| wait.waiter.kind != WaitKind::Result);
            let cause = locks
                .filter_map(holds_in)
                .next()
                .or_else(|| waits.iter().find_map(waits_in));
            (
                format!(
                    "Threads wait for each other: {}. {advice}",
                    links.join("; ")
                ),
                cause,
            )
        }
    }
}

pub(super) fn describe_pool(pool: &StalledPool, tables: &Tables) -> (String, Option<Stack>) {
    let cause = pool.waits[0].waiter.stack;
    let text = format!(
        "Every worker of a pool ({}) has long been waiting for a future{}, with {} queued behind them. If they wait for those, run them in another pool.",
        threads(&pool.waits, tables),
        cause.map_or(String::new(), |stack| format!(
            " in {}",
            place(stack, tables)
        )),
        counted(pool.queued, "task")
    );
    (text, cause)
}

pub(super) fn describe_stuck(
    waits: &[OpenWait],
    ns: u64,
    tracker: &Tracker,
) -> (String, Option<Stack>) {
    let (tables, waiter) = (&tracker.tables, waits[0].waiter);
    let name = tables.lock_name_in(
        waiter.lock,
        waiter.stack.map(|stack| tables.top(stack).method),
    );
    let verb = if waits.len() == 1 { "waits" } else { "wait" };
    let opening = format!("{} {verb} for {name}", threads(waits, tables));
    let (time, finally) = (duration(ns), "Release it in a `finally` block.");
    let Some(holder) = waits.iter().find_map(|wait| wait.holder) else {
        let text = match waiter.kind {
            WaitKind::Resource | WaitKind::Semaphore => format!(
                "{opening}, and nothing has been given back for {time}. Look for a path that takes one and never returns it, such as an exception or a response that is not closed."
            ),
            WaitKind::Backpressure => {
                format!("{opening}, and nothing has been taken out of it for {time}.")
            }
            WaitKind::Result => format!("{opening}, which has not been completed for {time}."),
            _ => format!(
                "{opening}, which has not been let go for {time}. The trace does not say who has it."
            ),
        };
        return (text, None);
    };
    let owner = tables.thread_name(holder.thread);
    let cause = tables.cause_of(&holder).filter(|_| !holder.inferred);
    let taken = cause.map_or(
        "The trace does not show where it took the lock.".to_owned(),
        |cause| format!("It took the lock in {}.", place(cause, tables)),
    );
    let text = match (tracker.fate(waiter.lock), cause) {
        (Some(Fate::Ended), _) => format!(
            "{opening}, whose owner {owner} has ended without letting go. {taken} {finally}"
        ),
        (Some(Fate::Idle), _) => {
            format!("{opening}, whose owner {owner} is idle and has not let go. {taken} {finally}")
        }
        (Some(Fate::MovedOn), _) => format!(
            "{opening}, whose owner {owner} has moved on to other work and has not let go. {taken} {finally}"
        ),
        (None, Some(cause)) => format!(
            "{opening}, which {owner} has held for {time} in {} and has not let go. Move slow or blocking calls out of the lock, or give them a timeout.",
            place(cause, tables)
        ),
        (None, None) => {
            format!("{opening}, which {owner} has held for {time} and has not let go. {taken}")
        }
    };
    (text, cause)
}

/// Where a carrier is pinned, and that thread's whole stack.
pub(super) fn pinning(tracker: &Tracker) -> Option<(Stack, Stack)> {
    let (tables, full) = (
        &tracker.tables,
        tracker
            .carriers
            .latest
            .uses
            .iter()
            .find_map(|each| each.stack)?,
    );
    Some((
        tables.cause_at(carrier_site(full, true, tables), Some(full)),
        full,
    ))
}
