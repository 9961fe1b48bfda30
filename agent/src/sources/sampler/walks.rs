//! Asks the JVM for a holder's stack. That stops the holder for a moment, and on JDK 8 and 11 all
//! threads, so it is done within a budget of time, and ever more rarely as one hold goes on.

use std::ops::ControlFlow;
use std::sync::Arc;

use evtrace_format::{Nanos, ThreadId};
use jni_bridge::Jni;

use super::Watched;
use super::look::Look;
use super::owner::{Held, Reader};
use super::signals::Coverage;
use crate::clock;
use crate::context::{Context, Recording};
use crate::jvm::virtual_threads;
use crate::registry::catalog::Stack;

const MILLISECOND: u64 = 1_000_000;
const MOST_CHARGED: u64 = 2 * MILLISECOND;
const LONGEST_INTERVAL: u64 = 250 * MILLISECOND;

/// Time that may be spent in calls that stop other threads.
pub struct Budget {
    /// It is earned at this many nanoseconds in a thousand.
    per_mille: u64,
    balance: i64,
    earned_until: Nanos,
    is_open: bool,
}

impl Budget {
    const MOST_SAVED: i64 = 2 * MILLISECOND as i64;

    /// Decides whether the next sample may spend. It then may for all its steps, since an owner
    /// without its stack would be paid for in vain.
    pub fn begin_sample(&mut self) {
        let now = clock::now();
        let earned =
            (now.0 - std::mem::replace(&mut self.earned_until, now).0) * self.per_mille / 1000;
        self.balance = self
            .balance
            .saturating_add_unsigned(earned)
            .min(Self::MOST_SAVED);
        self.is_open = self.balance > 0;
    }

    /// Lowers it to what a long recording needs beside the signals' samples.
    pub fn tighten(&mut self) {
        self.per_mille = 5;
    }

    /// Whether this sample may spend.
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// Whether nothing has been spent lately.
    pub fn is_ample(&self) -> bool {
        self.balance == Self::MOST_SAVED
    }

    /// Lets the next sample spend, whatever the balance.
    pub fn grant_sample(&mut self) {
        self.is_open = true;
    }

    /// Runs `call`, if this sample may spend.
    pub fn spend<T>(&mut self, call: impl FnOnce() -> Option<T>) -> Option<T> {
        let start = self.is_open.then(clock::now)?;
        let result = call();
        // A call that sat out a collection must not silence the sampler for minutes.
        self.balance -= (clock::now().0 - start.0).min(MOST_CHARGED) as i64;
        result
    }
}

pub struct Walker {
    pub budget: Budget,
    /// Whether short holds are walked too, for want of other evidence.
    is_eager: bool,
    /// Listing all virtual threads is not tried again before this.
    next_listing: Nanos,
    /// Imprecise samples are checked ever more rarely, from the first check on.
    first_check: Option<Nanos>,
    next_check: Nanos,
}

impl Walker {
    pub fn new(recording: &Recording) -> Self {
        let (is_only_source, takes_safepoint) = (
            recording.vm.tracer.is_none(),
            recording.vm.jvm.capabilities.walks_at_safepoint,
        );
        let per_mille = match (is_only_source, takes_safepoint) {
            (true, _) => 50,
            (false, true) => 10,
            (false, false) => 20,
        };
        let budget = Budget {
            per_mille,
            balance: Budget::MOST_SAVED,
            earned_until: clock::now(),
            is_open: false,
        };
        Self {
            budget,
            is_eager: is_only_source || !takes_safepoint,
            next_listing: Nanos(0),
            first_check: None,
            next_check: Nanos(0),
        }
    }

    pub fn is_due(&mut self, watched: &mut Watched, coverage: Coverage, now: Nanos) -> bool {
        match coverage {
            Coverage::None => self.is_sample_due(watched, now),
            Coverage::Imprecise => self.is_check_due(now),
            Coverage::Exact => false,
        }
    }

    fn is_check_due(&mut self, now: Nanos) -> bool {
        let is_due = now >= self.next_check && self.budget.is_open;
        if is_due {
            let age = now.0 - self.first_check.get_or_insert(now).0;
            self.next_check = Nanos(now.0 + (age / 64).min(LONGEST_INTERVAL));
        }
        is_due
    }

    fn is_sample_due(&mut self, watched: &mut Watched, now: Nanos) -> bool {
        let hold = &mut watched.hold;
        let age = now.0 - hold.since.0;
        let is_due = now >= hold.next_walk && (self.is_eager || age > 0) && self.budget.is_open;
        if is_due {
            hold.next_walk = Nanos(now.0 + (age / 16).min(LONGEST_INTERVAL));
        }
        is_due
    }

    /// The holder's stack, if it held the lock when that was taken.
    pub fn walk(
        &mut self,
        jni: Jni<'_>,
        context: &mut Context<'_>,
        reader: &mut Reader,
        watched: &Watched,
        held: &Held,
        look: &Look,
    ) -> Option<Arc<Stack>> {
        let (recording, id) = (context.recording, held.id()?);
        if matches!(held, Held::Other(_))
            && recording.registry.threads.virtual_thread(jni, id).is_none()
        {
            self.find_virtual(jni, context, id);
        }
        let stack = self.budget.spend(|| {
            recording
                .registry
                .with_thread(jni, id, |thread| recording.registry.walk(jni, thread))
        })?;
        // Asking JVMTI for a monitor's owner again would double the safepoints.
        let is_monitor = watched.lock.queue.is_none() && watched.lock.object.is_some();
        let can_reread = !is_monitor || recording.vm.monitors.is_some();
        let still_holds = !can_reread
            || reader
                .read(jni, context, watched, look, &mut self.budget)
                .and_then(|held| held.id())
                == Some(id);
        let may_hold = !watched.is_monitor() || stack.may_hold_monitor();
        (still_holds && may_hold && watched.is_as_at(look)).then_some(stack)
    }

    /// Announces a virtual thread that is known only by the id in a monitor.
    fn find_virtual(
        &mut self,
        jni: Jni<'_>,
        context: &mut Context<'_>,
        id: ThreadId,
    ) -> Option<()> {
        const LISTING_SHARE: u64 = 100;
        /// No lock is sampled meanwhile. If the hold lasts, the controller goes through all threads.
        const LONGEST_LISTING: u64 = 10 * MILLISECOND;
        let recording = context.recording;
        if let Some(seat) = recording.registry.threads.find_seat(usize::MAX, |seat| {
            seat.is_carrier && recording.registry.running_on(seat) == Some(id)
        }) {
            let carrier = recording.registry.threads.platform(seat.id)?;
            let mounted = self
                .budget
                .spend(|| virtual_threads::mounted_on(jni, recording.vm.jvmti, carrier.thread()))?;
            return context.announce_virtual(jni, mounted).map(drop);
        }
        let start = Some(clock::now()).filter(|&now| {
            now >= self.next_listing && recording.vm.jvm.capabilities.has_virtual_threads
        })?;
        let _ = virtual_threads::for_each(jni, recording.vm.java, |jni, thread| {
            let is_it = recording.vm.java.id(jni, thread) == Some(id);
            is_it.then(|| context.announce_virtual(jni, thread));
            match is_it || clock::now().0 - start.0 > LONGEST_LISTING {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        });
        let end = clock::now();
        self.next_listing =
            Nanos(end.0 + ((end.0 - start.0) * LISTING_SHARE).min(4 * LONGEST_INTERVAL));
        Some(())
    }
}
