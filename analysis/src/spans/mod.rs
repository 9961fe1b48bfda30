//! Follows which span each thread works for, and names the spans of waits and of their holders.
//!
//! Ids play no part here, so memory does not grow with them.

mod history;

use std::sync::{Arc, OnceLock};

use evtrace_format::{Definitions, Event, EventKind, SpanMode};
use rustc_hash::FxHashMap;

use crate::tables::{Name, SpanPath, Tables};
use crate::wait::Part;
use history::{History, Seen};

/// More open spans than this come from a program that does not close them. All are then forgotten.
pub(crate) const MOST_OPEN: usize = 1 << 18;
/// The spans around one that count.
const MOST_DEPTH: usize = 64;
/// Stands for all threads, which work for a test while no other runs.
const EVERY_THREAD: u64 = u64::MAX;

/// One span.
struct Node {
    first_name: Name,
    /// Empty while the name may still change.
    name: OnceLock<Name>,
    outer: Option<Arc<Node>>,
    depth: usize,
    /// The test that it is, or is within.
    test: Option<u64>,
}

struct Open {
    node: Arc<Node>,
    /// The threads that have entered it and not left.
    threads: Vec<u64>,
}

#[derive(Default)]
pub(crate) struct Spans {
    open: FxHashMap<u64, Open>,
    /// What each thread has entered, the innermost last.
    entered: FxHashMap<u64, Vec<u64>>,
    tests: Vec<u64>,
    history: History,
    has_detached: bool,
}

impl Spans {
    pub fn is_empty(&self) -> bool {
        self.history.is_empty()
    }

    #[cold]
    pub fn track(&mut self, event: &Event, now: u64, texts: &Definitions, tables: &mut Tables) {
        let thread = event.thread.map_or(0, |thread| thread.get());
        let mut intern = |text| {
            let name = tables.intern_name(texts.text(text).unwrap_or(SpanPath::UNKNOWN));
            tables.push_span(None, name);
            name
        };
        match event.kind {
            EventKind::SpanBegin {
                span, name, mode, ..
            } => self.begin(span, intern(name), mode, thread, now),
            EventKind::SpanName { span, name } => {
                let name = intern(name);
                (self.open.get(&span)).map(|open| open.node.name.set(name));
            }
            EventKind::SpanEnter { span, .. } => self.enter(thread, span, now),
            EventKind::SpanLeave { span } => self.leave(thread, span, now),
            EventKind::SpanEnd { span } => self.end(span, now),
            EventKind::ThreadFork { target } => {
                if let Some(test) = self.current(thread).and_then(|node| node.test) {
                    self.enter(target.get(), test, now);
                }
            }
            EventKind::ThreadExit => {
                for span in self.entered.get(&thread).cloned().unwrap_or_default() {
                    self.leave(thread, span, now);
                }
            }
            _ => {}
        }
    }

    /// Whether the span of a wait, or that of one of its holders, may still get another name.
    #[inline]
    pub fn may_rename(&self, waiter: u64, start: u64, parts: &[Part]) -> bool {
        let holders =
            (parts.iter()).filter_map(|part| Some((part.blame.holder()?.thread.id, part.start)));
        let is_open = |(thread, time)| match self.history.at(thread, time).0 {
            Seen::Span(node) => std::iter::successors(Some(node), |node| node.outer.as_deref())
                .any(|node| node.name.get().is_none()),
            Seen::Nothing | Seen::Forgotten => false,
        };
        self.has_detached && holders.chain([(waiter, start)]).any(is_open)
    }

    /// The span for which `thread` waited. Another thread may end it meanwhile, or a test may begin.
    #[inline]
    pub fn of_wait(
        &self,
        thread: u64,
        start: u64,
        end: u64,
        tables: &mut Tables,
    ) -> Option<SpanPath> {
        if self.is_empty() {
            return None;
        }
        let mut at = |time| self.path_at(thread, time, tables).0;
        at(start).or_else(|| at(start.midpoint(end)))
    }

    /// The span of each part's holder. A part in which that changes is split.
    pub fn of_holders(&self, parts: &mut Vec<Part>, tables: &mut Tables) -> Vec<Option<SpanPath>> {
        let mut spans = Vec::with_capacity(parts.len());
        for mut part in std::mem::take(parts) {
            let mut span = None;
            while let Some(holder) = part.blame.holder() {
                let is_plain = part.ns == part.end - part.start;
                let time = if is_plain {
                    part.start
                } else {
                    part.start.midpoint(part.end)
                };
                let end;
                (span, end) = self.path_at(holder.thread.id, time, tables);
                if !is_plain || end >= part.end {
                    break;
                }
                let ns = end - part.start;
                parts.push(Part { end, ns, ..part });
                spans.push(span);
                (part.start, part.ns) = (end, part.ns - ns);
            }
            parts.push(part);
            spans.push(span);
        }
        spans
    }

