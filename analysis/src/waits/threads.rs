//! What each thread is doing, and the steps from one activity to the next.
//!
//! A wake-up ends a wait only tentatively: if the thread loses the lock to another and blocks
//! again, the same wait goes on.

use super::Tracker;
use super::channels::Latest;
use super::deadlocks::Awaited;
use super::frames::StackFacts;
use super::log::{Finished, Ticket};
use super::mark::{Mark, Sighting, Source};
use super::purpose::Purpose;
use super::spells::{Spell, State};
use super::wakings::{Job, Waking};
use crate::tables::{Lock, Stack, Tables, Thread};
use crate::wait::{Blame, Evidence, Holder, Outcome, Part, WaitKind, Waiter};

pub(super) struct ThreadState {
    pub thread: Thread,
    pub activity: Activity,
    /// The latest unpark or interrupt that no wake-up has used yet.
    pub waking: Option<Waking>,
    /// What its latest idle wait was for, and what ended it.
    pub purpose: Purpose,
    pub woken_by: Option<Waking>,
    /// Whether that wait was within a synchronizer.
    pub in_synchronizer: bool,
    /// When it last came back from a wait.
    pub woke: u64,
    pub job: Option<Job>,
    /// Whether it has given another thread work since it last waited.
    pub handed_out: bool,
    pub latest: Option<Box<Latest>>,
    /// What is known of the future that it waits for now.
    pub awaited: Option<Box<Awaited>>,
    renamed: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Activity {
    Running,
    Idle(Waiter, Rest),
    Blocked(Ticket, Rest),
    /// It woke from this wait, and has done nothing since.
    Woken(Ticket),
}

/// One uninterrupted stop of a thread.
#[derive(Clone, Copy)]
pub(super) struct Rest {
    pub since: u64,
    /// When its timeout is due; 0 if it has one that cannot be placed on this clock.
    pub deadline: Option<u64>,
    pub stack: Option<Stack>,
    /// Whether it really began before `since`.
    pub ongoing: bool,
    /// Whether it rests on our guess at whom a `notify` picked.
    pub presumed: bool,
}

impl Rest {
    #[inline]
    pub fn new(since: u64, deadline: Option<u64>, stack: Option<Stack>, ongoing: bool) -> Self {
        Self {
            since,
            deadline,
            stack,
            ongoing,
            presumed: false,
        }
    }
}

impl ThreadState {
    pub fn new(thread: Thread) -> Self {
        Self {
            thread,
            activity: Activity::Running,
            waking: None,
            purpose: Purpose::default(),
            woken_by: None,
            in_synchronizer: false,
            woke: 0,
            job: None,
            handed_out: false,
            latest: None,
            awaited: None,
            renamed: false,
        }
    }

    /// The rest that it is in, up to `now`.
    #[inline]
    pub fn spell(&self, now: u64) -> Option<Spell> {
        let (rest, state) = match &self.activity {
            Activity::Idle(_, rest) if self.purpose.is_unemployed => (rest, State::Unemployed),
            Activity::Idle(_, rest) | Activity::Blocked(_, rest) => (rest, State::Resting),
            Activity::Running | Activity::Woken(_) => return None,
        };
        Some(Spell {
            start: rest.since,
            end: now,
            stack: rest.stack,
            state,
        })
    }
}

impl Tracker {
    #[inline]
    pub(super) fn activity(&self, thread: u64) -> Activity {
        self.threads
            .get(thread)
            .map_or(Activity::Running, |state| state.activity)
    }

    #[inline]
    pub(super) fn is_waiting(&self, thread: u64) -> bool {
        matches!(
            self.activity(thread),
            Activity::Idle(..) | Activity::Blocked(..)
        )
    }

    #[inline]
    pub(super) fn set_activity(&mut self, thread: u64, activity: Activity) {
        if let Some(state) = self.threads.get_mut(thread) {
            state.activity = activity;
        }
    }

    /// The stop that a thread is in.
    pub(super) fn rest(&self, thread: u64) -> Option<Rest> {
        match self.activity(thread) {
            Activity::Idle(_, rest) | Activity::Blocked(_, rest) => Some(rest),
            Activity::Running | Activity::Woken(_) => None,
        }
    }

    /// Ends the stop that a thread is in.
    #[inline]
    fn end_rest(&mut self, thread: u64, next: Activity) {
        if let Some(state) = self.threads.get_mut(thread) {
            if let Some(spell) = state.spell(self.now) {
                self.spells.add(state.thread, spell);
            }
            (state.activity, state.woke) = (next, self.now);
        }
    }

