//! The thread that runs a recording from its start to its end, and does the chores that need the JVM
//! but no haste.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, select};
use evtrace_control::messages::Status;
use evtrace_format::{EndReason, Event, EventKind, Header};
use jni_bridge::Jni;

use super::displacement;
use super::loaded_code::Lister;
use super::setup::{self, Engaged};
use crate::clock::{self, OwnTime};
use crate::context::{Recording, deferred, with_context};
use crate::fault::{self, Site, fenced};
use crate::sources::background::Background;
use crate::sources::hooks::redefinition;
use crate::sources::prior_waits::Finder;
use crate::sources::virtual_threads::VirtualThreads;
use crate::sync::locked;
use crate::writer::output::Output;
use crate::writer::{Inputs, WriterHandle};

const ROUND: Duration = Duration::from_millis(100);
const ROUNDS_PER_SECOND: u64 = 10;
/// The JVM tells of some renames only by the name having changed.
const NAMES_PER_ROUND: usize = 100;
/// Short enough not to hold back the other chores. An attach to a large server is listed in seconds.
const LISTING_PER_ROUND: Duration = Duration::from_millis(20);
/// An exiting JVM is held up for these three at the most.
const LISTING_PATIENCE: Duration = Duration::from_millis(300);
const SAMPLER_PATIENCE: Duration = Duration::from_millis(300);
const WRITER_PATIENCE: Duration = Duration::from_millis(1000);
/// A million open waits take seconds to write, and more on a busy machine.
const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(20);

pub enum Order {
    Stop(EndReason),
    Status(Sender<Status>),
    Snapshot(File, Sender<Result<(), String>>),
}

pub struct Controller {
    engaged: Engaged,
    writer: WriterHandle,
    prior_waits: Finder,
    loaded_code: Lister,
    virtual_threads: VirtualThreads,
    rounds: u64,
    catalog_floor: u32,
    time: OwnTime,
}

fn record(events: impl IntoIterator<Item = Event>) {
    with_context(Site::Session, |context| {
        events
            .into_iter()
            .for_each(|event| context.record_event(event));
        Some(())
    });
}

fn record_now(kind: EventKind) {
    record([Event {
        time: clock::now(),
        thread: None,
        kind,
    }]);
}

fn perform_deferred(jni: Jni<'_>, recording: &Recording) {
    let (tasks, now) = (&recording.deferred.tasks, clock::now());
    tasks
        .try_iter()
        .take(tasks.len())
        .for_each(|task| deferred::perform(jni, recording, task));
    recording.outbox.settle(now);
}

/// The chores that cannot wait for a long search.
fn take_break(jni: Jni<'_>, recording: &Recording) {
    perform_deferred(jni, recording);
    recording.registry.locks.prune();
    jni.delete_dropped();
}

impl Controller {
    /// `has_history` says that the application was running before the recording.
    pub fn new(
        jni: Jni<'_>,
        engaged: Engaged,
        output: Output,
        has_history: bool,
    ) -> Result<Self, String> {
        let header = engaged.header(has_history);
        let recording = &engaged.recording;
        let inputs = Inputs {
            start: recording.start(),
            outbox: recording.outbox.clone(),
            catalog: recording.registry.catalog.clone(),
            backlog: engaged.vm_events.clone().map(|events| events as _),
        };
        let loaded_code = Lister::new(output.code_room());
        let writer = match WriterHandle::spawn(inputs, output, header) {
            Ok(writer) => writer,
            Err(error) => {
                shut_down(jni, &engaged);
                return Err(format!("the writer's thread cannot start: {error}"));
            }
        };
        let mut controller = Self {
            engaged,
            writer,
            prior_waits: Finder::default(),
            virtual_threads: VirtualThreads::default(),
            loaded_code,
            rounds: 0,
            catalog_floor: 1,
            time: OwnTime::new(),
        };
        fenced(Site::Session, || {
            let recording = &controller.engaged.recording;
            controller.virtual_threads.start(jni, recording);
            controller.prior_waits.adopt(jni, recording, has_history);
            if has_history {
                let virtual_threads = &mut controller.virtual_threads;
                virtual_threads.adopt_blocked_platform(jni, recording);
                virtual_threads.adopt(jni, recording, |jni| take_break(jni, recording));
            }
            record(controller.sample_all(jni));
            Some(())
        });
        Ok(controller)
    }

    fn recording(&self) -> &Recording {
        &self.engaged.recording
    }

