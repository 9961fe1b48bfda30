//! Phrases that the page, the diff and the check have in common.

use evtrace_analysis::{Blame, Deadlock, Frame, OpenWait, SpanKind, Stack, Tables};

use crate::terminal;

/// The key of what is merged to keep an output small.
pub const OTHER_KEY: &str = "[other]";

/// `Cart.java:12`, or as much of that as is known.
pub fn place(frame: Frame, tables: &Tables) -> String {
    match (tables.method(frame.method).file.as_str(), frame.line) {
        ("", _) => String::new(),
        (file, 0) => file.to_owned(),
        (file, line) => format!("{file}:{line}"),
    }
}

/// The locking frame with its place, or the key that stands in for it.
pub fn locking_frame(stack: Result<Stack, &str>, tables: &Tables) -> String {
    stack.map_or_else(str::to_owned, |stack| {
        tables.describe_frame(tables.top(stack))
    })
}

/// A stack's frames from the innermost, each fit for one line.
pub fn stack_lines(stack: Option<Stack>, tables: &Tables) -> Vec<String> {
    let prefixes = stack.into_iter().flat_map(|stack| tables.prefixes(stack));
    prefixes
        .map(|prefix| terminal::name(&tables.describe_frame(tables.top(prefix))))
        .collect()
}

/// One thread's place in a deadlock. Its names are fit for one line.
pub struct Link {
    pub thread: String,
    pub lock: String,
    pub holder: String,
}

/// The threads of a deadlock, each waiting for the next.
pub fn links(deadlock: &Deadlock, tables: &Tables) -> Vec<Link> {
    let link = |wait: &OpenWait| Link {
        thread: terminal::name(&tables.thread_name(wait.waiter.thread)),
        lock: terminal::name(&tables.lock_name(wait.waiter.lock)),
        holder: terminal::name(&wait.holder.map_or(Blame::UNKNOWN.into(), |holder| {
            tables.thread_name(holder.thread)
        })),
    };
    deadlock.waits.iter().map(link).collect()
}

/// The title of a timeline's lane for spans of one kind.
pub fn span_title(kind: SpanKind) -> &'static str {
    match kind {
        SpanKind::Gc => "GC pauses",
        SpanKind::Safepoint => "Safepoints",
        SpanKind::Marker => "Markers",
        SpanKind::Lost => "Lost events",
    }
}
