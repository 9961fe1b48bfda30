//! Blocked time by any list of aspects.

use std::cmp::Reverse;

use evtrace_format::Header;
use rustc_hash::FxHashMap;

use super::Aspect;
use crate::tables::{SpanPath, Stack, Tables, Thread};
use crate::tally::vote;
use crate::wait::{Blame, Part, Pause, Sink, Wait, Waiter};

/// A sink that sums blocked time into one row for each combination of keys.
#[derive(Clone, Debug)]
pub struct Grouping {
    aspects: Vec<Aspect>,
    by: By,
    /// Numbers the combinations of keys that are the same for all parts of a wait.
    waiter_keys: FxHashMap<(u32, u32, WaiterKey), u32>,
    /// Numbers the combinations of keys that are the same for a whole recording.
    label_keys: FxHashMap<Vec<Option<String>>, u32>,
    /// That of the current recording.
    label_key: u32,
    indexes: FxHashMap<(u32, HolderKey), u32>,
    rows: Vec<Row>,
    waits_seen: u64,
    /// The blocked time and the waits of each span.
    pub(crate) spans: FxHashMap<SpanPath, (u64, u64)>,
}

/// The blocked time of one combination of keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// One key for each aspect.
    pub key: Vec<String>,
    /// The sum of its parts.
    pub blocked_ns: u64,
    /// The waits that it has a part in.
    pub waits: u64,
    /// Its largest share of any one wait.
    pub max_ns: u64,
    /// The time within collection pauses.
    pub gc_ns: u64,
    /// The time within other safepoints.
    pub safepoint_ns: u64,
    /// The time for which the holder's locking frame is a best guess.
    pub inferred_ns: u64,
    /// The time in which a virtual thread kept its carrier.
    pub pinned_ns: u64,
    /// The waiter of the largest share, for the lines and handles behind the keys.
    pub waiter: Waiter,
    /// The blame of that share.
    pub blame: Blame,
    /// The spans of the waiter and of the holder, in its first share.
    pub spans: [Option<SpanPath>; 2],
    /// The holders' whole stack, as sampled: the one that has over half of the samples' time, if any has.
    pub doing: Option<Stack>,
    /// By how much time `doing` leads.
    lead_ns: u64,
    /// The last wait that it had a part in, and its share of that.
    latest: (u64, u64),
}

#[derive(Clone, Copy, Debug)]
struct By {
    kind: bool,
    lock: bool,
    lock_class: bool,
    holder_thread: bool,
    holder_code: Code,
    waiter_thread: bool,
    waiter_code: Code,
    span: bool,
    span_path: bool,
    holder_span: bool,
}

/// How much of a stack tells rows apart.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Code {
    Nothing,
    Method,
    Stack,
}

/// Kind, lock, thread and code as numbers; 0 where that aspect is not asked for.
type WaiterKey = (u8, u64, u64, u32);
/// Thread, code and span, likewise.
type HolderKey = (u64, u32, u32);

/// The codes below this stand for a missing stack, hand-off, unknown, nobody and the machine.
const FIRST_CODE: u32 = 5;

impl Code {
    #[inline]
    fn key(self, stack: Option<Stack>, tables: &Tables) -> u32 {
        match (self, stack) {
            (Self::Nothing, _) | (_, None) => 0,
            (Self::Method, Some(stack)) => FIRST_CODE + tables.top(stack).method.index() as u32,
            (Self::Stack, Some(stack)) => FIRST_CODE + tables.path(stack).index() as u32,
        }
    }
}

/// Threads of one name share a row.
#[inline]
fn thread_key(wanted: bool, thread: Thread) -> u64 {
    match thread.name {
        _ if !wanted => 0,
        Some(name) => (name.index() as u64) << 1,
        None => thread.id << 1 | 1,
    }
}

impl By {
    #[inline]
    fn waiter_key(&self, waiter: &Waiter, tables: &Tables) -> WaiterKey {
        let lock = if self.lock {
            waiter.lock.index() as u64
        } else if self.lock_class {
            let info = tables.lock(waiter.lock);
            (info.class.index() as u64) << 8 | info.class_role()
        } else {
            0
        };
        let kind = if self.kind { waiter.kind as u8 } else { 0 };
        let thread = thread_key(self.waiter_thread, waiter.thread);
        (
            kind,
            lock,
            thread,
            self.waiter_code.key(waiter.stack, tables),
        )
    }