    /// Returns when the recording is to end, with the reason.
    pub fn run(&mut self, jni: Jni<'_>, orders: &Receiver<Order>) -> EndReason {
        let recording = self.engaged.recording.clone();
        let deadline = recording.options().duration.and_then(|duration| {
            Instant::now().checked_add(duration.saturating_sub(clock::since(recording.start())))
        });
        let mut next_round = Instant::now() + ROUND;
        loop {
            let look = fenced(Site::Session, || self.virtual_threads.end_class_waits(jni));
            let wake = [deadline, look]
                .into_iter()
                .flatten()
                .fold(next_round, Instant::min);
            select! {
                recv(orders) -> order => match order {
                    Ok(Order::Stop(reason)) => return reason,
                    Ok(Order::Status(reply)) => drop(reply.try_send(self.status(None))),
                    Ok(Order::Snapshot(file, reply)) => drop(reply.try_send(self.snapshot(jni, file))),
                    Err(_) => return EndReason::Stopped,
                },
                recv(recording.deferred.tasks) -> task => {
                    fenced(Site::Session, || task.ok().map(|task| deferred::perform(jni, &recording, task)));
                }
                recv(recording.first_carrier.arrivals()) -> _ => {
                    fenced(Site::Session, || jni.scope(|jni| self.meet_virtual_threads(jni)));
                }
                recv(recording.class_waiters.arrivals()) -> waiter => {
                    let begin = |jni: Jni<'_>| self.virtual_threads.begin_class_wait(jni, &recording, waiter.ok()?);
                    fenced(Site::Session, || jni.scope(begin));
                }
                default(wake.saturating_duration_since(Instant::now())) => {}
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return EndReason::Duration;
            }
            if Instant::now() >= next_round {
                fenced(Site::Session, || jni.scope(|jni| self.round(jni)));
                next_round = Instant::now() + ROUND;
                if let Some(reason) = self.fault().or(locked(&self.writer.progress).ended) {
                    return reason;
                }
            }
        }
    }

    fn fault(&self) -> Option<EndReason> {
        self.recording().notice(fault::take()?);
        Some(EndReason::Fault)
    }

    fn round(&mut self, jni: Jni<'_>) -> Option<()> {
        let recording = self.engaged.recording.clone();
        perform_deferred(jni, &recording);
        self.prior_waits.check(jni, &recording);
        record(self.prior_waits.sample_owners(jni, &recording, false));
        if recording.deferred.wants_dump.swap(false, Relaxed) {
            self.dump(jni);
        }
        self.check_threads(jni, self.rounds as usize * NAMES_PER_ROUND, NAMES_PER_ROUND);
        self.meet_virtual_threads(jni);
        record(self.virtual_threads.round(jni, &recording));

        self.loaded_code
            .catch_up(jni, &recording, LISTING_PER_ROUND);
        recording.outbox.slots.retire();
        recording.registry.locks.prune();
        recording.registry.classes.prune(jni);
        if std::mem::replace(&mut self.catalog_floor, recording.registry.catalog.floor())
            != self.catalog_floor
        {
            recording
                .registry
                .threads
                .prune_virtuals(self.catalog_floor);
        }
        jni.delete_dropped();
        self.rounds += 1;
        if self.rounds.is_multiple_of(ROUNDS_PER_SECOND) {
            redefinition::allow_for_unheard();
            displacement::check(jni, &self.engaged);
            self.check_disk();
            record_now(recording.outbox.cost());
        }
        recording.outbox.charge(&mut self.time);
        Some(())
    }

    /// Looks for renames, and for threads that ended just as the recording met them.
    fn check_threads(&self, jni: Jni<'_>, first: usize, most: usize) {
        let threads = self.recording().registry.threads.all_platform();
        with_context(Site::Session, |context| {
            for thread in threads
                .iter()
                .cycle()
                .skip(first % threads.len().max(1))
                .take(most.min(threads.len()))
            {
                match context
                    .recording
                    .vm
                    .jvmti
                    .thread_state(thread.thread().object())
                {
                    Ok(state) if state.has_ended() => context.retire(thread.id),
                    _ => context.check_name(jni, thread.id),
                };
            }
            Some(())
        });
    }

    /// Does what has been left until virtual threads are in use.
    fn meet_virtual_threads(&mut self, jni: Jni<'_>) -> Option<()> {
        let threads = &self.recording().registry.threads;
        threads.has_carriers.load(SeqCst).then_some(())?;
        let is_late = std::mem::take(&mut self.engaged.awaits_virtual_threads);
        let recording = &self.engaged.recording;
        let patched = is_late.then(|| setup::patch_late(jni, recording));
        self.virtual_threads.start(jni, recording);
        let text = match patched? {
            Ok(()) => {
                self.virtual_threads
                    .adopt(jni, recording, |jni| take_break(jni, recording));
                "Virtual threads appeared after the attach; their first waits for java.util.concurrent locks count only from some milliseconds later.".to_owned()
            }
            Err(error) => format!(
                "Virtual threads' waits for java.util.concurrent locks are not shown: {error}."
            ),
        };
        recording.outbox.switch_off("virtual-threads", text);
        Some(())
    }

    fn check_disk(&self) {
        let since = locked(&self.writer.progress).writing_since;
        if since.is_some_and(|since| clock::since(since) > WRITER_PATIENCE) {
            self.recording().notice(format!("Writing to {} is stalled; events that find no room meanwhile are dropped and counted.", self.path()));
        }
    }

    fn path(&self) -> String {
        locked(&self.writer.progress).path.clone()
    }

