//! Follows a request's critical path: along its thread, and at each wait into the thread that ended it.
//!
//! Every function here accounts for exactly the range that it is given, times the current share.

use super::evidence::{Evidence, PAUSES, Range, Rest, Sample, is_for_work};
use super::find::Request;
use super::jobs::{Job, Jobs};
use super::parts::{Link, Part, State, Sums};
use crate::tables::{Stack, Tables, Thread};
use crate::wait::{self, Blame, WaitKind};

/// A path is followed through this many threads.
const MOST_LINKS: usize = 32;
/// Work that is passed from thread to thread is followed back this far, each time on our own stack.
const MOST_STAGES: usize = 1000;
/// After this many steps for one request, a wait goes to its holder without a look at that thread.
const MOST_STEPS: usize = 2_000_000;
/// Waking all who wait for one future takes less than this, also on a busy machine.
const ONE_COMPLETION_NS: u64 = 5_000_000;
/// The agent looks at a resting thread again after a quarter of its rest so far, and within 80 ms.
/// So it moved on about half of that before the next sample.
const LATE_BY_ONE_IN: u64 = 8;
const MOST_LATE_NS: u64 = 40_000_000;

struct Path<'a> {
    request: &'a Request,
    evidence: &'a Evidence,
    tables: &'a Tables,
    jobs: Jobs<'a>,
    links: Vec<Link>,
    /// The threads whose waits are being explained.
    waiting: Vec<u64>,
    /// Below 1 where several threads hold a resource at once.
    share: f64,
    steps: usize,
    stages: usize,
    sums: Sums,
}

pub(super) fn follow(request: &Request, evidence: &Evidence, tables: &Tables) -> Vec<Part> {
    let mut path = Path {
        request,
        evidence,
        tables,
        jobs: Jobs::new(request, evidence, tables),
        links: Vec::new(),
        waiting: Vec::new(),
        share: 1.0,
        steps: 0,
        stages: 0,
        sums: Sums::new((request.start, request.end)),
    };
    let (start, end) = (request.start, request.end);
    let known = evidence.full_since.unwrap_or(end).clamp(start, end);
    if request.last_thread == request.thread {
        path.thread(request.thread, (start, known));
    } else {
        path.hand_over(request.last_thread, (start, known));
    }
    path.add(State::Unknown, None, (known, end));
    path.sums.finish()
}

const HANDED_OUT: Link = Link {
    wait: None,
    lock: None,
    waits_at: None,
    thread: None,
    holds_at: None,
    is_estimate: false,
};