    pub fn is_alive(&self, thread: Thread) -> bool {
        !self.ended.contains(&thread.id)
    }

    /// Begins a wait for a lock, or goes on with the last one if `again`.
    #[inline(always)]
    pub(super) fn block(&mut self, waiter: Waiter, rest: Rest, owner: Option<Thread>, again: bool) {
        let id = waiter.thread.id;
        let ticket = match self.activity(id) {
            Activity::Woken(ticket) if again && ticket.lock == waiter.lock => {
                self.logs.resume(ticket, self.now, owner);
                ticket
            }
            // A notified thread may block on the monitor without a wake-up in between.
            Activity::Blocked(ticket, _) if again && ticket.lock == waiter.lock => ticket,
            activity => {
                self.leave(id, activity, Outcome::Lost);
                self.logs.open(waiter, self.now, owner, &self.tables)
            }
        };
        if waiter.pinned {
            self.logs.pin(ticket);
        }
        self.set_activity(id, Activity::Blocked(ticket, rest));
    }

    /// Marks the wait that a virtual thread is in, unless what keeps its carrier is a wait within it.
    pub(super) fn pin(&mut self, thread: u64, lock: Option<Lock>) {
        match self
            .threads
            .get_mut(thread)
            .map(|state| &mut state.activity)
        {
            Some(Activity::Blocked(ticket, _)) if lock == Some(ticket.lock) => {
                self.logs.pin(*ticket)
            }
            Some(Activity::Idle(waiter, _)) if lock.is_none_or(|lock| lock == waiter.lock) => {
                waiter.pinned = true
            }
            _ => {}
        }
    }

    /// Ends a wait for a lock, unless the thread blocks again.
    #[inline(always)]
    pub(super) fn wake(
        &mut self,
        thread: u64,
        ticket: Ticket,
        outcome: Outcome,
        waking: Option<Waking>,
    ) {
        self.logs.wake(
            ticket,
            self.now,
            outcome,
            waking.map(|waking| (waking.by, waking.time)),
        );
        self.end_rest(thread, Activity::Woken(ticket));
    }

    /// Begins a wait that is for no lock. `again` says that it is known to go on with the last one.
    pub(super) fn begin_idle(
        &mut self,
        waiter: Waiter,
        rest: Rest,
        stack: StackFacts,
        again: bool,
    ) {
        let id = waiter.thread.id;
        self.leave(id, self.activity(id), Outcome::Lost);
        if waiter.kind == WaitKind::ObjectWait {
            self.wait_sets.insert((waiter.lock, rest.since, id));
        }
        self.begin_attempt(waiter, stack, rest.deadline.is_some(), again);
        if let Some(state) = self.threads.get_mut(id) {
            (state.activity, state.purpose, state.awaited) =
                (Activity::Idle(waiter, rest), stack.purpose, None);
            state.in_synchronizer = stack.in_synchronizer;
        }
    }

    pub(super) fn end_idle(
        &mut self,
        waiter: Waiter,
        rest: Rest,
        outcome: Outcome,
        waking: Option<Waking>,
    ) {
        if waiter.kind == WaitKind::ObjectWait {
            self.wait_sets
                .remove(&(waiter.lock, rest.since, waiter.thread.id));
        }
        self.end_rest(waiter.thread.id, Activity::Running);
        let wait = Finished {
            waiter,
            start: rest.since,
            end: self.now,
            outcome,
            woken_by: waking.map(|waking| (waking.by, waking.time)),
        };
        if !self.end_attempt(wait, waking) {
            self.add_idle(wait, waking);
        }
        self.note_woken(waiter.thread.id, waking);
    }

    /// Keeps a wait that is no contention, if those are wanted.
    #[inline]
    pub fn add_idle(&mut self, mut wait: Finished, waking: Option<Waking>) {
        let Some(idle_waits) = &mut self.idle_waits else {
            return;
        };
        if !wait.waiter.kind.is_idle() {
            wait.waiter.kind = WaitKind::Park;
        }
        let (blame, evidence) = match (waking, wait.outcome) {
            (Some(waking), _) => (
                Blame::Holder(Holder::at(waking.by, waking.stack)),
                Evidence::Release,
            ),
            (None, Outcome::GaveUp | Outcome::Open) => (Blame::Nobody, Evidence::None),
            (None, Outcome::Acquired | Outcome::Lost) => (Blame::Unknown, Evidence::None),
        };
        let part = Part {
            start: wait.start,
            end: wait.end,
            ns: wait.end - wait.start,
            blame,
            evidence,
            pause: None,
        };
        idle_waits.push((wait, part));
    }

