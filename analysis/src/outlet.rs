//! The last step of the analysis: applies the filter, keeps the totals and feeds the sink.

use evtrace_format::Header;

use crate::blame::Output;
use crate::filter::{Filter, Selection, Window};
use crate::findings::Costs;
use crate::spans::Spans;
use crate::summary::Summary;
use crate::tables::Tables;
use crate::wait::{Outcome, Part, Sink, Span, SpanKind, Wait, Waiter};
use crate::waits::Finished;

/// A wait is held back until the names of its spans are final, but for no longer than this, and
/// with no more parts than this in all.
const LONGEST_HOLD_NS: u64 = 30_000_000_000;
const MOST_HELD_PARTS: usize = 100_000;

pub(crate) struct Outlet<S> {
    pub summary: Summary,
    pub sink: S,
    pub costs: Costs,
    pub spans: Spans,
    /// Whether the sink gets idle waits beside contention.
    pub passes_idle: bool,
    held: Vec<(Finished, Vec<Part>)>,
    held_parts: usize,
    selection: Selection,
    window: Window,
}

impl<S: Sink> Outlet<S> {
    pub fn new(filter: Filter, sink: S) -> Self {
        Self {
            summary: Summary {
                idle: filter.idle,
                filter: filter.clone(),
                ..Summary::default()
            },
            sink,
            costs: Costs::default(),
            spans: Spans::default(),
            passes_idle: false,
            held: Vec::new(),
            held_parts: 0,
            window: Window::new(&filter, &Header::default()),
            selection: Selection::new(filter),
        }
    }

    pub fn begin(&mut self, header: &Header) {
        self.window = Window::new(&self.selection.filter, header);
        self.spans = Spans::default();
        self.sink.recording(header);
    }

    pub fn wants_idle(&self) -> bool {
        self.summary.idle || self.passes_idle
    }

    /// Hands over the waits that need no longer be held. No other that is to come began before `settled_until`.
    pub fn end_batch(&mut self, settled_until: u64, now: u64, is_final: bool, tables: &mut Tables) {
        self.held_parts = 0;
        for (wait, mut parts) in std::mem::take(&mut self.held) {
            if is_final || now.saturating_sub(wait.end) > LONGEST_HOLD_NS {
                self.deliver(&wait, &mut parts, tables);
            } else {
                self.emit(&wait, &mut parts, tables);
            }
        }
        let starts = self.held.iter().map(|(wait, _)| wait.start);
        self.spans
            .forget_before(starts.fold(settled_until, u64::min), now);
    }

    pub fn marker(&mut self, name: &str, time: u64) {
        self.window.marker(name, time);
        self.span(SpanKind::Marker, name, time, time);
    }

    /// A loss counts even outside the range: the start of a wait within it may be among the lost.
    pub fn loss(&mut self, count: u64, start: u64, end: u64) {
        self.summary.lost_events = self.summary.lost_events.saturating_add(count);
        self.span(SpanKind::Lost, "", start, end);
    }

    /// A sample of spinning has no stack and no span, so a filter on those leaves it out.
    pub fn spin(&mut self, spinner: &Waiter, time: u64, ns: u64, tables: &Tables) {
        let filter = &self.selection.filter;
        let patterns = [&filter.include, &filter.exclude, &filter.spans];
        if patterns.iter().all(|list| list.is_empty())
            && self.window.clip(time, time).is_some()
            && self.selection.admits(spinner, tables)
        {
            self.summary.spinning_ns = self.summary.spinning_ns.saturating_add(ns);
        }
    }

    pub fn span(&mut self, kind: SpanKind, name: &str, start: u64, end: u64) {
        let Some((start, end)) = self.window.clip(start, end) else {
            return;
        };
        match kind {
            SpanKind::Gc => self.summary.gc.add(end - start),
            SpanKind::Safepoint => self
                .summary
                .safepoints
                .entry(name.to_owned())
                .or_default()
                .add(end - start),
            SpanKind::Marker | SpanKind::Lost => {}
        }
        self.sink.span(&Span {
            kind,
            name,
            start,
            end,
        });
    }

    pub fn idle_wait(&mut self, wait: &Finished, part: Part, tables: &mut Tables) {
        if self.passes_idle {
            let wait = Wait {
                waiter: wait.waiter,
                start: wait.start,
                end: wait.end,
                blocked_ns: part.ns,
                outcome: wait.outcome,
                woken_by: wait.woken_by,
                parts: &[part],
                span: None,
                holder_spans: &[],
            };
            self.sink.wait(&wait, tables);
        } else if let Some((start, end)) = self.window.clip(wait.start, wait.end) {
            self.emit(
                wait,
                &mut vec![Part {
                    start,
                    end,
                    ns: end - start,
                    ..part
                }],
                tables,
            );
        }
    }
}

impl<S: Sink> Output for Outlet<S> {
    fn window(&self) -> &Window {
        &self.window
    }

    fn takes_sums(&self) -> bool {
        self.sink.takes_sums()
    }

    fn emit(&mut self, wait: &Finished, parts: &mut Vec<Part>, tables: &mut Tables) {
        if self.held_parts < MOST_HELD_PARTS
            && self
                .spans
                .may_rename(wait.waiter.thread.id, wait.start, parts)
        {
            self.held_parts += parts.len();
            self.held.push((*wait, parts.clone()));
        } else {
            self.deliver(wait, parts, tables);
        }
    }
}

impl<S: Sink> Outlet<S> {
    #[inline]
    fn deliver(&mut self, wait: &Finished, parts: &mut Vec<Part>, tables: &mut Tables) {
        let &Finished {
            waiter,
            outcome,
            woken_by,
            ..
        } = wait;
        if waiter.kind.is_idle() != self.summary.idle {
            return;
        }
        if outcome == Outcome::Acquired {
            let longest_ns = &mut tables.lock_mut(waiter.lock).longest_ns;
            *longest_ns = (wait.end - wait.start).max(*longest_ns);
        }
        if let Some(stack) = waiter.stack {
            let method = tables.top(stack).method;
            tables
                .lock_mut(waiter.lock)
                .vote(method, wait.end - wait.start);
        }
        let Some((start, end)) = self.window.clip(wait.start, wait.end) else {
            return;
        };
        let span = self
            .spans
            .of_wait(waiter.thread.id, wait.start, wait.end, tables);
        if !self.selection.admits(&waiter, tables) || !self.selection.admits_span(span, tables) {
            return;
        }
        let undecided = self.selection.retain_parts(&waiter, parts, tables);
        self.summary.undecided.waiter_ns += undecided.waiter_ns;
        self.summary.undecided.holder_ns += undecided.holder_ns;
        if parts.is_empty() {
            return;
        }
        let holder_spans = match self.spans.is_empty() || self.sink.takes_sums() {
            true => Vec::new(),
            false => self.spans.of_holders(parts, tables),
        };
        let (mut blocked_ns, mut sampled_ns) = (0, 0);
        for part in parts.iter() {
            blocked_ns += part.ns;
            sampled_ns += if part.evidence.is_sampled() {
                part.ns
            } else {
                0
            };
        }
        tables.join_family(waiter.lock, waiter.stack);
        let lock = tables.lock_mut(waiter.lock);
        lock.blocked_ns += blocked_ns;
        lock.sampled_ns += sampled_ns;
        let wait = Wait {
            waiter,
            start,
            end,
            blocked_ns,
            outcome,
            woken_by,
            parts,
            span,
            holder_spans: &holder_spans,
        };
        self.summary.add_wait(&wait);
        if !self.summary.idle {
            self.costs.add(&wait, tables);
        }
        self.sink.wait(&wait, tables);
    }
}
