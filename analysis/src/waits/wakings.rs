//! Who wakes whom, and on whose behalf a thread works.

use super::Tracker;
use super::frames::StackFacts;
use super::purpose::Want;
use super::threads::Activity;
use crate::tables::{Stack, Thread};

/// An unpark, signal, notify or interrupt.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Waking {
    pub by: Thread,
    pub time: u64,
    pub stack: Option<Stack>,
    pub interrupt: bool,
    pub is_release: bool,
    /// Whether another waiter passed it on, as at a latch, or it was meant for an earlier wait.
    /// `by` is then who woke the waker, or else has no `stack`.
    pub passed_on: bool,
    /// What `by` was working on.
    pub job: Option<Job>,
}

/// The work that a thread was started or woken for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Job {
    pub asker: u64,
    /// When it was asked for. The thread may run much later.
    pub since: u64,
    /// Whether the thread has completed nothing since. After that it may be at a queued task.
    pub is_fresh: bool,
}

impl Tracker {
    /// `by` wakes `target` now. A signal never passes on a turn at a lock, as an unpark may.
    #[inline]
    pub(super) fn waking(
        &mut self,
        by: Thread,
        target: u64,
        stack: &StackFacts,
        is_signal: bool,
    ) -> Waking {
        let mut waking = Waking {
            by,
            time: self.now,
            stack: stack.caller,
            interrupt: false,
            is_release: stack.unpark_is_release(),
            passed_on: false,
            job: None,
        };
        let idle = self
            .threads
            .get(target)
            .and_then(|state| match &state.activity {
                Activity::Idle(_, rest) => Some((state.purpose, state.in_synchronizer, rest.since)),
                _ => None,
            });
        let Some(((wanted, is_queued, since), waker)) = idle.zip(self.threads.get_mut(by.id))
        else {
            return waking;
        };
        let is_same_end = stack.purpose.end.is_some() && stack.purpose.end == wanted.end;
        // A synchronizer may also wake a thread that has left its queue, and is parked elsewhere by now.
        let gives_turn = is_queued && stack.unpark_is_release();
        if is_same_end || !is_signal && stack.in_synchronizer && !gives_turn {
            let first = waker.woken_by.filter(|first| first.time >= since);
            return Waking {
                passed_on: true,
                ..first.unwrap_or(Waking {
                    stack: None,
                    ..waking
                })
            };
        }
        waking.job = waker.job;
        if is_for_work(wanted.want) {
            waker.handed_out = true;
        } else if let Some(job) = &mut waker.job {
            job.is_fresh = false;
        }
        waking
    }

    /// Takes note of how a thread's idle wait has ended.
    pub(super) fn note_woken(&mut self, thread: u64, waking: Option<Waking>) {
        let Some(state) = self.threads.get_mut(thread) else {
            return;
        };
        (state.woken_by, state.handed_out) = (waking, false);
        if let Some(waking) = waking.filter(|_| is_for_work(state.purpose.want)) {
            state.job = Some(Job {
                asker: waking.by.id,
                since: waking.time,
                is_fresh: !waking.passed_on,
            });
        }
    }

    pub(super) fn fork(&mut self, parent: Thread, child: Thread) {
        if let Some(state) = self.threads.get_mut(parent.id) {
            state.handed_out = true;
        }
        if let Some(state) = self.threads.get_mut(child.id) {
            state.job = Some(Job {
                asker: parent.id,
                since: self.now,
                is_fresh: true,
            });
        }
    }

    pub(super) fn interrupt(&mut self, by: Thread, target: u64) {
        let waking = Waking {
            by,
            time: self.now,
            stack: None,
            interrupt: true,
            is_release: false,
            passed_on: false,
            job: None,
        };
        if self.is_waiting(target)
            && let Some(state) = self.threads.get_mut(target)
        {
            state.waking = Some(waking);
        }
    }

    #[inline]
    pub(super) fn take_waking(&mut self, thread: u64) -> Option<Waking> {
        self.threads.get_mut(thread)?.waking.take()
    }

    /// An unpark ends neither a sleep nor an `Object.wait`, and stays for the next park.
    pub(super) fn take_interrupt(&mut self, thread: u64) -> Option<Waking> {
        self.threads
            .get_mut(thread)?
            .waking
            .take_if(|waking| waking.interrupt)
    }
}

fn is_for_work(want: Want) -> bool {
    matches!(want, Want::Work | Want::Item | Want::Permit)
}
