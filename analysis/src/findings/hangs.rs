//! Says what is stuck and why.

use std::collections::{BTreeMap, BTreeSet};

use super::costs::{Cost, Culprit};
use super::sentences::{place, threads};
use super::{Finding, FindingKind};
use crate::blame::Stalls;
use crate::holds::carrier_site;
use crate::tables::{Lock, Stack, Tables};
use crate::units::{counted, duration};
use crate::wait::{Deadlock, DeadlockKind, OpenWait, WaitKind};
use crate::waits::{Fate, StalledPool, Tracker};

/// Threads are stuck if none has got through for this long, and for longer than any ever had to
/// wait there. Requests time out after about that.
const STUCK_NS: u64 = 1_000_000_000;

/// A hang, before the blame for its waits is known.
pub(crate) struct Hang {
    finding: Finding,
    /// The locks whose open waits it accounts for.
    pub(super) locks: Vec<Lock>,
    /// Whether the blame for those waits names the cause.
    takes_blame: bool,
}

impl Hang {
    /// As far as it is known while it stands.
    pub fn into_finding(self) -> Finding {
        self.finding
    }

    /// With the `cost` of its waits. Only a deadlock stands if the filter left none of them.
    pub(super) fn finding(
        self,
        cost: &Cost,
        culprit: Option<Culprit>,
        tables: &Tables,
    ) -> Option<Finding> {
        let mut finding = Finding {
            blocked_ns: cost.blocked_ns,
            ..self.finding
        };
        if let Some(culprit) = culprit.filter(|culprit| self.takes_blame && !culprit.inferred) {
            finding.text += &format!(" {} is what they wait for.", place(culprit.cause, tables));
            (finding.cause, finding.doing) = (Some(culprit.cause), culprit.doing);
        }
        (cost.lock.is_some() || finding.kind == FindingKind::Deadlock).then_some(finding)
    }
}

/// The hangs that stand now. Threads that only queue behind one are counted with it.
pub(crate) fn hangs(
    deadlocks: &[Deadlock],
    stalls: &mut Stalls,
    tracker: &mut Tracker,
) -> Vec<Hang> {
    let (now, mut pools) = (tracker.now, tracker.stalled_pools());
    pools.retain(|pool| {
        !pool.is_deadlock && pool.waits.iter().all(|wait| now - wait.since >= STUCK_NS)
    });
    let parties = || {
        deadlocks
            .iter()
            .flat_map(|each| &each.waits)
            .chain(pools.iter().flat_map(|each| &each.waits))
    };
    for wait in parties() {
        if let Some(holder) = wait.holder {
            tracker.hang(wait.waiter.thread.id, holder.thread);
        }
    }
    let queues = stalls.queues(tracker);
    let mut by_lock: BTreeMap<Lock, Vec<OpenWait>> = BTreeMap::new();
    for wait in tracker
        .open_waits()
        .into_iter()
        .chain(queues.iter().flat_map(|queue| queue.waits.clone()))
    {
        by_lock.entry(wait.waiter.lock).or_default().push(wait);
    }
    let mut hangs: Vec<(Hang, Vec<OpenWait>)> = Vec::new();
    let mut add =
        |kind, (text, cause): (String, Option<Stack>), parties: &[OpenWait], takes_blame| {
            let finding = Finding {
                kind,
                cause,
                doing: None,
                lock: parties.first().map(|wait| wait.waiter.lock),
                blocked_ns: 0,
                text,
            };
            hangs.push((
                Hang {
                    finding,
                    locks: Vec::new(),
                    takes_blame,
                },
                parties.to_vec(),
            ));
        };
    for deadlock in deadlocks {
        add(
            FindingKind::Deadlock,
            describe_deadlock(deadlock, tracker),
            &deadlock.waits,
            false,
        );
    }
    for pool in &pools {
        add(
            FindingKind::Stuck,
            describe_pool(pool, &tracker.tables),
            &pool.waits,
            false,
        );
    }
    let mut standing: Vec<(&[OpenWait], u64)> = Vec::new();
    for (&lock, waits) in &by_lock {
        let (since, longest_ns) = match queues
            .iter()
            .find(|queue| queue.waits[0].waiter.lock == lock)
        {
            Some(queue) => (queue.since, queue.longest_ns),
            None => tracker.progress(lock),
        };
        let is_abandoned = matches!(tracker.fate(lock), Some(Fate::Ended | Fate::Idle));
        if is_abandoned || now.saturating_sub(since) >= STUCK_NS.max(longest_ns) {
            standing.push((waits, now.saturating_sub(since)));
        }
    }
    // A lock whose owner is stuck elsewhere is no hang of its own.
    let waits_at = |thread: u64| {
        by_lock
            .iter()
            .find(|(_, waits)| waits.iter().any(|wait| wait.waiter.thread.id == thread))
    };
    let next = |waits: &[OpenWait]| {
        waits
            .iter()
            .find_map(|wait| wait.holder)
            .map(|holder| holder.thread.id)
    };
    let is_standing = |lock: Lock| {
        standing
            .iter()
            .any(|(waits, _)| waits[0].waiter.lock == lock)
    };
    let party_threads: BTreeSet<u64> = parties().map(|wait| wait.waiter.thread.id).collect();
    let in_deadlock = |waits: &[OpenWait]| {
        let mut threads = waits
            .iter()
            .map(|wait| wait.waiter.thread.id)
            .chain(next(waits));
        threads.any(|thread| party_threads.contains(&thread))
    };
    for &(waits, ns) in &standing {
        let lock = waits[0].waiter.lock;
        let behind = next(waits)
            .and_then(waits_at)
            .is_some_and(|(&other, _)| other != lock && is_standing(other));
        if !behind && !in_deadlock(waits) {
            let is_stall = queues
                .iter()
                .any(|queue| queue.waits[0].waiter.lock == lock);
            add(
                FindingKind::Stuck,
                describe_stuck(waits, ns, tracker),
                waits,
                is_stall,
            );
        }
    }
    for (hang, parties) in &mut hangs {
        gather(hang, parties, &mut by_lock, tracker);
    }
    hangs.into_iter().map(|(hang, _)| hang).collect()
}

