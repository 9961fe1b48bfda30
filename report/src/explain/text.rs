//! Explanations for the terminal: each request's larger parts in the order of time, each with its path.

use std::io::{self, Write};

use evtrace_analysis::explain::{Explanation, Link, Part, State};
use evtrace_analysis::{Analysis, Stack, Tables, WaitKind};

use crate::terminal::{self, Style};
use crate::units::{counted, duration, percent};

/// A part below one in this many of its request is only counted.
const SHOWN_FROM: u64 = 100;
const MARGIN: usize = 19;

/// Writes one paragraph for each request. With `all`, no part is left out.
pub fn write_text(
    out: &mut impl Write,
    analysis: &Analysis,
    explanations: &[Explanation],
    (style, all): (Style, bool),
) -> io::Result<()> {
    let tables = &analysis.tables;
    let words = Words { tables, style };
    for (index, explanation) in explanations.iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        writeln!(out, "{}\n", words.heading(explanation))?;
        let total = explanation.request.duration_ns();
        let amount = |ns| format!("{:>10} {:>5}  ", duration(ns), percent(ns, total));
        let (shown, small): (Vec<&Part>, Vec<&Part>) =
            (explanation.parts.iter()).partition(|part| all || part.ns >= total / SHOWN_FROM);
        for part in shown {
            let mut margin = format!(" {}", amount(part.ns));
            for (depth, line) in words.lines(part).iter().enumerate() {
                writeln!(out, "{margin}{line}")?;
                margin = " ".repeat(MARGIN + 2 * (depth + 1));
            }
        }
        if !small.is_empty() {
            let ns = small.iter().map(|part| part.ns).sum();
            let parts = counted(small.len() as u64, "smaller part");
            writeln!(
                out,
                " {}{}",
                amount(ns),
                style.dim(format!("{parts}; --all shows them"))
            )?;
        }
    }
    (analysis.summary.caveats().iter())
        .try_for_each(|caveat| writeln!(out, "\n{}", style.warning(terminal::escape(caveat))))
}

struct Words<'a> {
    tables: &'a Tables,
    style: Style,
}

impl Words<'_> {
    fn heading(&self, explanation: &Explanation) -> String {
        let request = &explanation.request;
        let mut title = terminal::name(&request.name);
        if !request.id.is_empty() {
            title += &format!(" {}", terminal::name(&request.id));
        }
        let took = match request.is_open {
            true => "was still open at the end of the trace, after",
            false => "took",
        };
        let title = format!("{title} {took} {}", duration(request.duration_ns()));
        let thread = terminal::name(&self.tables.thread_name(explanation.thread));
        let place = format!(
            "from {}, on {thread} in process {}",
            super::start_time(request),
            request.pid
        );
        let mut heading = format!("{}\n{}", self.style.bold(title), self.style.dim(place));
        if let Some((ns, cause)) = self.main_cause(&explanation.parts) {
            let share = percent(ns, request.duration_ns());
            heading += &format!(
                "\n{share} of that is due to{}.",
                self.place("", Some(cause))
            );
        }
        heading
    }

    /// The method that has the most time.
    fn main_cause(&self, parts: &[Part]) -> Option<(u64, Stack)> {
        let mut by_method = std::collections::BTreeMap::new();
        for part in parts {
            if let Some(cause) = part.cause {
                let (ns, largest) =
                    (by_method.entry(self.tables.top(cause).method)).or_insert((0, (0, cause)));
                (*ns, *largest) = (*ns + part.ns, (part.ns, cause).max(*largest));
            }
        }
        let sums = by_method.into_values();
        sums.map(|(ns, (_, cause))| (ns, cause)).max()
    }

    /// ` in Cart.add (Cart.java:12)`, or nothing.
    fn place(&self, preposition: &str, stack: Option<Stack>) -> String {
        stack.map_or_else(String::new, |stack| {
            let frame = self.tables.describe_frame_briefly(self.tables.top(stack));
            format!("{preposition} {}", self.style.code(terminal::name(&frame)))
        })
    }

    /// One line for each thread of the path. Each goes on from the line before it.
    fn lines(&self, part: &Part) -> Vec<String> {
        let mut lines: Vec<String> = part.links.iter().map(|link| self.link(link)).collect();
        let own = part.stack.map(|stack| self.tables.own_frame(stack));
        let state = match part.state {
            State::Running => "ran",
            State::Io => "waited for I/O",
            State::Gc => "stood still for garbage collection",
            State::Safepoint => "stood still at a safepoint",
            State::Cpu => "got no processor",
            State::Queued => "was queued",
            State::HandOff => "was being woken",
            State::Waiting(WaitKind::Sleep) => "slept",
            State::Waiting(_) => "waited",
            State::Unknown => "did what the trace does not show",
        };
        let last = format!("{state}{}", self.place(" in", own));
        match part.links.last().zip(lines.last_mut()) {
            Some((Link { thread: None, .. }, line)) => line.push_str(match part.state {
                State::HandOff => ", free while its next owner woke",
                _ => ", whose holder the trace does not show",
            }),
            _ => lines.push(last),
        }
        for line in lines.iter_mut().skip(1) {
            line.insert_str(0, "which ");
        }
        lines
    }

    fn link(&self, link: &Link) -> String {
        let name = |thread| terminal::name(&self.tables.thread_name(thread));
        let (thread, at) = (link.thread.map(name), self.place(" in", link.waits_at));
        let Some(lock) = link.lock else {
            let thread = thread.unwrap_or_default();
            return match link.wait {
                None if at.is_empty() => format!("went on in {thread}"),
                None => format!("waited{at} for work on {thread}"),
                Some(State::Queued) => format!("had work queued for {thread}"),
                Some(_) => format!("waited{at} for {thread}"),
            };
        };
        let lock = terminal::name(&self.tables.lock_name(lock));
        let holder = thread.map_or_else(String::new, |thread| {
            let estimate = if link.is_estimate { " (estimate)" } else { "" };
            format!(
                ", held by {thread}{}{estimate}",
                self.place(" in", link.holds_at)
            )
        });
        format!("waited{at} for {lock}{holder}")
    }
}
