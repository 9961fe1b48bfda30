//! A seeded model of threads that share one lock, which writes a trace and keeps the true blame.
//!
//! The lock works as the JDK's do. A release wakes the first in line unless that thread is already
//! on its way, and then goes unseen. Until the woken thread runs, others may barge past it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};

use evtrace_format::{EventKind, LockId, LockKind, Owner, SampleSource, WaitFlags};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::script::Script;

pub const SITES: [&str; 3] = ["A.first", "A.second", "A.third"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sharing {
    Exclusive,
    /// The first site reads, and the others write.
    ReadWrite,
    Permits(usize),
}

/// Times are microseconds.
#[derive(Clone, Copy, Debug)]
pub struct Model {
    pub sharing: Sharing,
    pub threads: usize,
    /// Each site's hold, and the mean time between a thread's holds.
    pub holds: [u64; 3],
    pub think: u64,
    /// The mean time from an unpark until its thread runs.
    pub wake_up: u64,
    pub barging: bool,
    /// Whether holders sleep, which the trace shows, or compute.
    pub sleeps: bool,
    pub duration: u64,
    /// A time in which all events are dropped.
    pub loss: Option<(u64, u64)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Ask(usize),
    Wake(usize),
    Release(usize),
    Read,
    Sample,
}

pub struct Run {
    pub script: Script,
    /// The waiting that each site caused, and that under `[hand-off]`.
    pub truth: BTreeMap<&'static str, f64>,
    model: Model,
    lock: LockId,
    random: TestRng,
    agenda: BinaryHeap<Reverse<(u64, Step)>>,
    now: u64,
    sites: Vec<usize>,
    holders: Vec<usize>,
    queue: VecDeque<usize>,
    is_head_woken: bool,
}

impl Model {
    pub fn run(self, seed: u8) -> Run {
        let mut script = Script::default();
        let lock = match self.sharing {
            Sharing::Exclusive => script.lock("a.Lock", LockKind::Reentrant),
            Sharing::ReadWrite => script.lock("a.Lock", LockKind::ReadWrite),
            Sharing::Permits(_) => script.lock("a.Permits", LockKind::Semaphore),
        };
        let steps = (0..self.threads)
            .map(Step::Ask)
            .chain([Step::Read, Step::Sample]);
        let mut run = Run {
            script,
            truth: BTreeMap::new(),
            model: self,
            lock,
            random: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]),
            agenda: (1..).zip(steps).map(Reverse).collect(),
            now: 0,
            sites: vec![0; self.threads],
            holders: Vec::new(),
            queue: VecDeque::new(),
            is_head_woken: false,
        };
        while let Some(Reverse((time, step))) =
            run.agenda.pop().filter(|next| next.0.0 < self.duration)
        {
            run.pass_time(time);
            run.take(step);
        }
        if let Some((from, until)) = self.loss {
            run.script.lose(from, until);
        }
        run.script.at(run.now);
        run
    }
}

