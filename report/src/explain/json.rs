//! Explanations for scripts, with every part.

use std::io::{self, Write};

use evtrace_analysis::explain::{Explanation, Link, Part};
use evtrace_analysis::{Analysis, Stack, Tables};
use serde_json::{Value, json};

/// Writes one object, with the list `spans`.
pub fn write_json(
    out: &mut impl Write,
    analysis: &Analysis,
    explanations: &[Explanation],
) -> io::Result<()> {
    let Analysis { tables, summary } = analysis;
    let span = |each: &Explanation| {
        let request = &each.request;
        json!({
            "name": request.name,
            "id": Some(&request.id).filter(|id| !id.is_empty()),
            "pid": request.pid,
            "thread": tables.thread_name(each.thread),
            "start": super::start_time(request),
            "start_ns": request.start,
            "duration_ns": request.duration_ns(),
            "open": request.is_open,
            "parts": each.parts.iter().map(|each| part(each, tables)).collect::<Vec<_>>(),
        })
    };
    let document = json!({
        "complete": summary.complete(),
        "lost_events": summary.lost_events,
        "spans": explanations.iter().map(span).collect::<Vec<_>>(),
    });
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

fn frame(stack: Option<Stack>, tables: &Tables) -> Option<String> {
    stack.map(|stack| tables.describe_frame(tables.top(stack)))
}

fn part(part: &Part, tables: &Tables) -> Value {
    let link = |link: &Link| {
        json!({
            "kind": link.wait.map_or("handed-out", |wait| wait.as_str()),
            "lock": link.lock.map(|lock| tables.lock_class(lock)),
            "waits_at": frame(link.waits_at, tables),
            "thread": link.thread.map(|thread| tables.thread_name(thread)),
            "holds_at": frame(link.holds_at, tables),
            "estimate": link.is_estimate,
        })
    };
    json!({
        "kind": part.kind.as_str(),
        "ns": part.ns,
        "cause": part.cause.map(|cause| tables.top_method(cause).to_string()),
        "cause_at": frame(part.cause, tables),
        "path": part.links.iter().map(link).collect::<Vec<_>>(),
        "state": part.state.as_str(),
    })
}
