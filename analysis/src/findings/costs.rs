//! Sums what each family of locks has cost, and makes findings of those that matter.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::sentences;
use super::{Finding, FindingKind, Hang};
use crate::disturbances::Slowdowns;
use crate::tables::{Lock, Method, Stack, Tables};
use crate::tally::Tally;
use crate::wait::{Blame, Outcome, Wait, WaitKind};

/// Nothing is a finding that kept threads waiting for less wall time than this. Starting a JVM
/// makes threads wait about as long.
const NOTICEABLE_NS: u64 = 50_000_000;
/// Beyond that, somebody must have been waiting for one part in this many of the time,
const DURATION_ONE_IN: u64 = 20;
/// or waits that a person would notice must add up to a time that they would mind.
const LONG_WAIT_NS: u64 = 100_000_000;
const LONG_WAITS_NS: u64 = 1_000_000_000;
/// Classes are loaded and initialized once, so that matters only if one wait was this long.
const LONG_START_UP_NS: u64 = 250_000_000;
/// Neither a finding nor its cause has less than one part in this many of all waiting.
const WAITING_ONE_IN: u64 = 100;
/// A cause explains at least one part in this many of what is not hand-off.
const CAUSE_ONE_IN: u64 = 10;

/// The costs of all waits that passed the filter.
#[derive(Default)]
pub(crate) struct Costs {
    /// By family: the waits that ended well, and the others, which a hang may account for.
    families: Vec<Option<Box<[Cost; 2]>>>,
    /// By lock: until when somebody is known to have waited.
    covered: Vec<u64>,
    /// The waiting that the machine caused, and the wall time in which any waited for it.
    cpu: Cost,
}

#[derive(Clone, Default)]
pub(super) struct Cost {
    pub lock: Option<Lock>,
    pub kind: Option<WaitKind>,
    /// The stack of its longest wait.
    pub waiter: Option<Stack>,
    pub blocked_ns: u64,
    pub handoff_ns: u64,
    pub longest_ns: u64,
    /// The wall time in which somebody waited, and the part of that within long waits.
    wall_ns: u64,
    long_ns: u64,
    /// By the holder's stack, what it was doing, and whether the stack is a guess.
    holders: Tally<(Stack, Option<Stack>, bool)>,
}

/// The method that most of a cost goes to.
#[derive(Clone, Copy)]
pub(super) struct Culprit {
    pub cause: Stack,
    pub doing: Option<Stack>,
    pub ns: u64,
    pub inferred: bool,
}

impl Costs {
    #[inline]
    pub fn add(&mut self, wait: &Wait<'_>, tables: &Tables) {
        let lock = wait.waiter.lock;
        let family = tables.lock(lock).family.unwrap_or_default() as usize;
        if self.families.len() <= family {
            self.families.resize_with(family + 1, || None);
        }
        if self.covered.len() <= lock.index() {
            self.covered.resize(lock.index() + 1, 0);
        }
        let costs = self.families[family].get_or_insert_default();
        let cost = &mut costs[usize::from(wait.outcome != Outcome::Acquired)];
        let mut ns = 0;
        for part in wait.parts {
            match part.blame {
                Blame::Cpu => continue,
                Blame::HandOff => cost.handoff_ns += part.ns,
                Blame::Holder(holder) => {
                    if let Some(stack) = holder.stack {
                        cost.holders
                            .add((stack, holder.doing, holder.inferred), part.ns);
                    }
                }
                Blame::Unknown | Blame::Nobody => {}
            }
            ns += part.ns;
        }
        let covered = &mut self.covered[lock.index()];
        let fresh = wait.end.saturating_sub(wait.start.max(*covered));
        *covered = wait.end.max(*covered);
        if ns < wait.blocked_ns {
            let share = (wait.blocked_ns - ns) as f64 / (wait.end - wait.start) as f64;
            self.cpu
                .count(wait, wait.blocked_ns - ns, (fresh as f64 * share) as u64);
        }
        if ns == wait.end - wait.start {
            cost.count(wait, ns, fresh);
        } else {
            cost.count(
                wait,
                ns,
                (fresh as f64 * ns as f64 / (wait.end - wait.start) as f64) as u64,
            );
        }
    }

