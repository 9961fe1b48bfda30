//! Finds when a thread took up the work that it finishes for a request.
//!
//! A span that was carried there says so. Otherwise it is the latest sign that earlier work was over.

use evtrace_format::EventKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::evidence::{Evidence, is_for_work};
use super::find::Request;
use crate::tables::{Method, Stack, Tables};

/// One piece of work on one thread.
#[derive(Clone, Copy)]
pub(super) struct Job {
    pub start: u64,
    /// Which thread handed it out, and when.
    pub handed: Option<(u64, u64)>,
    /// Whether the request's span was carried to it.
    pub is_carried: bool,
}

/// The steps of spans, as one request sees them.
pub(super) struct Jobs<'a> {
    request: &'a Request,
    evidence: &'a Evidence,
    tables: &'a Tables,
    /// By thread and in order: each job for the request, and when the thread left it.
    carried: FxHashMap<u64, Vec<(Job, u64)>>,
    /// When each thread left the work that other spans had carried to it.
    others: FxHashMap<u64, Vec<u64>>,
}

impl Job {
    fn at(start: u64) -> Self {
        Self {
            start,
            handed: None,
            is_carried: false,
        }
    }
}

impl<'a> Jobs<'a> {
    pub fn new(request: &'a Request, evidence: &'a Evidence, tables: &'a Tables) -> Self {
        let mut carried: FxHashMap<u64, Vec<(Job, u64)>> = FxHashMap::default();
        let mut others: FxHashMap<u64, Vec<u64>> = FxHashMap::default();
        let mut own: FxHashSet<u64> = request.span.into_iter().collect();
        let mut entered: FxHashMap<u64, Vec<u64>> = FxHashMap::default();
        let first = (evidence.steps).partition_point(|step| step.event.time.0 < request.start);
        let steps = evidence.steps[first..].iter();
        for step in steps.take_while(|step| step.event.time.0 <= request.end) {
            let (time, thread) = (
                step.event.time.0,
                step.event.thread.map_or(0, |id| id.get()),
            );
            let stack = entered.entry(thread).or_default();
            let (span, handed) = match step.event.kind {
                EventKind::SpanBegin { span, .. } => {
                    if !stack.is_empty() || !step.id.is_empty() && *step.id == request.id {
                        own.insert(span);
                    }
                    (span, None)
                }
                EventKind::SpanEnter { span, since, from } => {
                    (span, (since.0 != 0).then_some((from, since.0)))
                }
                EventKind::SpanLeave { span } if stack.is_empty() && !own.contains(&span) => {
                    others.entry(thread).or_default().push(time);
                    continue;
                }
                EventKind::SpanLeave { span } | EventKind::SpanEnd { span } => {
                    let place = stack.iter().rposition(|&each| each == span);
                    if place.map(|place| stack.remove(place)).is_some()
                        && stack.is_empty()
                        && let Some((_, left)) = carried.entry(thread).or_default().last_mut()
                    {
                        *left = time;
                    }
                    continue;
                }
                _ => continue,
            };
            if own.contains(&span) {
                if stack.is_empty() || handed.is_some_and(|(from, _)| from != thread) {
                    let job = Job {
                        start: time,
                        handed,
                        is_carried: true,
                    };
                    carried.entry(thread).or_default().push((job, u64::MAX));
                }
                stack.push(span);
            }
        }
        Self {
            request,
            evidence,
            tables,
            carried,
            others,
        }
    }

    /// The job that `thread` is at, or has just left, at `time`, if it began during the request.
    /// Futures that it completed after `distinct_until` may be the very one that is waited for.
    pub fn at(&self, thread: u64, time: u64, distinct_until: u64) -> Option<Job> {
        let jobs = self.carried.get(&thread).map_or(&[][..], Vec::as_slice);
        let Some(&(job, left)) = jobs[..jobs.partition_point(|(job, _)| job.start <= time)].last()
        else {
            return self.infer(thread, time, distinct_until);
        };
        let later = (left < time).then(|| self.infer(thread, time, distinct_until));
        later
            .flatten()
            .filter(|later| later.start > left)
            .or_else(|| {
                let handed =
                    (job.handed).or_else(|| self.infer(thread, job.start, job.start)?.handed);
                Some(Job { handed, ..job })
            })
    }

