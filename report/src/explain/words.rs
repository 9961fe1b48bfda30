//! The sentences of an explanation, which the terminal and the page share.

use evtrace_analysis::explain::{Explanation, Link, Part, Request, State};
use evtrace_analysis::{Stack, Tables, WaitKind};

use crate::terminal::{self, Style};
use crate::units::{duration, percent};

/// A part below one in this many of its request is only counted.
const SHOWN_FROM: u64 = 100;

/// Whether a part is large enough for a line of its own.
pub(crate) fn is_notable(part: &Part, request: &Request) -> bool {
    part.ns >= request.duration_ns() / SHOWN_FROM
}

pub(crate) struct Words<'a> {
    pub tables: &'a Tables,
    pub style: Style,
}

impl Words<'_> {
    /// `checkout 17 took 1.2 s`.
    pub fn title(&self, request: &Request) -> String {
        let mut title = terminal::name(&request.name);
        if !request.id.is_empty() {
            title += &format!(" {}", terminal::name(&request.id));
        }
        let took = match request.is_open {
            true => "was still open at the end of the trace, after",
            false => "took",
        };
        format!("{title} {took} {}", duration(request.duration_ns()))
    }

    /// When and where the request began.
    pub fn origin(&self, explanation: &Explanation) -> String {
        let request = &explanation.request;
        let thread = terminal::name(&self.tables.thread_name(explanation.thread));
        let start = super::start_time(request);
        format!("from {start}, on {thread} in process {}", request.pid)
    }

    /// The sentence that names the main cause, if there is one.
    pub fn verdict(&self, explanation: &Explanation) -> Option<String> {
        let (ns, cause) = self.main_cause(&explanation.parts)?;
        let share = percent(ns, explanation.request.duration_ns());
        let cause = self.place("", Some(cause));
        Some(format!("{share} of that is due to{cause}."))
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
    pub fn lines(&self, part: &Part) -> Vec<String> {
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