    /// The findings, worst first.
    pub fn findings(
        self,
        hangs: Vec<Hang>,
        duration_ns: u64,
        slowdowns: &Slowdowns,
        tables: &Tables,
    ) -> Vec<Finding> {
        let mut families = self.families;
        let total = families
            .iter()
            .flatten()
            .flat_map(|costs| costs.iter())
            .chain([&self.cpu]);
        let least_ns = total.map(|cost| cost.blocked_ns).sum::<u64>() / WAITING_ONE_IN;
        let mut findings = Vec::new();
        for hang in hangs {
            let mut cost = Cost::default();
            for &lock in &hang.locks {
                let family = tables
                    .lock(lock)
                    .family
                    .and_then(|family| families.get_mut(family as usize));
                if let Some(Some(costs)) = family {
                    cost.absorb(std::mem::take(&mut costs[1]));
                }
            }
            findings.extend(hang.finding(&cost, cost.culprit(0, tables), tables));
        }
        let mut costs: Vec<Cost> = (families.into_iter().flatten())
            .map(|costs| {
                let [mut cost, other] = *costs;
                cost.absorb(other);
                cost
            })
            .collect();
        fold_into_stalls(&mut costs, tables);
        merge_by_cause(&mut costs, tables);
        costs.retain(|cost| {
            cost.blocked_ns >= least_ns && cost.matters(duration_ns) && !cost.is_start_up(tables)
        });
        findings.extend(
            costs
                .iter()
                .map(|cost| sentences::contention(cost, cost.culprit(least_ns, tables), tables)),
        );
        let is_cpu = self.cpu.blocked_ns >= least_ns && self.cpu.matters(duration_ns);
        if is_cpu || slowdowns.stopped_ns + slowdowns.throttled_ns >= LONG_WAITS_NS {
            findings.push(sentences::machine(slowdowns, self.cpu.blocked_ns));
        }
        findings.sort_by_key(|finding| {
            (
                finding.kind.min(FindingKind::Lock),
                Reverse(finding.blocked_ns),
            )
        });
        findings
    }
}

/// One method that holds up threads at several locks, as at a map's bins, is one finding.
fn merge_by_cause(costs: &mut [Cost], tables: &Tables) {
    let mut firsts: FxHashMap<(FindingKind, Method), usize> = FxHashMap::default();
    for index in 0..costs.len() {
        let cost = &costs[index];
        if let Some(culprit) = cost.culprit(cost.blocked_ns / 2, tables) {
            let key = (sentences::kind_of(cost), tables.top(culprit.cause).method);
            let first = *firsts.entry(key).or_insert(index);
            let cost = std::mem::take(&mut costs[index]);
            costs[first].absorb(cost);
        }
    }
}

/// Threads that queue at a lock whose holder is itself stalled are part of that stall.
fn fold_into_stalls(costs: &mut [Cost], tables: &Tables) {
    let waits_in = |cost: &Cost| tables.lock(cost.lock?).waits_in;
    let stalls: Vec<(usize, Method)> = (costs.iter().enumerate())
        .filter(|(_, cost)| cost.culprit(0, tables).is_some())
        .filter_map(|(index, cost)| Some((index, waits_in(cost)?)))
        .collect();
    for index in 0..costs.len() {
        if stalls.is_empty() || waits_in(&costs[index]).is_some() {
            continue;
        }
        let watched = costs[index].holders.regroup(|(_, doing, _)| doing);
        let resting_in = watched.regroup(|doing| {
            let caller = tables.past_jdk(doing).filter(|&caller| caller != doing)?;
            Some(tables.top(caller).method)
        });
        let mostly = resting_in.top().filter(|&(_, ns)| ns > watched.total() / 2);
        if let Some(&(stall, _)) =
            mostly.and_then(|(method, _)| stalls.iter().find(|stall| stall.1 == method))
        {
            let queued = std::mem::take(&mut costs[index]);
            let stall = &mut costs[stall];
            stall
                .holders
                .scale((stall.blocked_ns + queued.blocked_ns) as f64 / stall.blocked_ns as f64);
            stall.blocked_ns += queued.blocked_ns;
        }
    }
}