    /// When the request's first thread was done with it.
    pub fn let_go(&self) -> Option<(u64, u64)> {
        let Request {
            thread, start, end, ..
        } = *self.request;
        let left = (self.carried.get(&thread)).and_then(|jobs| Some(jobs.first()?.1));
        let mut rests = self.evidence.lane(thread).rests_in((start, end)).iter();
        let idle = rests.find(|rest| is_for_work(&rest.waiter, self.tables));
        let times = left.into_iter().chain(idle.map(|rest| rest.start));
        Some((thread, times.min().filter(|&time| time <= end)?))
    }

    /// Whether `thread` has been seen running a task of one of the JDK's pools.
    pub fn is_in_pool(&self, thread: u64, time: u64) -> bool {
        let (lane, range) = (self.evidence.lane(thread), (self.request.start, time));
        let rests = lane.rests_in(range).iter().map(|rest| rest.waiter.stack);
        let stacks = rests.chain(lane.samples_in(range).iter().map(|each| each.stack));
        stacks.flatten().any(|stack| self.task(stack).is_some())
    }

    fn infer(&self, thread: u64, time: u64, distinct_until: u64) -> Option<Job> {
        let (lane, since) = (self.evidence.lane(thread), self.request.start);
        let latest = |times: &[u64], until: u64| {
            let before = &times[..times.partition_point(|&each| each < until)];
            before.last().copied().map(Job::at)
        };
        let mut rests = lane.rests_in((since, time)).iter().rev();
        let idle = rests.find(|rest| is_for_work(&rest.waiter, self.tables));
        let signs = [
            lane.fork.map(|(parent, time)| Job {
                handed: Some((parent, time)),
                ..Job::at(time)
            }),
            idle.map(|rest| Job {
                handed: rest.woken_by.map(|(waker, time)| (waker.id, time)),
                ..Job::at(rest.end)
            }),
            latest(&lane.completions, distinct_until),
            (self.others.get(&thread)).and_then(|times| latest(times, distinct_until)),
        ];
        let signs = signs.into_iter().flatten();
        let job = (signs.filter(|job| job.start >= since)).max_by_key(|job| job.start);
        let change = self.change_of_task(thread, job.map_or(since, |job| job.start), time);
        change.map(Job::at).or(job)
    }

    /// When a pool's worker last went from one sort of task to another, by its stacks.
    fn change_of_task(&self, thread: u64, from: u64, to: u64) -> Option<u64> {
        let lane = self.evidence.lane(thread);
        let rests = lane.rests_in((from, to)).iter();
        let samples = lane.samples_in((from, to)).iter();
        let mut seen: Vec<(u64, u64, Method)> = rests
            .map(|rest| (rest.start, rest.end, rest.waiter.stack))
            .chain(samples.map(|each| (each.time, each.time, each.stack)))
            .filter_map(|(start, end, stack)| Some((start, end, self.task(stack?)?)))
            .collect();
        seen.sort_unstable();
        let pair = seen.windows(2).rfind(|pair| pair[0].2 != pair[1].2)?;
        let (before, after) = (pair[0], pair[1]);
        Some(match (before.0 < before.1, after.0 < after.1) {
            (true, _) => before.1,
            (false, true) => after.0,
            (false, false) => before.1.midpoint(after.0),
        })
    }

    /// The application's method with which a pool's task begins.
    fn task(&self, stack: Stack) -> Option<Method> {
        let tables = self.tables;
        let is_pool = |at: Stack| {
            let method = tables.top_method(at);
            method.name == "runWorker" && method.class.ends_with("ThreadPoolExecutor")
                || method.name == "doExec" && method.class.ends_with("ForkJoinTask")
        };
        let inner = tables.prefixes(stack).position(is_pool)?;
        let own = (tables.prefixes(stack).take(inner)).filter(|&at| tables.is_own(at));
        Some(tables.top(own.last()?).method)
    }
}
