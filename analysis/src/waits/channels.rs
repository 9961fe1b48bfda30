//! The waits that are for no lock but may be contention, and the wake-ups that ended them.
//!
//! They collect by channel: one side of one queue, pool or gate, or the futures of one call site.

use rustc_hash::FxHashMap;

use super::Tracker;
use super::frames::StackFacts;
use super::log::Finished;
use super::purpose::{End, Want};
use super::threads::Activity;
use super::wakings::Waking;
use crate::tables::{Lock, Method, Name, Stack, Thread};
use crate::wait::{Outcome, WaitKind, Waiter};

/// A thread that waits again at the same place this soon, and has given nothing back, did not get
/// what it wanted. It is time enough to test a condition, even in the interpreter.
const RETRY_NS: u64 = 500_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    object: Object,
    /// The method that waits, where the object alone does not tell the channel.
    site: Option<Method>,
    end: Option<End>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Object {
    One(Lock),
    AllOf(Name),
}

/// One uninterrupted wait.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Attempt {
    /// As idle waiting.
    pub wait: Finished,
    pub full: Stack,
    pub want: Want,
    /// When the first of the attempts began that this one goes on with.
    pub since: u64,
    /// Whether a later attempt goes on with this one.
    pub retried: bool,
    pub waking: Option<Waking>,
    /// When the thread ran again. A signal ends its attempt before that.
    pub resumed: u64,
    /// Whether the thread had given another work since it last waited.
    pub handed_out: bool,
    /// The thread that gave it the work that it is at.
    pub asker: Option<u64>,
    /// The thread that it waits for, if it is part of a hang.
    pub hung_on: Option<Thread>,
    pub timed: bool,
}

pub(crate) struct Channel {
    /// In the order of their end.
    pub attempts: Vec<Attempt>,
    /// How many came before the first.
    forgotten: u64,
}

/// A thread's latest attempt, which is open while the thread is idle in it.
#[derive(Clone, Copy)]
pub(super) struct Latest {
    key: Key,
    attempt: Attempt,
    /// Its number in the channel, once it has ended.
    number: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Channels {
    pub by_key: FxHashMap<Key, Channel>,
    /// How many attempts have ended in all.
    pub count: usize,
}

impl Channels {
    fn ended(&mut self, latest: &Latest) -> Option<&mut Attempt> {
        let channel = self.by_key.get_mut(&latest.key)?;
        let index = latest.number?.checked_sub(channel.forgotten)?;
        channel.attempts.get_mut(index as usize)
    }
}

impl Channel {
    pub fn forget_before(&mut self, time: u64) {
        let over = self
            .attempts
            .partition_point(|attempt| attempt.wait.end < time);
        self.attempts.drain(..over);
        self.forgotten += over as u64;
    }
}

impl Tracker {
    /// Notes that an idle wait begins. `again` says that it is known to go on with the last.
    pub(super) fn begin_attempt(
        &mut self,
        waiter: Waiter,
        stack: StackFacts,
        timed: bool,
        again: bool,
    ) {
        let want = stack.purpose.want;
        let key = stack
            .full
            .filter(|_| want != Want::Work && waiter.kind != WaitKind::Sleep);
        let key = key.map(|full| (self.key(&waiter, full, &stack), full));
        let Some(state) = self.threads.get_mut(waiter.thread.id) else {
            return;
        };
        let last = state.latest.take();
        let Some((key, full)) = key else {
            return;
        };
        let goes_on = |last: &Latest| {
            let may_lose = matches!(want, Want::Loan | Want::Item | Want::Unclear);
            let is_prompt = last.attempt.full == full && self.now - state.woke <= RETRY_NS;
            let has_failed = last.attempt.wait.outcome == Outcome::GaveUp
                || may_lose && waiter.kind != WaitKind::Semaphore;
            last.key == key && (again || is_prompt && has_failed)
        };
        let earlier = last
            .as_deref()
            .filter(|last| goes_on(last))
            .and_then(|last| self.channels.ended(last));
        let earlier = earlier.map(|earlier| {
            earlier.retried = true;
            *earlier
        });
        let attempt = Attempt {
            wait: Finished {
                waiter,
                start: self.now,
                end: self.now,
                outcome: Outcome::Open,
                woken_by: None,
            },
            full,
            want,
            since: earlier.map_or(self.now, |earlier| earlier.since),
            retried: false,
            waking: None,
            resumed: self.now,
            handed_out: state.handed_out || earlier.is_some_and(|earlier| earlier.handed_out),
            asker: state.job.map(|job| job.asker),
            hung_on: None,
            timed,
        };
        let latest = Latest {
            key,
            attempt,
            number: None,
        };
        state.latest = Some(Box::new(latest));
    }