impl Cost {
    #[inline]
    fn count(&mut self, wait: &Wait<'_>, ns: u64, wall_ns: u64) {
        self.blocked_ns += ns;
        self.wall_ns += wall_ns;
        self.long_ns += if ns >= LONG_WAIT_NS { wall_ns } else { 0 };
        if ns >= self.longest_ns {
            let waiter = wait.waiter;
            (self.longest_ns, self.kind, self.waiter) = (ns, Some(waiter.kind), waiter.stack);
            self.lock = Some(waiter.lock);
        }
    }

    fn absorb(&mut self, other: Self) {
        if other.longest_ns > self.longest_ns || self.lock.is_none() {
            (self.longest_ns, self.kind, self.waiter, self.lock) =
                (other.longest_ns, other.kind, other.waiter, other.lock);
        }
        self.blocked_ns += other.blocked_ns;
        self.handoff_ns += other.handoff_ns;
        self.wall_ns += other.wall_ns;
        self.long_ns += other.long_ns;
        other
            .holders
            .ranked()
            .into_iter()
            .for_each(|(key, ns)| self.holders.add(key, ns));
    }

    fn matters(&self, duration_ns: u64) -> bool {
        let wall_ns = self.wall_ns.max(self.longest_ns);
        wall_ns >= NOTICEABLE_NS
            && (wall_ns >= duration_ns / DURATION_ONE_IN
                || self.long_ns.max(self.longest_ns) >= LONG_WAITS_NS)
    }

    fn is_start_up(&self, tables: &Tables) -> bool {
        let loads = |stack: Stack| {
            let mut methods = tables.prefixes(stack).map(|at| tables.top_method(at));
            methods.any(|method| method.name == "<clinit>" || method.name.starts_with("loadClass"))
        };
        let watched = self.holders.regroup(|(_, doing, _)| doing.map(loads));
        self.longest_ns < LONG_START_UP_NS
            && (self.kind == Some(WaitKind::ClassInit)
                || self.waiter.is_some_and(loads)
                || watched.get(true) > watched.get(false))
    }

    fn culprit(&self, least_ns: u64, tables: &Tables) -> Option<Culprit> {
        // The holds of a site that were not sampled are taken to be like those that were.
        let by_site = self.holders.regroup(|(site, ..)| Some(site));
        let watched = self.holders.regroup(|(site, doing, _)| doing.map(|_| site));
        let mut causes = Tally::default();
        for ((site, doing, inferred), ns) in self.holders.ranked() {
            let ns = match (doing, watched.get(site)) {
                (_, 0) => ns,
                (Some(_), seen) => (ns as f64 * by_site.get(site) as f64 / seen as f64) as u64,
                (None, _) => continue,
            };
            let cause = (doing.filter(|_| self.kind == Some(WaitKind::Resource)))
                .and_then(|doing| tables.behind_proxy(site, doing))
                .unwrap_or_else(|| tables.cause_at(site, doing));
            causes.add((cause, doing, inferred), ns);
        }
        let (method, ns) = causes
            .regroup(|(cause, ..)| Some(tables.top(cause).method))
            .top()?;
        let own = causes.regroup(|key| (tables.top(key.0).method == method).then_some(key));
        let ((cause, doing, _), _) = own.top()?;
        let inferred = own.regroup(|(.., inferred)| Some(inferred)).get(true) > ns / 2;
        let explains = ns >= least_ns && ns >= (self.blocked_ns - self.handoff_ns) / CAUSE_ONE_IN;
        explains.then_some(Culprit {
            cause,
            doing,
            ns,
            inferred,
        })
    }
}