    /// A `notify` or `signal` turns idle waiting into a wait for the lock, which `by` holds.
    pub(super) fn requeue(
        &mut self,
        waiter: Waiter,
        rest: Rest,
        kind: WaitKind,
        by: Thread,
        stack: StackFacts,
    ) {
        let waking = self.waking(by, waiter.thread.id, &stack, true);
        self.end_idle(waiter, rest, Outcome::Acquired, Some(waking));
        if self
            .threads
            .get(waiter.thread.id)
            .is_some_and(|state| state.purpose.fetches)
            && kind != WaitKind::Monitor
        {
            return;
        }
        let rest = Rest {
            since: self.now,
            deadline: None,
            ongoing: false,
            ..rest
        };
        self.block(
            Waiter {
                kind,
                reentry: true,
                ..waiter
            },
            rest,
            Some(by),
            false,
        );
        if let Some(stack) = stack.full {
            let sighting = Sighting::plain(by, stack, Source::Notify);
            self.logs.note(waiter.lock, self.now, Mark::Seen(sighting));
        }
    }

    pub(super) fn rename(&mut self, thread: u64, name: &str) {
        if let Some(state) = self.threads.get_mut(thread) {
            state.thread.name = Some(self.tables.intern_thread_name(name));
            state.renamed = true;
        }
    }

    pub(super) fn exit(&mut self, thread: u64) {
        self.leave(thread, self.activity(thread), Outcome::Lost);
        self.threads.remove(thread);
        self.ended.insert(thread);
    }

    /// The end of an open wait may be among the lost events, so it must not run on for ever.
    pub(super) fn begin_loss(&mut self, thread: Option<u64>, until: u64) {
        self.abandon(thread, Outcome::Lost);
        if until > self.now {
            self.losses.insert((until, thread));
        }
    }

    /// The same goes for the waits that began during a loss.
    pub(super) fn end_losses(&mut self, time: u64) {
        while let Some(&(until, thread)) = self.losses.first().filter(|(until, _)| *until <= time) {
            self.losses.pop_first();
            self.now = self.now.max(until);
            self.abandon(thread, Outcome::Lost);
        }
    }

    /// Ends the wait of one thread, or those of all.
    pub fn abandon(&mut self, thread: Option<u64>, outcome: Outcome) {
        for thread in thread.map_or_else(|| self.threads.ids(), |thread| vec![thread]) {
            self.leave(thread, self.activity(thread), outcome);
            self.set_activity(thread, Activity::Running);
        }
    }

    /// Drops the first `settled` marks of `lock`, and gives `take` its waits that are over and
    /// ended by `explained_until`.
    pub fn hand_over(
        &mut self,
        lock: Lock,
        settled: usize,
        explained_until: u64,
        mut take: impl FnMut(&Finished, &mut Tables),
    ) {
        let (threads, tables) = (&mut self.threads, &mut self.tables);
        let moved = |thread: u64, ticket: Option<Ticket>| {
            let Some(state) = threads.get_mut(thread) else {
                return;
            };
            match (&mut state.activity, ticket) {
                (Activity::Blocked(old, _) | Activity::Woken(old), Some(new)) => *old = new,
                (activity, _) => *activity = Activity::Running,
            }
        };
        let take = |wait: &Finished| take(wait, tables);
        (self.logs).hand_over(lock, settled, (explained_until, self.now), take, moved);
    }

    /// Forgets the locks without waits, and the virtual threads that are not waiting, since nothing
    /// tells of their end.
    pub fn forget_finished(&mut self) {
        self.logs.forget_finished();
        self.threads.retain(|state| {
            !state.thread.is_virtual
                || state.renamed
                || !matches!(state.activity, Activity::Running)
        });
    }

    /// Finishes with `activity`. If it is a wait, that ends with `outcome`.
    #[inline]
    fn leave(&mut self, thread: u64, activity: Activity, outcome: Outcome) {
        match activity {
            Activity::Running => {}
            Activity::Woken(ticket) => self.logs.close(ticket),
            Activity::Idle(waiter, rest) => self.end_idle(waiter, rest, outcome, None),
            Activity::Blocked(ticket, rest) => {
                if rest.presumed && self.logs.released_since(ticket) {
                    // Had it been notified, that release would probably have woken it.
                    self.logs.void(ticket);
                }
                self.take_waking(thread);
                self.wake(thread, ticket, outcome, None);
                self.logs.close(ticket);
            }
        }
    }
}
