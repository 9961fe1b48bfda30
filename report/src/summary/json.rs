//! A report as JSON. Fields may be added, but none renamed or removed.

use std::cmp::Reverse;
use std::io::{self, Write};

use evtrace_analysis::{
    Analysis, Aspect, Deadlock, Grouping, Lock, Pauses, Row, Stack, Tables, Worst, WorstWait,
};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::worst::when;
use crate::findings::Described;

/// `locks` tells of this many at most; `--by lock` has them all.
const MOST_LOCKS: usize = 100;

#[derive(Serialize)]
struct Report<'a> {
    findings: Vec<Described>,
    duration_ns: u64,
    waits: u64,
    blocked_ns: u64,
    spinning_ns: u64,
    handoff_ns: u64,
    unknown_ns: u64,
    cpu_ns: u64,
    lost_events: u64,
    complete: bool,
    idle: bool,
    filters: Value,
    labels: Vec<&'a evtrace_format::Labels>,
    open_waits: u64,
    pinned_waits: u64,
    stackless_ns: u64,
    gc_ns: u64,
    safepoint_ns: u64,
    caveats: Vec<String>,
    deadlocks: Vec<Value>,
    gc: Value,
    safepoints: Vec<Value>,
    agent: Option<Value>,
    locks: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    worst: Option<Vec<Value>>,
    by: Vec<&'static str>,
    #[serde(serialize_with = "rows")]
    rows: (&'a Grouping, &'a Tables),
}

#[derive(Serialize)]
struct JsonRow {
    key: Vec<String>,
    blocked_ns: u64,
    waits: u64,
    max_ns: u64,
    gc_ns: u64,
    safepoint_ns: u64,
    pinned_ns: u64,
    inferred: bool,
    doing: Option<String>,
}

/// Writes the totals and all rows as one object.
pub fn write_json(
    out: &mut dyn Write,
    analysis: &Analysis,
    grouping: &Grouping,
    worst: Option<&Worst>,
) -> io::Result<()> {
    let Analysis { tables, summary } = analysis;

    let report = Report {
        findings: Described::all(analysis.findings(), tables),
        cpu_ns: summary.cpu_ns,
        duration_ns: summary.duration_ns,
        waits: summary.waits,
        blocked_ns: summary.blocked_ns,
        spinning_ns: summary.spinning_ns,
        handoff_ns: summary.handoff_ns,
        unknown_ns: summary.unknown_ns,
        lost_events: summary.lost_events,
        complete: summary.complete(),
        idle: summary.idle,
        filters: crate::filters::json(&summary.filter),
        labels: (summary.recordings.iter())
            .map(|recording| &recording.header.labels)
            .collect(),
        open_waits: summary.open_waits,
        pinned_waits: summary.pinned_waits,
        stackless_ns: summary.stackless_ns,
        gc_ns: summary.gc_ns,
        safepoint_ns: summary.safepoint_ns,
        caveats: summary.caveats(),
        deadlocks: summary
            .deadlocks
            .iter()
            .map(|cycle| deadlock(cycle, tables))
            .collect(),
        gc: pauses(&summary.gc),
        safepoints: summary
            .safepoints
            .iter()
            .map(|(operation, each)| safepoints(operation, each))
            .collect(),
        agent: summary.agent_cost().map(|cost| {
            json!({
                "background_ns": cost.background_ns,
                "probes_ns": cost.probes_ns,
                "stack_hits": cost.stack_hits,
                "stack_misses": cost.stack_misses,
            })
        }),
        locks: locks(tables),
        worst: worst.map(|worst| {
            worst
                .waits()
                .map(|wait| worst_wait(wait, analysis))
                .collect()
        }),
        by: grouping
            .aspects()
            .iter()
            .map(|aspect| aspect.as_str())
            .collect(),
        rows: (grouping, tables),
    };
    serde_json::to_writer_pretty(&mut *out, &report)?;
    writeln!(out)
}

