//! The schema. docs/reference/parquet.md says what each column means.

use evtrace_analysis::{Evidence, Holder, Lock, Pause, SpanPath, Stack, Thread};
use evtrace_format::Header;

use super::values::Row;
use crate::share::export::cause;

/// A text by what it is made from, so that it is made once for a row group.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Text {
    Fixed(&'static str),
    Recording,
    Program,
    Lock(Lock),
    LockClass(Lock),
    Thread(Thread),
    Method(Stack),
    Stack(Stack),
    Cause(Stack, Option<Stack>),
    Span(SpanPath),
}

pub(super) enum Values {
    /// A moment on the recording's clock.
    Time(fn(&Row<'_>) -> u64),
    /// A length of time.
    Nanos(fn(&Row<'_>) -> u64),
    Number(fn(&Row<'_>) -> Option<u64>),
    Flag(fn(&Row<'_>) -> bool),
    Text(fn(&Row<'_>) -> Option<Text>),
}

pub(super) struct Column {
    pub name: &'static str,
    pub values: Values,
}

/// It follows the [`COLUMNS`].
pub(super) const LABELS: &str = "required group labels (MAP) {
    repeated group key_value { required binary key (STRING); required binary value (STRING); }
}";

const fn column(name: &'static str, values: Values) -> Column {
    Column { name, values }
}

const fn text(name: &'static str, text: fn(&Row<'_>) -> Option<Text>) -> Column {
    column(name, Values::Text(text))
}

const fn number(name: &'static str, number: fn(&Row<'_>) -> Option<u64>) -> Column {
    column(name, Values::Number(number))
}

pub(super) const COLUMNS: &[Column] = &[
    column("start_time", Values::Time(|row| row.part.start)),
    column("end_time", Values::Time(|row| row.part.end)),
    column("blocked_ns", Values::Nanos(|row| row.part.ns)),
    number("waits", |row| Some(row.is_largest.into())),
    number("wait_id", |row| Some(row.whole.id)),
    column("wait_start_time", Values::Time(|row| row.whole.start)),
    column("wait_ns", Values::Nanos(|row| row.whole.ns)),
    text("outcome", |row| {
        Some(Text::Fixed(row.whole.outcome.as_str()))
    }),
    text("kind", |row| {
        Some(Text::Fixed(row.whole.waiter.kind.as_str()))
    }),
    text("lock", |row| Some(Text::Lock(row.whole.waiter.lock))),
    text("lock_class", |row| {
        Some(Text::LockClass(row.whole.waiter.lock))
    }),
    number("lock_id", |row| {
        Some(row.whole.waiter.lock.index() as u64 + 1)
    }),
    text("cause", |row| {
        Some(match row.part.blame.stack() {
            Ok(stack) => Text::Cause(stack, holder(row)?.doing),
            Err(stand_in) => Text::Fixed(stand_in),
        })
    }),
    text("waiter_thread", |row| {
        Some(Text::Thread(row.whole.waiter.thread))
    }),
    number("waiter_thread_id", |row| Some(row.whole.waiter.thread.id)),
    text("waiter_method", |row| {
        row.whole.waiter.stack.map(Text::Method)
    }),
    text("waiter_stack", |row| {
        row.whole.waiter.stack.map(Text::Stack)
    }),
    text("holder_thread", |row| {
        Some(Text::Thread(holder(row)?.thread))
    }),
    number("holder_thread_id", |row| Some(holder(row)?.thread.id)),
    text("holder_method", |row| holder(row)?.stack.map(Text::Method)),
    number("holder_line", |row| {
        let line = row.tables.top(holder(row)?.stack?).line;
        (line > 0).then_some(line.into())
    }),
    text("holder_stack", |row| holder(row)?.stack.map(Text::Stack)),
    text("holder_doing", |row| holder(row)?.doing.map(Text::Stack)),
    text("span", |row| row.whole.span.map(Text::Span)),
    text("holder_span", |row| row.holder_span.map(Text::Span)),
    text("evidence", |row| {
        evidence(row.part.evidence).map(Text::Fixed)
    }),
    column(
        "inferred",
        Values::Flag(|row| holder(row).is_some_and(|holder| holder.inferred)),
    ),
    column("pinned", Values::Flag(|row| row.whole.waiter.pinned)),
    text("pause", |row| row.part.pause.map(pause).map(Text::Fixed)),
    text("recording", |_| Some(Text::Recording)),
    text("program", |_| Some(Text::Program)),
    number("pid", |row| Some(row.header.pid.into())),
];

impl Column {
    pub fn declaration(&self) -> String {
        let (kind, annotation) = match self.values {
            // Spark reads no finer timestamps.
            Values::Time(_) => ("required int64", "(TIMESTAMP(MICROS, true))"),
            Values::Nanos(_) => ("required int64", ""),
            Values::Number(_) => ("optional int64", ""),
            Values::Flag(_) => ("required boolean", ""),
            Values::Text(_) => ("optional binary", "(STRING)"),
        };
        format!("{kind} {} {annotation};", self.name)
    }

    /// Whether a dictionary would only cost time.
    pub fn is_mostly_distinct(&self) -> bool {
        matches!(self.values, Values::Time(_) | Values::Nanos(_)) || self.name == "wait_id"
    }
}

impl Text {
    pub fn spell(self, row: &Row<'_>) -> String {
        let tables = row.tables;
        match self {
            Self::Fixed(text) => text.to_owned(),
            Self::Recording => recording_id(row.header),
            Self::Program => row.header.program.clone(),
            Self::Lock(lock) => tables.lock_name(lock),
            Self::LockClass(lock) => tables.lock_class(lock),
            Self::Thread(thread) => tables.thread_name(thread).into_owned(),
            Self::Method(stack) => tables.top_method(stack).to_string(),
            Self::Stack(stack) => tables.stack_key(stack),
            Self::Span(path) => tables.span_name(Some(path)).to_owned(),
            Self::Cause(..) => cause(&row.part.blame, tables),
        }
    }
}

/// As text, since not every reader has unsigned numbers.
pub(super) fn recording_id(header: &Header) -> String {
    format!("{:016x}", header.recording)
}

fn holder<'a>(row: &Row<'a>) -> Option<&'a Holder> {
    row.part.blame.holder()
}

fn evidence(evidence: Evidence) -> Option<&'static str> {
    match evidence {
        Evidence::Release => Some("release"),
        Evidence::Sample => Some("sample"),
        Evidence::Statistical => Some("statistical"),
        Evidence::Owner => Some("owner"),
        Evidence::None => None,
    }
}

fn pause(pause: Pause) -> &'static str {
    match pause {
        Pause::Gc => "gc",
        Pause::Safepoint => "safepoint",
    }
}