    /// The owners of the locks that have waiters now, and what the other threads do.
    fn sample_all(&mut self, jni: Jni<'_>) -> Vec<Event> {
        let recording = &self.engaged.recording;
        self.prior_waits.check(jni, recording);
        let unmounted_owners = self.virtual_threads.find_owners(jni, recording);
        let deadline = Instant::now() + SAMPLER_PATIENCE;
        let dumps: Vec<_> = self
            .engaged
            .background
            .iter()
            .map(Background::dump)
            .collect();
        let dumps = dumps
            .iter()
            .filter_map(|dump| dump.recv_deadline(deadline).ok());
        let mut samples: Vec<_> = dumps.flatten().collect();
        samples.extend(self.prior_waits.sample_owners(jni, recording, true));
        // These are to have the last word, where the sampler could name nobody.
        let time = clock::now();
        samples.extend((unmounted_owners.into_iter()).map(|sample| Event { time, ..sample }));
        samples.extend(self.virtual_threads.dump(jni));
        samples
    }

    fn dump(&mut self, jni: Jni<'_>) {
        record(self.sample_all(jni));
        record_now(EventKind::MonitorDump);
    }

    fn snapshot(&mut self, jni: Jni<'_>, file: File) -> Result<(), String> {
        let samples = fenced(Site::Session, || Some(self.sample_all(jni))).unwrap_or_default();
        self.writer
            .snapshot(file, samples, SNAPSHOT_PATIENCE)
            .map_err(|error| format!("cannot write the snapshot: {error}"))
    }

    /// Ends the recording. Returns its last status.
    pub fn finish(mut self, jni: Jni<'_>, reason: EndReason) -> Status {
        fenced(Site::Session, || {
            (reason != EndReason::Fault).then_some(())?;
            (reason == EndReason::VmExit).then(|| self.virtual_threads.hurry());
            self.check_threads(jni, 0, usize::MAX);
            displacement::check(jni, &self.engaged);
            self.dump(jni);
            perform_deferred(jni, self.recording());
            (reason == EndReason::VmExit).then(|| record_now(EventKind::VmEnd))
        });
        self.virtual_threads.stop();
        let end = clock::now();
        shut_down(jni, &self.engaged);
        let recording = &self.engaged.recording;
        fenced(Site::Session, || {
            self.loaded_code.finish(jni, recording, LISTING_PATIENCE);
            Some(())
        });
        if let refused @ 1.. = recording.registry.catalog.refused.load(Relaxed) {
            recording.notice(format!(
                "{refused} stacks or names found no room and are missing; raise the option memory."
            ));
        }
        recording.outbox.charge(&mut self.time);
        let reason = self.fault().unwrap_or(reason);
        if self.writer.finish(reason, end, WRITER_PATIENCE).is_none() {
            let path = self.path();
            recording.notice(format!("The end of the trace is not in {path} yet, because the disk is stalled; events may be lost."));
        }
        let ended = locked(&self.writer.progress).ended.unwrap_or(reason);
        let status = self.status(Some(ended));
        await_sole_ownership(&self.engaged.recording);
        status
    }

    pub fn status(&self, ended: Option<EndReason>) -> Status {
        let (recording, progress) = (self.recording(), locked(&self.writer.progress).clone());
        let (counts, notices) = (recording.outbox.slots.counts(), recording.outbox.notices(0));
        let mut header = Header {
            mechanisms: self.engaged.mechanisms.clone(),
            ..Header::default()
        };
        for notice in &notices {
            notice
                .failed
                .inspect(|name| header.switch_off(name, &notice.text));
        }
        Status {
            delayed: false,
            ended,
            elapsed_ns: clock::since(recording.start()).as_nanos() as u64,
            duration_ns: recording
                .options()
                .duration
                .map(|duration| duration.as_nanos() as u64),
            events: progress.events,
            lost_events: progress.lost_events,
            bytes: progress.bytes,
            memory_bytes: if ended.is_some() {
                0
            } else {
                (recording.outbox.pool.bytes()
                    + recording.registry.catalog.bytes()
                    + self.loaded_code.bytes()) as u64
            },
            background_ns: recording.outbox.background().0,
            probes_ns: counts.probe_ns,
            stack_hits: counts.stack_hits,
            stack_misses: counts.stack_misses,
            mechanisms: header.mechanisms,
            notices: notices.into_iter().map(|notice| notice.text).collect(),
            ..Status::default()
        }
    }
}

fn shut_down(jni: Jni<'_>, engaged: &Engaged) {
    engaged.background.iter().for_each(Background::stop);
    setup::disengage(jni, &engaged.recording);
    engaged
        .vm_events
        .as_ref()
        .inspect(|events| events.stop(jni));
}

/// The sampler's signal targets are shared by the whole process, so it must be gone before the
/// next recording begins. It holds the recording until it is.
fn await_sole_ownership(recording: &Arc<Recording>) {
    let deadline = Instant::now() + SAMPLER_PATIENCE;
    while Arc::strong_count(recording) > 1 && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(200));
    }
}
