//! The last step of the analysis: applies the filter, keeps the totals and feeds the sink.

use evtrace_format::Header;

use crate::blame::Output;
use crate::filter::{Filter, Selection, Window};
use crate::findings::Costs;
use crate::summary::Summary;
use crate::tables::Tables;
use crate::wait::{Outcome, Part, Sink, Span, SpanKind, Wait};
use crate::waits::Finished;

pub(crate) struct Outlet<S> {
    pub summary: Summary,
    pub sink: S,
    pub costs: Costs,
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
            window: Window::new(&filter, &Header::default()),
            selection: Selection::new(filter),
        }
    }

    pub fn begin(&mut self, header: &Header) {
        self.window = Window::new(&self.selection.filter, header);
        self.sink.recording(header);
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
        if let Some((start, end)) = self.window.clip(wait.start, wait.end) {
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
        if !self.selection.admits(&waiter, tables) {
            return;
        }
        let undecided = self.selection.retain_parts(&waiter, parts, tables);
        self.summary.undecided.waiter_ns += undecided.waiter_ns;
        self.summary.undecided.holder_ns += undecided.holder_ns;
        if parts.is_empty() {
            return;
        }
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
        };
        self.summary.add_wait(&wait);
        if !self.summary.idle {
            self.costs.add(&wait, tables);
        }
        self.sink.wait(&wait, tables);
    }
}