    /// Notes that an idle wait has ended, and returns whether its channel has taken it.
    pub(super) fn end_attempt(&mut self, wait: Finished, waking: Option<Waking>) -> bool {
        let state = self.threads.get_mut(wait.waiter.thread.id);
        let latest = state.and_then(|state| state.latest.as_deref_mut());
        let Some(latest) = latest.filter(|latest| latest.number.is_none()) else {
            return false;
        };
        (latest.attempt.wait, latest.attempt.waking) = (wait, waking);
        latest.attempt.resumed = wait.end;
        let key = latest.key;
        // Where each thread has a queue of its own, most channels never see a second attempt.
        let channel = self.channels.by_key.entry(key).or_insert_with(|| Channel {
            attempts: Vec::with_capacity(1),
            forgotten: 0,
        });
        latest.number = Some(channel.forgotten + channel.attempts.len() as u64);
        channel.attempts.push(latest.attempt);
        self.channels.count += 1;
        // The waker has given something back, so its next wait there is a new one.
        if let Some(waking) = waking.filter(|waking| !waking.passed_on)
            && let Some(waker) = self.threads.get_mut(waking.by.id)
        {
            waker.latest.take_if(|last| {
                last.key == key && last.number.is_some() && last.attempt.wait.end <= waking.time
            });
        }
        true
    }

    /// Notes that a thread runs again after a signal.
    pub(super) fn resume_attempt(&mut self, thread: u64) {
        let state = self.threads.get(thread);
        let latest = state.and_then(|state| state.latest.as_deref());
        if let Some(attempt) = latest.and_then(|latest| self.channels.ended(latest)) {
            attempt.resumed = self.now;
        }
    }

    /// The threads that have an attempt open now, by channel.
    pub fn attempting(&self) -> FxHashMap<Key, Vec<u64>> {
        let mut open: FxHashMap<Key, Vec<u64>> = FxHashMap::default();
        for state in self.threads.values() {
            if let (Activity::Idle(..), Some(latest)) = (state.activity, &state.latest)
                && latest.number.is_none()
            {
                open.entry(latest.key).or_default().push(state.thread.id);
            }
        }
        open
    }

    /// A channel's attempts, and after them those of the threads `attempting` it, as if they ended now.
    pub fn attempts_at(&self, key: Key, attempting: &[u64]) -> Vec<Attempt> {
        let channel = self.channels.by_key.get(&key);
        let ended = channel.map_or(&[][..], |channel| &channel.attempts);
        let mut attempts = Vec::with_capacity(ended.len() + attempting.len());
        attempts.extend_from_slice(ended);
        attempts.extend(attempting.iter().filter_map(|&thread| {
            let mut attempt = self.threads.get(thread)?.latest.as_ref()?.attempt;
            (attempt.wait.end, attempt.resumed) = (self.now, self.now);
            Some(attempt)
        }));
        attempts[ended.len()..].sort_by_key(|each| (each.since, each.wait.waiter.thread.id));
        attempts
    }

    /// Makes the open wait of `thread` contention whatever it is for, since it can never end.
    pub fn hang(&mut self, thread: u64, on: Thread) {
        if let Some(latest) = self
            .threads
            .get_mut(thread)
            .and_then(|state| state.latest.as_deref_mut())
        {
            latest.attempt.hung_on = Some(on);
        }
    }

    fn key(&self, waiter: &Waiter, full: Stack, stack: &StackFacts) -> Key {
        let tables = &self.tables;
        let method = |stack: Option<Stack>| stack.map(|stack| tables.top(stack).method);
        let (purpose, class) = (stack.purpose, tables.lock(waiter.lock).class);
        let (object, site) = match waiter.kind {
            _ if purpose.is_one_shot && purpose.want != Want::Loan => {
                (Object::AllOf(class), Some(tables.own_frame(full)))
            }
            _ if purpose.is_one_shot => (Object::AllOf(class), tables.past_jdk(full)),
            WaitKind::Semaphore => (Object::One(waiter.lock), None),
            WaitKind::Condition if purpose.end.is_some() => (Object::One(waiter.lock), None),
            // One id may stand for all blockers of a class, and one monitor for both sides of a queue.
            _ => (Object::One(waiter.lock), tables.past_jdk(full)),
        };
        Key {
            object,
            site: method(site),
            end: purpose.end,
        }
    }
}