/// Says so if every carrier is pinned at this moment, and that is no deadlock.
pub(crate) fn all_pinned(deadlocks: &[Deadlock], tracker: &Tracker) -> Option<Finding> {
    let (tables, look) = (&tracker.tables, &tracker.carriers.latest);
    let is_deadlock = deadlocks
        .iter()
        .any(|each| each.kind == DeadlockKind::Carriers);
    (tracker.carriers.are_all_pinned() && !is_deadlock).then_some(())?;
    let (cause, doing) = pinning(tracker).unzip();
    let names: Vec<_> = look
        .uses
        .iter()
        .map(|each| tables.thread_name(each.thread))
        .collect();
    Some(Finding {
        kind: FindingKind::Carriers,
        cause,
        doing,
        lock: None,
        blocked_ns: (tracker.now - tracker.carriers.unchanged_since).saturating_mul(look.queued),
        text: format!(
            "Every carrier is pinned{} (by {}), with {} ready to run. Do not block within `synchronized` before JDK 24.",
            cause.map_or(String::new(), |cause| format!(
                " in {}",
                place(cause, tables)
            )),
            names.join(", "),
            counted(look.queued, "virtual thread")
        ),
    })
}

/// Where a carrier is pinned, and that thread's whole stack.
fn pinning(tracker: &Tracker) -> Option<(Stack, Stack)> {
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

/// Takes the waits at the parties' locks out of `by_lock`, and then those behind their threads.
fn gather(
    hang: &mut Hang,
    parties: &[OpenWait],
    by_lock: &mut BTreeMap<Lock, Vec<OpenWait>>,
    tracker: &mut Tracker,
) {
    let mut stuck: BTreeMap<u64, u64> = parties
        .iter()
        .map(|wait| (wait.waiter.thread.id, wait.since))
        .collect();
    let is_part = |waits: &[OpenWait], stuck: &BTreeMap<u64, u64>| {
        let threads = waits.iter().flat_map(|wait| {
            [
                Some(wait.waiter.thread),
                wait.holder.map(|holder| holder.thread),
            ]
        });
        threads
            .flatten()
            .any(|thread| stuck.contains_key(&thread.id))
    };
    while let Some((&lock, _)) = by_lock.iter().find(|(_, waits)| is_part(waits, &stuck)) {
        stuck.extend(
            by_lock
                .remove(&lock)
                .into_iter()
                .flatten()
                .map(|wait| (wait.waiter.thread.id, wait.since)),
        );
        hang.locks.push(lock);
    }
    if parties.iter().all(|wait| wait.waiter.pinned) && tracker.carriers.are_all_pinned() {
        hang.locks.push(tracker.carrier_waiter().lock);
    }
    hang.finding.blocked_ns = stuck.values().map(|since| tracker.now - since).sum();
}

fn describe_deadlock(deadlock: &Deadlock, tracker: &Tracker) -> (String, Option<Stack>) {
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

fn describe_pool(pool: &StalledPool, tables: &Tables) -> (String, Option<Stack>) {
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

fn describe_stuck(waits: &[OpenWait], ns: u64, tracker: &Tracker) -> (String, Option<Stack>) {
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