    #[inline]
    fn span_key(&self, span: Option<SpanPath>, tables: &Tables) -> u32 {
        match span {
            Some(path) if self.span_path => path.index() as u32 + 1,
            Some(_) if self.span => tables.span_key(span),
            _ => 0,
        }
    }

    #[inline]
    fn holder_key(&self, blame: &Blame, span: Option<SpanPath>, tables: &Tables) -> HolderKey {
        match blame {
            _ if !self.holder_thread && !self.holder_span && self.holder_code == Code::Nothing => {
                (0, 0, 0)
            }
            Blame::Holder(holder) => (
                thread_key(self.holder_thread, holder.thread),
                self.holder_code.key(holder.stack, tables),
                tables.span_key(span.filter(|_| self.holder_span)),
            ),
            Blame::HandOff => (0, 1, 0),
            Blame::Unknown => (0, 2, 0),
            Blame::Nobody => (0, 3, 0),
            Blame::Cpu => (0, 4, 0),
        }
    }
}

impl Grouping {
    /// An empty grouping by `aspects`, in that order.
    pub fn new(aspects: &[Aspect]) -> Self {
        let has = |aspect| aspects.contains(&aspect);
        let code = |stack, method| match (has(stack), has(method)) {
            (true, _) => Code::Stack,
            (false, true) => Code::Method,
            (false, false) => Code::Nothing,
        };
        Self {
            aspects: aspects.to_vec(),
            by: By {
                kind: has(Aspect::Kind),
                lock: has(Aspect::Lock),
                lock_class: has(Aspect::LockClass),
                holder_thread: has(Aspect::HolderThread),
                holder_code: code(Aspect::HolderStack, Aspect::HolderMethod),
                waiter_thread: has(Aspect::WaiterThread),
                waiter_code: code(Aspect::WaiterStack, Aspect::WaiterMethod),
                span: has(Aspect::Span),
                span_path: false,
                holder_span: has(Aspect::HolderSpan),
            },
            waiter_keys: FxHashMap::default(),
            label_keys: FxHashMap::default(),
            label_key: 0,
            indexes: FxHashMap::default(),
            rows: Vec::new(),
            waits_seen: 0,
            spans: FxHashMap::default(),
        }
    }

    /// Keeps the waits of different spans in rows of their own, even if those have the same keys.
    pub(crate) fn apart_by_span(mut self) -> Self {
        self.by.span_path = true;
        self
    }

    /// The aspects that it groups by.
    pub fn aspects(&self) -> &[Aspect] {
        &self.aspects
    }

    /// The rows so far, the largest first.
    pub fn rows(&self, tables: &Tables) -> Vec<Row> {
        self.ranked(tables).collect()
    }

    /// The same one by one, since the key of a stack takes kilobytes.
    pub fn ranked<'a>(&'a self, tables: &'a Tables) -> impl Iterator<Item = Row> + 'a {
        let keys = |row: &Row| -> Vec<String> {
            let key = |&aspect: &Aspect| row.key_under(aspect, tables);
            self.aspects.iter().map(key).collect()
        };
        let mut rows: Vec<&Row> = self.rows.iter().collect();
        Self::rank(&mut rows, |row| row.blocked_ns, |row| keys(row));
        rows.into_iter().map(move |row| Row {
            key: keys(row),
            ..row.clone()
        })
    }

    /// The rows in no order, and with an empty [`Row::key`].
    pub fn sums(&self) -> &[Row] {
        &self.rows
    }

    /// Puts the `items` with the most time first. Only those that tie are asked for their `key`.
    pub fn rank<T, K: Ord>(items: &mut [T], ns: impl Fn(&T) -> u64, key: impl Fn(&T) -> K) {
        items.sort_by_cached_key(|item| Reverse(ns(item)));
        for tie in items.chunk_by_mut(|a, b| ns(a) == ns(b)) {
            tie.sort_by_cached_key(&key);
        }
    }

