//! Measures a run against budgets, and finds the holders to blame.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::budget::{Budget, Limit, Partition, Scope};
use super::diff::without_lambda_numbers;
use super::scale::{Scale, scaled};
use crate::Aspect::{HolderMethod, LockClass, WaiterMethod};
use crate::{Analysis, Blame, Grouping, Row, Sink, Tables, Wait};

/// A sink that gathers what budgets are measured in.
#[derive(Clone, Debug)]
pub struct Ledger {
    waits: Grouping,
    blame: Grouping,
}

impl Default for Ledger {
    fn default() -> Self {
        Self {
            waits: Grouping::new(&[LockClass, WaiterMethod]).apart_by_span(),
            blame: Grouping::new(&[LockClass, WaiterMethod, HolderMethod]).apart_by_span(),
        }
    }
}

impl Sink for Ledger {
    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        self.waits.wait(wait, tables);
        self.blame.wait(wait, tables);
    }
}

/// A run, ready to be measured or to serve as a baseline.
#[derive(Clone, Debug)]
pub struct Account {
    /// Its totals and names.
    pub analysis: Analysis,
    waits: Vec<Row>,
    blame: Vec<Row>,
}

/// The budgets that a run has to keep.
#[derive(Clone, Debug)]
pub struct Gate {
    /// The budgets.
    pub budgets: Vec<Budget>,
    /// Splits each budget for all waits into one for each lock class or package.
    pub per: Option<Partition>,
    /// Growth up to this is always allowed.
    pub noise_floor_ns: u64,
    /// How the baseline is scaled.
    pub scale: Scale,
}

/// How a run did against one budget.
#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    /// The budget.
    pub budget: Budget,
    /// The waits in its scope.
    pub waits: u64,
    /// Their sum, or the longest of them.
    pub actual_ns: u64,
    /// The most that passes.
    pub allowed_ns: u64,
    /// For growth: the baseline's blocked time, and the factor that it was scaled by.
    pub baseline: Option<(u64, f64)>,
    /// The holders, the most to blame first.
    pub culprits: Vec<Culprit>,
    /// The tests, or other outermost spans, with their time in the sense of [`Culprit::ns`]; the most first.
    pub spans: Vec<(String, u64)>,
}

/// A holder's part in a [`Measurement`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Culprit {
    /// The class of the lock.
    pub lock_class: String,
    /// The holder in its largest part of a wait.
    pub blame: Blame,
    /// The blocked time that it caused, its largest part of one wait, or its growth.
    pub ns: u64,
}

impl Measurement {
    /// Whether the budget was kept.
    pub fn passed(&self) -> bool {
        self.actual_ns <= self.allowed_ns
    }
}

/// The waits of one scope.
#[derive(Default)]
struct Usage<'a> {
    waits: u64,
    blocked_ns: u64,
    longest_ns: u64,
    /// By lock class and holder method: the sum, and the row with the largest part of a wait.
    holders: BTreeMap<(&'a str, &'a str), (u64, &'a Row)>,
    /// By outermost span: the sum, and the longest wait.
    spans: BTreeMap<&'a str, (u64, u64)>,
}

impl Account {
    /// Closes the ledger that an analysis filled.
    pub fn new(analysis: Analysis, ledger: &Ledger) -> Self {
        let mut blame = ledger.blame.rows(&analysis.tables);
        for row in &mut blame {
            row.key[2] = without_lambda_numbers(&row.key[2]);
        }
        Self {
            waits: ledger.waits.rows(&analysis.tables),
            blame,
            analysis,
        }
    }

    fn usage(&self, scope: &Scope) -> Usage<'_> {
        let in_scope = |row: &&Row| scope.contains(row, &self.analysis.tables);
        let mut usage = Usage::default();
        for row in self.waits.iter().filter(in_scope) {
            usage.waits += row.waits;
            usage.blocked_ns += row.blocked_ns;
            usage.longest_ns = usage.longest_ns.max(row.max_ns);
            if let Some(name) = self.analysis.tables.outermost_span(row.spans[0]) {
                let (sum, longest) = usage.spans.entry(name).or_default();
                (*sum, *longest) = (*sum + row.blocked_ns, row.max_ns.max(*longest));
            }
        }
        for row in self.blame.iter().filter(in_scope) {
            let (sum, worst) = usage
                .holders
                .entry((&row.key[0], &row.key[2]))
                .or_insert((0, row));
            *sum += row.blocked_ns;
            if row.max_ns > worst.max_ns {
                *worst = row;
            }
        }
        usage
    }

    /// The scopes that have waits, the one with the worst row first.
    fn scopes(&self, partition: Partition) -> Vec<Scope> {
        let mut scopes = Vec::new();
        for row in &self.waits {
            let scope = partition.scope_of(row, &self.analysis.tables);
            if !scopes.contains(&scope) {
                scopes.push(scope);
            }
        }
        scopes
    }
}

