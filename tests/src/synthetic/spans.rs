//! Spans in a synthetic trace, and what threads do within them.

use std::path::Path;

use evtrace_format::{EndReason, EventKind, IdPiece, Nanos, SpanMode, ThreadId};

use super::stories::RUN;
use super::{HOSTILE_NAMES, MS, Party, Script};
use crate::Trace;

impl Script {
    /// `thread` begins a span, whose number this returns.
    pub fn begin(&mut self, thread: ThreadId, mode: SpanMode, name: &str, id: &str) -> u64 {
        let (span, name) = (self.next_id().into(), self.text(name));
        let pieces = id.as_bytes().chunks(size_of::<IdPiece>());
        let mut pieces: Vec<_> = pieces.map(IdPiece::of).collect();
        let id = pieces.pop().unwrap_or_default();
        for id in pieces {
            self.event(Some(thread), EventKind::SpanId { span, id });
        }
        let begin = EventKind::SpanBegin {
            span,
            name,
            id,
            mode,
        };
        self.event(Some(thread), begin);
        span
    }

    /// `thread` closes a span.
    pub fn end(&mut self, thread: ThreadId, span: u64) {
        self.event(Some(thread), EventKind::SpanEnd { span });
    }

    /// `thread` works for a span while `body` goes on.
    pub fn span(&mut self, thread: ThreadId, name: &str, id: &str, body: impl FnOnce(&mut Self)) {
        let span = self.begin(thread, SpanMode::OnThread, name, id);
        body(self);
        self.end(thread, span);
    }

    /// `party` sleeps for `ns`.
    pub fn sleep(&mut self, party: Party, ns: u64) {
        let (stack, timeout) = (Some(party.stack), Nanos(ns));
        self.event(Some(party.thread), EventKind::SleepBegin { stack, timeout });
        self.pass(ns);
        self.event(Some(party.thread), EventKind::SleepEnd);
    }

    /// The observer finds `party` running, or else in a system call.
    pub fn observe(&mut self, party: Party, running: bool) {
        let stack = Some(party.stack);
        self.event(
            Some(party.thread),
            EventKind::ThreadSample { stack, running },
        );
    }
}

/// The spans of the thread `web`, one after another:
///
/// | Name | Id | Time |
/// |---|---|---|
/// | `checkout` | `order-7` | 400 ms from 100 ms on, as below |
/// | `retry` | None | Twice 200 ms: 40 methods sleep for 5 ms each |
/// | Each of [`HOSTILE_NAMES`] | The same | 30 ms, asleep in a method of that name |
/// | `lookup` | `1` to `12` | As many milliseconds |
///
/// The checkout sleeps 40 ms in `Order.parse`, runs 60 ms in `Order.total` around a collection of
/// 20 ms, sleeps 10 ms in `parse` again, and reads from a socket for 70 ms in `Order.charge`. It then
/// waits 200 ms for `Report.export`, which waits for `Rates.refresh`, which sleeps.
pub fn requests(path: &Path) -> Trace {
    const SLEEP: (&str, &str) = ("java.lang.Thread", "sleep");
    let mut script = Script::new(path, "shop.Main");
    let thread = script.thread("web");
    let at = |script: &mut Script, method: (&str, &str), doing: &[(&str, &str)]| Party {
        thread,
        stack: script.stack_beyond(&[RUN, method], doing, 12),
    };
    let parse = at(&mut script, ("shop.Order", "parse"), &[SLEEP]);
    let total = at(&mut script, ("shop.Order", "total"), &[]);
    let read = ("sun.nio.ch.SocketDispatcher", "read0");
    let charge = at(&mut script, ("shop.Order", "charge"), &[read]);
    let price = at(&mut script, ("shop.Order", "price"), &[]);
    let export = script.party("reporter", &[RUN, ("shop.Report", "export")], 30);
    let refresh = script.party("refresher", &[RUN, ("shop.Rates", "refresh")], 50);
    let (prices, rates) = (script.lock("shop.Prices"), script.lock("shop.Rates"));

    script.pass(100 * MS);
    script.span(thread, "checkout", "order-7", |script| {
        script.sleep(parse, 40 * MS);
        script.pass(30 * MS);
        script.collect(20 * MS);
        script.pass(10 * MS);
        script.observe(total, true);
        script.pass(20 * MS);
        script.sleep(parse, 10 * MS);
        script.pass(10 * MS);
        script.observe(charge, false);
        script.pass(60 * MS);
        script.block(rates, refresh, export);
        script.block(prices, export, price);
        script.sleep(refresh, 200 * MS);
        script.hand_over(rates, refresh, export, 0);
        script.hand_over(prices, export, price, 0);
    });
    for _ in 0..2 {
        script.span(thread, "retry", "", |script| {
            for step in 0..40 {
                let step = at(script, ("shop.Retry", &format!("step{step}")), &[SLEEP]);
                script.sleep(step, 5 * MS);
            }
        });
    }
    for name in HOSTILE_NAMES {
        let sleeper = at(&mut script, (name, name), &[SLEEP]);
        script.span(thread, name, name, |script| script.sleep(sleeper, 30 * MS));
    }
    for ms in 1..=12 {
        script.span(thread, "lookup", &ms.to_string(), |script| {
            script.pass(ms * MS)
        });
    }
    script.finish(EndReason::VmExit)
}