impl Run {
    /// Splits the waiting up to `time` equally among the holders.
    fn pass_time(&mut self, time: u64) {
        let waiting = ((time - self.now) * self.queue.len() as u64) as f64;
        if self.holders.is_empty() {
            *self.truth.entry("[hand-off]").or_default() += waiting;
        }
        for &holder in &self.holders {
            *self.truth.entry(SITES[self.sites[holder]]).or_default() +=
                waiting / self.holders.len() as f64;
        }
        self.now = time;
        self.script.at(time);
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Ask(thread) => {
                self.sites[thread] = self.random.next_u32() as usize % SITES.len();
                let may_barge = self.model.barging && !self.reads(thread);
                if self.is_free_for(thread) && (self.queue.is_empty() || may_barge) {
                    self.acquire(thread);
                } else {
                    self.queue.push_back(thread);
                    self.park(thread, WaitFlags::NONE);
                }
            }
            Step::Wake(thread) => {
                self.is_head_woken = false;
                self.script.woke(&name(thread));
                if !self.is_free_for(thread) {
                    return self.park(thread, WaitFlags::AGAIN);
                }
                self.queue.pop_front();
                self.holders.push(thread);
                if self
                    .queue
                    .front()
                    .is_some_and(|&next| self.is_free_for(next))
                {
                    self.wake_head(thread, &self.calling(thread, 1, "acquire"));
                }
                self.holders.pop();
                self.acquire(thread);
            }
            Step::Release(thread) => {
                self.holders.retain(|&holder| holder != thread);
                if self.model.sleeps {
                    self.script.event(&name(thread), EventKind::SleepEnd);
                }
                if self.holders.is_empty() || self.model.sharing != Sharing::ReadWrite {
                    self.wake_head(thread, &self.calling(thread, 3, "release"));
                }
                self.plan_about(self.model.think, Step::Ask(thread));
            }
            Step::Read => {
                self.sample(SampleSource::Read);
                // The agent slows down after a second.
                self.plan_about(if self.now < 1_000_000 { 1000 } else { 5000 }, step);
            }
            Step::Sample => {
                self.sample(SampleSource::Signal);
                self.plan_about(4000, step);
            }
        }
    }

    fn reads(&self, thread: usize) -> bool {
        self.model.sharing == Sharing::ReadWrite && self.sites[thread] == 0
    }

    fn is_free_for(&self, thread: usize) -> bool {
        match self.model.sharing {
            Sharing::Permits(permits) => self.holders.len() < permits,
            _ => self
                .holders
                .iter()
                .all(|&holder| self.reads(holder) && self.reads(thread)),
        }
    }

    fn acquire(&mut self, thread: usize) {
        self.holders.push(thread);
        let hold = self.model.holds[self.sites[thread]];
        if self.model.sleeps {
            self.script.sleep(
                &name(thread),
                &format!("T.run;{}@2", SITES[self.sites[thread]]),
            );
        }
        self.agenda
            .push(Reverse((self.now + hold, Step::Release(thread))));
    }

    /// The stack of a thread whose site calls the lock's `method` at the bytecode index `bci`.
    fn calling(&self, thread: usize, bci: u32, method: &str) -> String {
        let through = match self.model.sharing {
            Sharing::Permits(_) => {
                format!("java.util.concurrent.Semaphore.{method};AQS.{method}Shared")
            }
            _ if self.reads(thread) => format!("AQS.{method}Shared"),
            _ => format!("AQS.{method}"),
        };
        format!("T.run;{}@{bci};{through}", SITES[self.sites[thread]])
    }

    fn park(&mut self, thread: usize, flags: WaitFlags) {
        let stack = self.calling(thread, 1, "acquire");
        self.script
            .park_with(&name(thread), self.lock, &stack, 0, flags);
    }

    fn wake_head(&mut self, by: usize, stack: &str) {
        if let Some(&head) = self.queue.front().filter(|_| !self.is_head_woken) {
            self.is_head_woken = true;
            self.script.unpark(&name(by), &name(head), self.lock, stack);
            self.plan_about(self.model.wake_up, Step::Wake(head));
        }
    }

    fn sample(&mut self, source: SampleSource) {
        if self.queue.is_empty() || matches!(self.model.sharing, Sharing::Permits(_)) {
            return;
        }
        let owner = self.holders.first().copied();
        match (owner, source) {
            (Some(reader), SampleSource::Read) if self.reads(reader) => {
                self.script.read_as(self.lock, Owner::Unnamed)
            }
            (_, SampleSource::Read) => self.script.read(self.lock, owner.map(name).as_deref()),
            (Some(owner), _) if !self.reads(owner) => {
                let stack = format!("T.run;{}@2;A.step", SITES[self.sites[owner]]);
                self.script.sample(self.lock, &name(owner), &stack, source);
            }
            _ => {}
        }
    }

    /// Plans a step for between a half and one and a half times `mean` from now.
    fn plan_about(&mut self, mean: u64, step: Step) {
        let delay = mean / 2 + self.random.next_u64() % (mean + 1);
        self.agenda.push(Reverse((self.now + delay.max(1), step)));
    }
}

fn name(thread: usize) -> String {
    format!("thread-{thread}")
}