    #[cold]
    fn add_waiter_key(&mut self, key: (u32, u32, WaiterKey)) -> u32 {
        let number = self.waiter_keys.len() as u32;
        self.waiter_keys.insert(key, number);
        number
    }

    #[cold]
    fn add_row(
        &mut self,
        key: (u32, HolderKey),
        waiter: &Waiter,
        blame: &Blame,
        spans: [Option<SpanPath>; 2],
    ) -> u32 {
        let index = self.rows.len() as u32;
        self.indexes.insert(key, index);
        self.rows.push(Row::new(*waiter, *blame, spans));
        index
    }
}

impl Sink for Grouping {
    fn recording(&mut self, header: &Header) {
        let value = |aspect: &Aspect| aspect.label(&header.labels).cloned();
        let (values, next) = (self.aspects.iter().map(value), self.label_keys.len() as u32);
        self.label_key = *self.label_keys.entry(values.collect()).or_insert(next);
    }

    fn takes_sums(&self) -> bool {
        !self.by.holder_thread && !self.by.holder_span
    }

    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        self.waits_seen += 1;
        if let Some(span) = wait.span {
            let (ns, waits) = self.spans.entry(span).or_default();
            (*ns, *waits) = (*ns + wait.blocked_ns, *waits + 1);
        }
        let waiter_key = (
            self.label_key,
            self.by.span_key(wait.span, tables),
            self.by.waiter_key(&wait.waiter, tables),
        );
        let waiter_key = match self.waiter_keys.get(&waiter_key) {
            Some(&number) => number,
            None => self.add_waiter_key(waiter_key),
        };
        for (place, part) in wait.parts.iter().enumerate() {
            let holder_span = wait.holder_spans.get(place).copied().flatten();
            let key = (
                waiter_key,
                self.by.holder_key(&part.blame, holder_span, tables),
            );
            let index = match self.indexes.get(&key) {
                Some(&index) => index,
                None => self.add_row(key, &wait.waiter, &part.blame, [wait.span, holder_span]),
            };
            self.rows[index as usize].add(self.waits_seen, &wait.waiter, part);
        }
    }
}

impl Row {
    /// Its key under one of its grouping's aspects.
    pub fn key_under(&self, aspect: Aspect, tables: &Tables) -> String {
        aspect.key_within(self.spans, &self.waiter, &self.blame, tables)
    }

    /// Whether most of its time has a locking frame that is a best guess.
    pub fn is_inferred(&self) -> bool {
        self.inferred_ns > self.blocked_ns / 2
    }

    fn new(waiter: Waiter, blame: Blame, spans: [Option<SpanPath>; 2]) -> Self {
        Self {
            key: Vec::new(),
            blocked_ns: 0,
            waits: 0,
            max_ns: 0,
            gc_ns: 0,
            safepoint_ns: 0,
            inferred_ns: 0,
            pinned_ns: 0,
            waiter,
            blame,
            spans,
            doing: None,
            lead_ns: 0,
            latest: (0, 0),
        }
    }

    #[inline]
    fn add(&mut self, wait_number: u64, waiter: &Waiter, part: &Part) {
        // Without a branch, which would be mispredicted about once for each wait.
        let is_new = u64::from(self.latest.0 != wait_number);
        self.waits += is_new;
        self.latest = (wait_number, self.latest.1 * (1 - is_new) + part.ns);
        if self.latest.1 > self.max_ns {
            (self.max_ns, self.waiter, self.blame) = (self.latest.1, *waiter, part.blame);
        }
        self.blocked_ns += part.ns;
        match part.pause {
            Some(Pause::Gc) => self.gc_ns += part.ns,
            Some(Pause::Safepoint) => self.safepoint_ns += part.ns,
            None => {}
        }
        if let Some(holder) = part.blame.holder() {
            self.inferred_ns += if holder.inferred { part.ns } else { 0 };
            if let Some(doing) = holder.doing {
                vote(&mut self.doing, &mut self.lead_ns, doing, part.ns);
            }
        }
        if waiter.pinned {
            self.pinned_ns += part.ns;
        }
    }
}
