//! Looks at threads, where the sampler looks at locks: it finds out what the threads do on which
//! others wait for a result, for room or for a resource.
//!
//! It has a thread of its own. It runs no Java code and takes no Java lock, so it works in a hang.

mod allowance;
mod future_waits;
mod parking_sites;
pub mod signalled;
mod thread_samples;

use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, TryRecvError};
use evtrace_control::options::Group;
use evtrace_format::{Event, Nanos};
use jni_bridge::Jni;

use super::background::Order;
use crate::clock::{self, OwnTime};
use crate::context::{Recording, with_context};
use crate::fault::Site;
use crate::jvm::Inspector;
use crate::registry::threads::{Phase, PlatformThread};
use future_waits::FutureWaits;
use parking_sites::ParkingSites;
use thread_samples::ThreadSampler;

const MILLISECOND: u64 = 1_000_000;
const TICK: Duration = Duration::from_millis(10);
/// Waking up is most of a tick's cost, so there are fewer while there is no time for walks, and
/// once nothing has moved for `QUIET`.
const QUIET_TICK: Duration = Duration::from_millis(40);
const QUIET: u64 = 500 * MILLISECOND;
/// What stays true is recorded again this often, so that a rolled file has it.
const REPEAT_INTERVAL: u64 = 10_000 * MILLISECOND;
/// However many platform threads there are, a tick considers this many.
const THREADS_PER_TICK: usize = 512;
/// A dump returns what it has by then, since the controller will not wait much longer.
const LONGEST_DUMP: u64 = 200 * MILLISECOND;

/// The platform threads, in turns.
#[derive(Default)]
struct Roster {
    threads: Vec<Arc<PlatformThread>>,
    /// The table's count of changes when it was copied.
    changes: u64,
    next: usize,
}

impl Roster {
    fn all(&mut self, recording: &Recording) -> &[Arc<PlatformThread>] {
        let table = &recording.registry.threads;
        if std::mem::replace(&mut self.changes, table.changes()) != self.changes {
            self.threads = table.all_platform();
            self.threads.retain(|thread| !thread.is_carrier);
        }
        self.next = 0;
        &self.threads
    }

    fn turn(&mut self, recording: &Recording) -> &[Arc<PlatformThread>] {
        if self.next == self.threads.len() {
            self.all(recording);
        }
        let first = self.next;
        self.next = self.threads.len().min(first + THREADS_PER_TICK);
        &self.threads[first..self.next]
    }
}

/// What a platform thread is in and since when, as the trace has it.
fn phase_of(recording: &Recording, thread: &PlatformThread) -> (Phase, Nanos) {
    match thread.activity.phase() {
        (phase, Nanos(0)) => (
            recording.prior_waits.phase(thread.id).unwrap_or(phase),
            Nanos(0),
        ),
        own => own,
    }
}

struct Observer<'a> {
    recording: &'a Recording,
    roster: Roster,
    /// Absent without stacks, and if idle threads would all seem to be at work.
    samples: Option<ThreadSampler<'a>>,
    futures: FutureWaits,
    sites: ParkingSites,
}

/// The observer's thread. It begins with its first order, by when the prior waits are known.
pub fn run(jni: Jni<'_>, recording: &Recording, orders: &Receiver<Order>) {
    let mut observer = Observer {
        recording,
        roster: Roster::default(),
        sites: ParkingSites::new(),
        futures: FutureWaits::new(Inspector::new(recording.vm.jvmti)),
        samples: (recording.records(Group::Idle) && recording.depth() > 0)
            .then(|| ThreadSampler::new(recording)),
    };
    let (mut time, mut last_busy) = (OwnTime::new(), clock::now());
    let mut order = orders.recv().map_err(|_| TryRecvError::Disconnected);
    for round in 0u64.. {
        match order {
            Ok(Order::Dump(reply)) => drop(reply.try_send(observer.dump(jni))),
            Ok(Order::Stop) | Err(TryRecvError::Disconnected) => break,
            Err(TryRecvError::Empty) if observer.tick(jni) => last_busy = clock::now(),
            Err(TryRecvError::Empty) => {}
        }
        if round.is_multiple_of(16) {
            recording.outbox.charge(&mut time);
        }
        let is_spent = observer
            .samples
            .as_ref()
            .is_some_and(|samples| samples.allowance.is_spent());
        let is_quiet = is_spent || clock::now().0 - last_busy.0 > QUIET;
        if orders.is_empty() {
            std::thread::park_timeout(if is_quiet { QUIET_TICK } else { TICK });
        }
        order = orders.try_recv();
    }
    recording.outbox.charge(&mut time);
}

impl Observer<'_> {
    /// Returns whether it saw anything new.
    fn tick(&mut self, jni: Jni<'_>) -> bool {
        with_context(Site::Sampler, |context| {
            let (threads, mut events) = (self.roster.turn(self.recording), Vec::new());
            let is_news = self
                .samples
                .as_mut()
                .is_some_and(|samples| samples.tick(jni, threads, &mut events));
            self.futures.tick(jni, context, threads, &mut events);
            self.sites.tick(jni, self.recording, &mut events);
            events
                .into_iter()
                .for_each(|event| context.record_event(event));
            Some(is_news)
        }) == Some(true)
    }

    fn dump(&mut self, jni: Jni<'_>) -> Vec<Event> {
        let (threads, mut events) = (self.roster.all(self.recording), Vec::new());
        let deadline = Nanos(clock::now().0 + LONGEST_DUMP);
        let has_futures = with_context(Site::Sampler, |context| {
            Some(
                self.futures
                    .dump(jni, context, threads, deadline, &mut events),
            )
        });
        let samples = self.samples.as_mut();
        let has_samples =
            samples.is_none_or(|samples| samples.dump(jni, threads, deadline, &mut events));
        let has_sites = self.sites.dump(jni, self.recording, deadline, &mut events);
        if has_futures == Some(false) || !has_samples || !has_sites {
            self.recording.deferred.notice("Looking at all threads took too long, so some are shown without what they were doing.");
        }
        events
    }
}