impl Path<'_> {
    fn add(&mut self, state: State, stack: Option<Stack>, (from, to): Range) {
        // A pause delays only a thread that would have run.
        let pauses = match state {
            State::Running | State::HandOff => &self.evidence.pauses[..],
            _ => &[],
        };
        let mut at = from;
        while at < to {
            let (mut paused, mut until) = (None, to);
            for (pause, ranges) in PAUSES.into_iter().zip(pauses) {
                let next = ranges.get(ranges.partition_point(|range| range.1 <= at));
                match next.filter(|range| range.1 > at) {
                    Some(&(start, _)) if start > at => until = until.min(start),
                    Some(&(_, end)) => (paused, until) = (paused.or(Some(pause)), until.min(end)),
                    None => {}
                }
            }
            let (doing, amount) = ((paused.unwrap_or(state), stack), ((at, until), self.share));
            self.sums.add(&self.links, doing, amount, self.tables);
            at = until;
        }
    }

    fn through(&mut self, link: Link, body: impl FnOnce(&mut Self)) {
        self.links.push(link);
        body(self);
        self.links.pop();
    }

    fn may_follow(&self, thread: u64) -> bool {
        self.links.len() < MOST_LINKS && self.steps < MOST_STEPS && !self.waiting.contains(&thread)
    }

    /// All that a thread did.
    fn thread(&mut self, thread: u64, (from, to): Range) {
        if from >= to {
            return;
        }
        if !self.may_follow(thread) && !self.links.is_empty() {
            return self.add(State::Unknown, None, (from, to));
        }
        let (evidence, mut at) = (self.evidence, from);
        for rest in evidence.lane(thread).rests_in((from, to)) {
            let (start, end) = (rest.start.max(at), rest.end.min(to));
            if start < end {
                self.busy(thread, (at, start));
                self.waiting.push(thread);
                self.rest(rest, (start, end));
                self.waiting.pop();
                at = end;
            }
        }
        self.busy(thread, (at, to));
    }

    /// A time in which a thread is in no recorded wait. Its samples say where it is.
    fn busy(&mut self, thread: u64, (from, to): Range) {
        self.steps += 1;
        if from >= to {
            return;
        }
        if self.evidence.has_loss(thread, (from, to)) {
            return self.add(State::Unknown, None, (from, to));
        }
        let lane = self.evidence.lane(thread);
        let mut samples = lane.samples_in((from, to));
        if samples.is_empty() {
            // A thread that stays in one call is not sampled again.
            let last = lane.samples_in((self.request.start, from)).last();
            let stands =
                |last: &&Sample| !last.is_running && lane.rests_in((last.time, from)).is_empty();
            let is_holder = self.links.last().is_some_and(|link| link.lock.is_some());
            samples = (last.filter(|_| is_holder).filter(stands)).map_or(&[], std::slice::from_ref);
        }
        let mut at = from;
        for (index, sample) in samples.iter().enumerate() {
            let until = samples.get(index + 1).map_or(to, |next| {
                let gap = next.time - sample.time;
                match sample.is_running {
                    true => next.time - gap / 2,
                    false => next.time - (gap / LATE_BY_ONE_IN).min(MOST_LATE_NS),
                }
            });
            let state = if sample.is_running {
                State::Running
            } else {
                State::Io
            };
            self.add(state, sample.stack, (at, until));
            at = until;
        }
        // Any other virtual thread may be in a sleep that began before sleeps were recorded.
        let is_heard = self.evidence.has_virtual_rests
            && self.request.span.is_some()
            && self.links.iter().all(|link| link.wait.is_none());
        let state = if self.evidence.thread(thread).is_virtual && !is_heard {
            State::Unknown
        } else {
            State::Running
        };
        self.add(state, None, (at, to));
    }

    fn rest(&mut self, rest: &Rest, (from, to): Range) {
        let (tables, waiter) = (self.tables, rest.waiter);
        let link = Link {
            wait: Some(State::Waiting(waiter.kind)),
            waits_at: waiter.stack.map(|stack| tables.own_frame(stack)),
            ..HANDED_OUT
        };
        let is_in = |prefix: &str, name: &str| {
            let frames = (waiter.stack.into_iter()).flat_map(|stack| tables.prefixes(stack));
            let inner = frames.take_while(|&at| Some(at) != link.waits_at);
            (inner.map(|at| tables.top_method(at)))
                .any(|method| method.class.starts_with(prefix) && method.name.starts_with(name))
        };
        let is_for_thread = waiter.kind.is_idle() || waiter.kind == WaitKind::Result;
        if waiter.kind.is_idle() && is_in("sun.nio.ch.", "") {
            return self.add(State::Io, waiter.stack, (from, to));
        }
        let joined = || {
            self.exit_in(rest)
                .filter(|_| is_in("java.lang.Thread", "join"))
        };
        let waker = (rest.woken_by.filter(|_| waiter.kind != WaitKind::Sleep)).or_else(joined);
        match waker.filter(|(waker, _)| is_for_thread && self.may_follow(waker.id)) {
            Some((waker, time)) => {
                let woken = time.clamp(from, to);
                self.waker(waker, time, link, (from, woken));
                self.add(State::HandOff, None, (woken, to));
            }
            None if waiter.kind.is_idle() => {
                self.add(State::Waiting(waiter.kind), waiter.stack, (from, to))
            }
            // Merged parts may have a holder waiting for the very lock that it holds.
            None if self.links.iter().any(|each| each.lock == Some(waiter.lock)) => {
                self.add(State::Unknown, None, (from, to))
            }
            None => {
                let lock = Some(waiter.lock);
                self.holders(&rest.parts, Link { lock, ..link }, (from, to))
            }
        }
    }

    /// The thread that ended last before a wait did. The JVM wakes those who join it unseen.
    fn exit_in(&self, rest: &Rest) -> Option<(Thread, u64)> {
        let exits = &self.evidence.exits;
        let &(time, thread) = exits[..exits.partition_point(|exit| exit.0 <= rest.end)].last()?;
        (time >= rest.start).then(|| (self.evidence.thread(thread), time))
    }

    /// A wait for a lock or a resource, by the analysis's blame.
    fn holders(&mut self, parts: &[wait::Part], link: Link, (from, to): Range) {
        let clip = |part: &wait::Part| (part.start.max(from), part.end.min(to));
        let density = |part: &wait::Part| part.ns as f64 / (part.end - part.start) as f64;
        let parts = parts.iter().filter(|part| clip(part).0 < clip(part).1);
        let weigh = |part| density(part) * (clip(part).1 - clip(part).0) as f64;
        let (total, share): (f64, f64) = (parts.clone().map(weigh).sum(), self.share);
        if total <= 0.0 {
            return self.through(link, |path| path.add(State::Unknown, None, (from, to)));
        }
        for part in parts {
            self.steps += 1;
            self.share = share * density(part) * (to - from) as f64 / total;
            let (range, holder) = (clip(part), part.blame.holder());
            let is_statistical = part.evidence == wait::Evidence::Statistical;
            let link = Link {
                thread: holder.map(|holder| holder.thread),
                holds_at: holder.and_then(|holder| self.tables.cause_of(holder)),
                is_estimate: holder.is_some_and(|holder| holder.inferred || is_statistical),
                ..link
            };
            self.through(link, |path| match part.blame {
                Blame::Holder(holder) => path.thread(holder.thread.id, range),
                Blame::HandOff => path.add(State::HandOff, None, range),
                Blame::Cpu => path.add(State::Cpu, None, range),
                Blame::Unknown | Blame::Nobody => path.add(State::Unknown, None, range),
            });
        }
        self.share = share;
    }

    /// A wait that `waker` ended at `time`: for work that was handed to it, or else for its own.
    fn waker(&mut self, waker: Thread, time: u64, link: Link, range: Range) {
        let is_shared = link.wait == Some(State::Waiting(WaitKind::Result));
        let distinct_until = time.saturating_sub(if is_shared { ONE_COMPLETION_NS } else { 0 });
        let job = (self.jobs.at(waker.id, time, distinct_until))
            .filter(|job| job.is_carried || !is_shared || self.jobs.is_in_pool(waker.id, time));
        match job {
            Some(job) => self.job(waker.id, job, link.waits_at, range),
            None => {
                let link = Link {
                    wait: Some(State::Waiting(WaitKind::Result)),
                    thread: Some(waker),
                    ..link
                };
                self.through(link, |path| path.thread(waker.id, range))
            }
        }
    }

    /// The time up to the end of `range`, at which `thread` passed the work on or finished it.
    fn hand_over(&mut self, thread: u64, range: Range) {
        if range.0 >= range.1 {
            return;
        }
        let job = self.jobs.at(thread, range.1, range.1);
        match job.filter(|_| self.may_follow(thread)) {
            Some(job) if thread == self.request.thread && job.start <= self.request.start => {
                self.thread(thread, range)
            }
            Some(job) => self.job(thread, job, None, range),
            None => self.add(State::Unknown, None, range),
        }
    }

    /// Work that `thread` did, its time in the queue, and what came before that.
    fn job(&mut self, thread: u64, job: Job, waits_at: Option<Stack>, (from, to): Range) {
        self.steps += 1;
        let link = Link {
            waits_at,
            thread: Some(self.evidence.thread(thread)),
            ..HANDED_OUT
        };
        let start = job.start.clamp(from, to);
        let is_awaited = !self.waiting.is_empty();
        let handed = (job.handed).or_else(|| self.jobs.let_go().filter(|_| !is_awaited));
        let queued = match handed.filter(|&(_, time)| time < to) {
            Some((by, time)) if !self.waiting.contains(&by) => {
                let time = time.clamp(from, start);
                self.earlier(by, (from, time));
                time
            }
            _ if is_awaited => from,
            _ => {
                self.add(State::Unknown, None, (from, start));
                start
            }
        };
        let wait = Some(State::Queued);
        self.through(Link { wait, ..link }, |path| {
            path.ahead(thread, (queued, start))
        });
        self.through(link, |path| path.thread(thread, (start, to)));
    }

    /// The stage before a job.
    fn earlier(&mut self, by: u64, range: Range) {
        if self.stages == MOST_STAGES {
            return self.add(State::Unknown, None, range);
        }
        self.stages += 1;
        self.hand_over(by, range);
        self.stages -= 1;
    }

    /// What a worker did while a job was in its queue. If it had no work, it had yet to wake.
    fn ahead(&mut self, thread: u64, (from, to): Range) {
        let lane = self.evidence.lane(thread);
        let mut rests = lane.rests_in((from, to)).iter();
        let idle = rests.rfind(|rest| is_for_work(&rest.waiter, self.tables));
        let awake = idle.map_or(from, |rest| rest.end.clamp(from, to));
        self.add(State::HandOff, None, (from, awake));
        self.thread(thread, (awake, to));
    }
}
