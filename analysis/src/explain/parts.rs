//! The parts of a request's time, and their sums.

use rustc_hash::FxHashMap;

use super::evidence::Range;
use super::spread::Spread;
use crate::tables::{Lock, Stack, Tables, Thread};
use crate::wait::WaitKind;

/// What a thread, or the work that it waits for, is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    /// It is in no wait, and no sample found it in a system call.
    Running,
    /// It is in a system call, or a virtual thread waits for a socket.
    Io,
    /// The JVM has stopped it to collect garbage.
    Gc,
    /// The JVM has stopped it for another reason.
    Safepoint,
    /// The process is stopped, throttled or starved.
    Cpu,
    /// The work has been handed out, and no thread has begun it.
    Queued,
    /// It has been woken, and does not run yet.
    HandOff,
    /// It waits or sleeps.
    Waiting(WaitKind),
    /// The trace does not say.
    Unknown,
}

/// One step from the request towards the thread that has its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    /// How the thread before is held up. `None` if it has handed out work, which is under way.
    pub wait: Option<State>,
    /// The lock or pool that it waits for.
    pub lock: Option<Lock>,
    /// Where it waits, up to the application's frame.
    pub waits_at: Option<Stack>,
    /// The thread that it waits for, if one is known.
    pub thread: Option<Thread>,
    /// Where that thread holds the lock, up to the application's frame.
    pub holds_at: Option<Stack>,
    /// Whether that rests on samples of other times, or on a guess at the locking frame.
    pub is_estimate: bool,
}

/// All of a request's time that has one explanation.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// What holds up the request, or the work that it handed out.
    pub kind: State,
    /// Its sum.
    pub ns: u64,
    /// The stack up to the application's method at the end of the path.
    pub cause: Option<Stack>,
    /// The path, with the threads of its longest occurrence. Empty for the request's own thread.
    pub links: Vec<Link>,
    /// What the last thread of the path does.
    pub state: State,
    /// Where that thread is, if it was seen.
    pub stack: Option<Stack>,
    /// When it occurred.
    pub spread: Spread,
}

impl State {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Io => "io",
            Self::Gc => "gc",
            Self::Safepoint => "safepoint",
            Self::Cpu => "cpu",
            Self::Queued => "queued",
            Self::HandOff => "hand-off",
            Self::Waiting(kind) => kind.as_str(),
            Self::Unknown => "unknown",
        }
    }
}

type LinkKey = (Option<State>, Option<Lock>, Option<Stack>, Option<Stack>);
type Key = (State, Option<Stack>, Vec<LinkKey>);

struct Sum {
    part: Part,
    ns: f64,
    longest: f64,
    first: u64,
}

pub(super) struct Sums {
    /// The request's time.
    whole: Range,
    sums: FxHashMap<Key, Sum>,
}

impl Sums {
    pub fn new(whole: Range) -> Self {
        let sums = FxHashMap::default();
        Self { whole, sums }
    }

    /// Adds `share` of a range in which the thread at the end of `links` was in `state` at `stack`.
    pub fn add(
        &mut self,
        links: &[Link],
        (state, stack): (State, Option<Stack>),
        ((from, to), share): (Range, f64),
        tables: &Tables,
    ) {
        let ns = to.saturating_sub(from) as f64 * share;
        if ns <= 0.0 {
            return;
        }
        let is_pause = matches!(state, State::Gc | State::Safepoint | State::Cpu);
        let own = stack.map(|stack| tables.own_frame(stack));
        let held = links.iter().rev().find_map(|link| link.holds_at);
        let cause = (links.last().and_then(|link| link.holds_at).or(own).or(held))
            .filter(|&cause| !is_pause && tables.is_app(tables.top(cause).method));
        let (links, stack) = if is_pause {
            (&[][..], None)
        } else {
            (links, stack)
        };
        let link_key = |link: &Link| (link.wait, link.lock, link.waits_at, link.holds_at);
        let key = (
            state,
            cause.map(|cause| tables.path(cause)),
            links.iter().map(link_key).collect(),
        );
        let part = || Part {
            kind: links.iter().find_map(|link| link.wait).unwrap_or(state),
            ns: 0,
            cause,
            links: links.to_vec(),
            state,
            stack,
            spread: Spread::NOWHERE,
        };
        let sum = self.sums.entry(key).or_insert_with(|| Sum {
            part: part(),
            ns: 0.0,
            longest: ns,
            first: from,
        });
        if ns > sum.longest {
            sum.part.spread = std::mem::replace(&mut sum.part, part()).spread;
            sum.longest = ns;
        }
        sum.part.spread.add((from, to), share, self.whole);
        (sum.ns, sum.first) = (sum.ns + ns, sum.first.min(from));
    }

    /// The parts in whole nanoseconds. Rounding their running total keeps the sum exact.
    pub fn finish(self) -> Vec<Part> {
        let total_ns = self.whole.1 - self.whole.0;
        let mut sums: Vec<Sum> = self.sums.into_values().collect();
        sums.sort_by(|a, b| a.first.cmp(&b.first).then(b.ns.total_cmp(&a.ns)));
        let (count, mut exact, mut given) = (sums.len(), 0.0, 0);
        let mut parts = Vec::new();
        for (index, Sum { part, ns, .. }) in sums.into_iter().enumerate() {
            exact += ns;
            let until = match index + 1 == count {
                true => total_ns,
                false => (exact.round() as u64).clamp(given, total_ns),
            };
            let ns = until - std::mem::replace(&mut given, until);
            parts.extend((ns > 0).then_some(Part { ns, ..part }));
        }
        parts
    }
}
