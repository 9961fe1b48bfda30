//! What no probe tells of virtual threads. The controller drives all of it, and none of it costs
//! anything until the JVM has virtual threads.

mod adoption;
mod carriers;
mod class_waits;
mod monitors;
mod owners;
mod prior_waits;
mod watcher;

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use evtrace_control::options::Group;
use evtrace_format::Event;
use jni_bridge::Jni;

use crate::context::Recording;
use crate::context::class_waiters::Waiter;
use crate::jvm::virtual_threads::Inspector;
use class_waits::ClassWaits;
use owners::Owners;
use prior_waits::PriorWaits;
use watcher::Watcher;

/// How long an exiting JVM waits for a search of owners. Those of long holds are known by then.
const PATIENCE_AT_EXIT: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct VirtualThreads {
    is_started: bool,
    is_exiting: bool,
    watcher: Option<Watcher>,
    inspector: Option<&'static Inspector>,
    prior_waits: PriorWaits,
    owners: Owners,
    class_waits: ClassWaits,
}

impl VirtualThreads {
    /// Begins to watch the carriers, if virtual threads are in use by now.
    pub fn start(&mut self, jni: Jni<'_>, recording: &Arc<Recording>) {
        let records_waits = recording.records(Group::Park) || recording.records(Group::Monitor);
        if self.is_started
            || !records_waits
            || !recording.registry.threads.has_carriers.load(SeqCst)
        {
            return;
        }
        self.is_started = true;
        let started = jni.scope(|jni| {
            self.inspector = Some(Inspector::get(jni)?);
            Watcher::spawn(jni, recording)
        });
        match started {
            Ok(watcher) => self.watcher = Some(watcher),
            Err(error) => recording.outbox.switch_off("earlier-waits", format!(
                "Virtual threads' waits for a carrier, and those that began before tracing, are not shown: {error}."
            )),
        }
    }

    /// Records the platform threads that were blocked behind unmounted virtual ones.
    pub fn adopt_blocked_platform(&mut self, jni: Jni<'_>, recording: &Recording) {
        if self.inspector.is_some() && recording.records(Group::Monitor) {
            self.prior_waits.adopt_platform(jni, recording);
        }
    }

    /// Records the waits that began before the probes could see them. That can take seconds, so `take_break`
    /// is called now and then.
    pub fn adopt(
        &mut self,
        jni: Jni<'_>,
        recording: &Recording,
        take_break: impl FnMut(Jni<'_>) + Send,
    ) {
        if let Some(inspector) = self.inspector {
            adoption::adopt(jni, recording, inspector, &mut self.prior_waits, take_break);
        }
    }

    /// Records that a thread has unmounted to wait for a class.
    pub fn begin_class_wait(
        &mut self,
        jni: Jni<'_>,
        recording: &Arc<Recording>,
        waiter: Waiter,
    ) -> Option<()> {
        self.start(jni, recording);
        self.class_waits.begin(jni, self.inspector?, waiter)
    }

    /// Ends such waits if a look is due. Returns when the next is.
    pub fn end_class_waits(&mut self, jni: Jni<'_>) -> Option<Instant> {
        if self.class_waits.next_look()? <= Instant::now() {
            self.class_waits.look(jni, self.inspector?);
        }
        self.class_waits.next_look()
    }

    /// The controller's regular chores. Returns samples to record.
    pub fn round(&mut self, jni: Jni<'_>, recording: &Recording) -> Vec<Event> {
        let owners = self.check_waits(jni, recording);
        owners.map_or_else(Vec::new, |it| self.owners.round(jni, recording, it))
    }

    /// Call before the sampler's dump, which needs these owners. Returns samples for those that
    /// the sampler cannot use.
    pub fn find_owners(&mut self, jni: Jni<'_>, recording: &Recording) -> Vec<Event> {
        let waiters = recording.class_waiters.arrivals();
        for waiter in waiters.try_iter().take(waiters.len()) {
            jni.scope(|jni| self.class_waits.begin(jni, self.inspector?, waiter));
        }
        let patience = match self.is_exiting {
            true => PATIENCE_AT_EXIT,
            false => owners::PATIENCE,
        };
        let owners = self.check_waits(jni, recording);
        owners.map_or_else(Vec::new, |it| owners::dump(jni, recording, it, patience))
    }

    /// Ends the prior waits that are over. Returns the means to find owners, if any can be unmounted.
    fn check_waits(&mut self, jni: Jni<'_>, recording: &Recording) -> Option<&'static Inspector> {
        self.prior_waits.check(jni, recording, self.inspector?);
        (self.inspector).filter(|_| !recording.vm.jvm.capabilities.pins_at_monitors)
    }

    /// The carriers' part of a dump.
    pub fn dump(&mut self, jni: Jni<'_>) -> Vec<Event> {
        let watcher = self.watcher.as_ref();
        watcher.map_or_else(Vec::new, |watcher| watcher.dump(jni))
    }

    /// The JVM is exiting, and waits for the last dump.
    pub fn hurry(&mut self) {
        self.is_exiting = true;
    }

    pub fn stop(&self) {
        self.watcher.as_ref().inspect(|watcher| watcher.stop());
    }
}