fn rows<S: Serializer>(
    (grouping, tables): &(&Grouping, &Tables),
    out: S,
) -> Result<S::Ok, S::Error> {
    out.collect_seq(grouping.ranked(tables).map(|each| row(each, tables)))
}

fn row(row: Row, tables: &Tables) -> JsonRow {
    JsonRow {
        blocked_ns: row.blocked_ns,
        waits: row.waits,
        max_ns: row.max_ns,
        gc_ns: row.gc_ns,
        safepoint_ns: row.safepoint_ns,
        pinned_ns: row.pinned_ns,
        inferred: row.is_inferred(),
        doing: stack(row.doing, tables),
        key: row.key,
    }
}

fn pauses(pauses: &Pauses) -> Value {
    json!({ "count": pauses.count, "total_ns": pauses.total_ns, "max_ns": pauses.max_ns })
}

fn safepoints(operation: &str, each: &Pauses) -> Value {
    let mut value = pauses(each);
    value["operation"] = operation.into();
    value
}

fn stack(stack: Option<Stack>, tables: &Tables) -> Option<String> {
    stack.map(|stack| tables.stack_key(stack))
}

fn deadlock(deadlock: &Deadlock, tables: &Tables) -> Value {
    let threads: Vec<_> = deadlock
        .waits
        .iter()
        .map(|wait| tables.thread_name(wait.waiter.thread))
        .collect();
    let waits = deadlock.waits.iter().map(|wait| {
        json!({
            "thread": tables.thread_name(wait.waiter.thread),
            "stack": stack(wait.waiter.stack, tables),
            "lock": tables.lock_key(wait.waiter.lock),
            "lock_class": tables.lock_class(wait.waiter.lock),
            "since_ns": wait.since,
            "holder": wait.holder.map(|holder| tables.thread_name(holder.thread)),
            "holder_stack": stack(wait.holder.and_then(|holder| holder.stack), tables),
        })
    });
    json!({ "threads": threads, "waits": waits.collect::<Value>() })
}

fn locks(tables: &Tables) -> Vec<Value> {
    let mut locks: Vec<Lock> = tables
        .locks()
        .filter(|&lock| tables.lock(lock).blocked_ns > 0)
        .collect();
    locks.sort_by_key(|&lock| Reverse(tables.lock(lock).blocked_ns));
    let describe = |&lock: &Lock| {
        let info = tables.lock(lock);
        json!({
            "lock": tables.lock_key(lock),
            "lock_class": tables.lock_class(lock),
            "blocked_ns": info.blocked_ns,
            "evidence": if info.sampled_ns > info.blocked_ns / 2 { "samples" } else { "events" },
            "sampled_ns": info.sampled_ns,
            "owner_samples": info.samples.owners,
            "stack_samples": info.samples.stacks,
        })
    };
    locks.iter().take(MOST_LOCKS).map(describe).collect()
}

fn worst_wait(wait: &WorstWait, analysis: &Analysis) -> Value {
    let (tables, waiter) = (&analysis.tables, &wait.waiter);
    let (offset, wall) = when(wait, analysis);
    let holders = wait.shares.iter().map(|(blame, ns)| {
        json!({
            "thread": Aspect::HolderThread.key(waiter, blame, tables),
            "stack": Aspect::HolderStack.key(waiter, blame, tables),
            "inferred": blame.holder().is_some_and(|holder| holder.inferred),
            "doing": stack(blame.holder().and_then(|holder| holder.doing), tables),
            "blocked_ns": ns,
        })
    });
    json!({
        "blocked_ns": wait.blocked_ns,
        "start_ns": wait.start,
        "offset_ns": offset,
        "time": wall,
        "outcome": wait.outcome.as_str(),
        "kind": waiter.kind.as_str(),
        "reentry": waiter.reentry,
        "pinned": waiter.pinned,
        "lock": tables.lock_key(waiter.lock),
        "thread": tables.thread_name(waiter.thread),
        "stack": stack(waiter.stack, tables),
        "holders": holders.collect::<Value>(),
    })
}