impl Gate {
    /// Measures `run` against each budget. Without a `baseline`, all blocked time is growth.
    pub fn measure(&self, run: &Account, baseline: Option<&Account>) -> Vec<Measurement> {
        let parts = self
            .per
            .map(|partition| run.scopes(partition))
            .unwrap_or_default();
        let mut measurements = Vec::new();
        for Budget { scope, limit } in &self.budgets {
            let splits = *scope == Scope::All && !parts.is_empty();
            for scope in if splits {
                &parts[..]
            } else {
                std::slice::from_ref(scope)
            } {
                let budget = Budget {
                    scope: scope.clone(),
                    limit: *limit,
                };
                measurements.push(self.measure_one(budget, run, baseline));
            }
        }
        measurements
    }

    fn measure_one(
        &self,
        budget: Budget,
        run: &Account,
        baseline: Option<&Account>,
    ) -> Measurement {
        let usage = run.usage(&budget.scope);
        let old = baseline
            .map(|old| old.usage(&budget.scope))
            .unwrap_or_default();
        let (actual_ns, allowed_ns, baseline, culprits) = match budget.limit {
            Limit::Blocked(ns) => (usage.blocked_ns, ns, None, usage.culprits(|_, sum, _| sum)),
            Limit::Wait(ns) => (
                usage.longest_ns,
                ns,
                None,
                usage.culprits(|_, _, row| row.max_ns),
            ),
            Limit::Growth(percent) => {
                let scale = baseline.map_or(1.0, |old| {
                    self.scale
                        .factor(&old.analysis.summary, &run.analysis.summary)
                });
                let expected_ns = scaled(old.blocked_ns, scale);
                let margin_ns = scaled(expected_ns, percent / 100.0).max(self.noise_floor_ns);
                let culprits = usage.culprits(|key, sum, _| {
                    sum.saturating_sub(
                        old.holders
                            .get(&key)
                            .map_or(0, |&(old, _)| scaled(old, scale)),
                    )
                });
                (
                    usage.blocked_ns,
                    expected_ns.saturating_add(margin_ns),
                    Some((old.blocked_ns, scale)),
                    culprits,
                )
            }
        };
        let weigh = |name: &str, (sum, longest): (u64, u64)| match (budget.limit, baseline) {
            (Limit::Wait(_), _) => longest,
            (_, Some((_, scale))) => {
                sum.saturating_sub(old.spans.get(name).map_or(0, |old| scaled(old.0, scale)))
            }
            (_, None) => sum,
        };
        let mut spans: Vec<(String, u64)> = (usage.spans.iter())
            .map(|(&name, &times)| (name.to_owned(), weigh(name, times)))
            .filter(|&(_, ns)| ns > 0)
            .collect();
        spans.sort_by_key(|&(_, ns)| Reverse(ns));
        Measurement {
            spans,
            budget,
            waits: usage.waits,
            actual_ns,
            allowed_ns,
            baseline,
            culprits,
        }
    }
}

impl<'a> Usage<'a> {
    fn culprits(&self, weigh: impl Fn((&'a str, &'a str), u64, &Row) -> u64) -> Vec<Culprit> {
        let mut culprits: Vec<Culprit> = self
            .holders
            .iter()
            .map(|(&key, &(sum, row))| Culprit {
                lock_class: key.0.to_owned(),
                blame: row.blame,
                ns: weigh(key, sum, row),
            })
            .filter(|culprit| culprit.ns > 0)
            .collect();
        culprits.sort_by_key(|culprit| Reverse(culprit.ns));
        culprits
    }
}
