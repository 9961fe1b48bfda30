//! Finds what is stuck, and which waits queue behind each hang.

use std::collections::{BTreeMap, BTreeSet};

use super::costs::{Cost, Culprit};
use super::hang_sentences::{describe_deadlock, describe_pool, describe_stuck, pinning};
use super::sentences::place;
use super::{Finding, FindingKind};
use crate::blame::Stalls;
use crate::tables::{Lock, Stack, Tables};
use crate::units::counted;
use crate::wait::{Deadlock, DeadlockKind, OpenWait};
use crate::waits::{Fate, Tracker};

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

/// The hangs that stand now, and all open waits. Threads that only queue behind a hang count with it.
pub(crate) fn hangs(
    deadlocks: &[Deadlock],
    stalls: &mut Stalls,
    tracker: &mut Tracker,
) -> (Vec<Hang>, Vec<OpenWait>) {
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
    let mut open = tracker.open_waits();
    open.extend(queues.iter().flat_map(|queue| &queue.waits));
    let mut by_lock: BTreeMap<Lock, Vec<OpenWait>> = BTreeMap::new();
    for &wait in &open {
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
    (hangs.into_iter().map(|(hang, _)| hang).collect(), open)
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