    /// No wait that is still to come began before `time`.
    pub fn forget_before(&mut self, time: u64, now: u64) {
        self.history.forget_before(time, now);
    }

    /// The span of a thread at `time`, and until when it lasts.
    fn path_at(&self, thread: u64, time: u64, tables: &mut Tables) -> (Option<SpanPath>, u64) {
        let (own, until) = self.history.at(thread, time);
        let (test, test_until) = match own {
            Seen::Span(node) if node.test.is_some() => (Seen::Nothing, u64::MAX),
            _ => self.history.at(EVERY_THREAD, time),
        };
        let path = [test, own]
            .into_iter()
            .fold(None, |outer, seen| match seen {
                Seen::Nothing => outer,
                Seen::Span(node) => Some(node.path(outer, tables)),
                Seen::Forgotten => {
                    let name = tables.intern_name(SpanPath::UNKNOWN);
                    Some(tables.push_span(outer, name))
                }
            });
        (path, until.min(test_until))
    }

    fn current(&self, thread: u64) -> Option<&Arc<Node>> {
        let span = self.entered.get(&thread)?.last()?;
        Some(&self.open.get(span)?.node)
    }

    fn begin(&mut self, span: u64, name: Name, mode: SpanMode, thread: u64, now: u64) {
        self.end(span, now);
        if self.open.len() == MOST_OPEN {
            (self.open, self.entered, self.tests) = Default::default();
            self.history.forget_all(now);
        }
        self.has_detached |= mode == SpanMode::Detached;
        let is_test = mode == SpanMode::Test;
        let outer = (self.current(thread)).filter(|outer| !is_test && outer.depth < MOST_DEPTH);
        let node = Arc::new(Node {
            first_name: name,
            name: match mode {
                SpanMode::Detached => OnceLock::new(),
                SpanMode::OnThread | SpanMode::Test => name.into(),
            },
            depth: outer.map_or(0, |outer| outer.depth + 1),
            test: (is_test.then_some(span)).or(outer.and_then(|outer| outer.test)),
            outer: outer.cloned(),
        });
        let threads = Vec::new();
        self.open.insert(span, Open { node, threads });
        if mode != SpanMode::Detached {
            self.enter(thread, span, now);
        }
        if is_test {
            self.tests.push(span);
            self.note_tests(now);
        }
    }

    fn enter(&mut self, thread: u64, span: u64, now: u64) {
        let Some(open) = self.open.get_mut(&span) else {
            return;
        };
        open.threads.push(thread);
        self.history.switch(thread, Some(&open.node), now);
        let entered = self.entered.entry(thread).or_default();
        entered.push(span);
        if entered.len() > MOST_DEPTH {
            let outermost = entered.remove(0);
            self.release(thread, outermost);
        }
    }

    fn leave(&mut self, thread: u64, span: u64, now: u64) {
        let Some(entered) = self.entered.get_mut(&thread) else {
            return;
        };
        if let Some(place) = entered.iter().rposition(|&each| each == span) {
            entered.remove(place);
            if entered.is_empty() {
                self.entered.remove(&thread);
            }
            self.release(thread, span);
            let node = self.current(thread).cloned();
            self.history.switch(thread, node.as_ref(), now);
        }
    }

    fn release(&mut self, thread: u64, span: u64) {
        if let Some(Open { threads, .. }) = self.open.get_mut(&span)
            && let Some(place) = threads.iter().rposition(|&each| each == thread)
        {
            threads.swap_remove(place);
        }
    }

    fn end(&mut self, span: u64, now: u64) {
        let Some(Open { node, threads }) = self.open.remove(&span) else {
            return;
        };
        node.name.get_or_init(|| node.first_name);
        for thread in threads {
            self.leave(thread, span, now);
        }
        if node.test == Some(span) {
            self.tests.retain(|&each| each != span);
            self.note_tests(now);
        }
    }

    fn note_tests(&mut self, now: u64) {
        let only = match &self.tests[..] {
            [only] => self.open.get(only).map(|open| &open.node),
            _ => None,
        };
        self.history.switch(EVERY_THREAD, only, now);
    }
}

impl Node {
    fn path(&self, root: Option<SpanPath>, tables: &mut Tables) -> SpanPath {
        let outer = (self.outer.as_ref()).map(|outer| outer.path(root, tables));
        tables.push_span(outer.or(root), *self.name.get().unwrap_or(&self.first_name))
    }
}
