//! What no probe tells of virtual threads. The controller drives all of it, and none of it costs
//! anything until the JVM has virtual threads.

mod carriers;
mod watcher;

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use evtrace_control::options::Group;
use evtrace_format::Event;
use jni_bridge::Jni;

use crate::context::Recording;
use watcher::Watcher;

#[derive(Default)]
pub struct VirtualThreads {
    is_started: bool,
    watcher: Option<Watcher>,
}

impl VirtualThreads {
    /// Begins to watch the carriers, if there are any by now.
    pub fn start(&mut self, jni: Jni<'_>, recording: &Arc<Recording>) {
        let records_waits = recording.records(Group::Park) || recording.records(Group::Monitor);
        if self.is_started
            || !records_waits
            || !recording.registry.threads.has_carriers.load(SeqCst)
        {
            return;
        }
        self.is_started = true;
        match jni.scope(|jni| Watcher::spawn(jni, recording)) {
            Ok(watcher) => self.watcher = Some(watcher),
            Err(error) => recording.notice(format!(
                "Virtual threads' waits for a carrier are not shown: {error}."
            )),
        }
    }

    /// The events of a dump.
    pub fn dump(&mut self, jni: Jni<'_>) -> Vec<Event> {
        let watcher = self.watcher.as_ref();
        watcher.map_or_else(Vec::new, |watcher| watcher.dump(jni))
    }

    pub fn stop(&self) {
        self.watcher.as_ref().inspect(|watcher| watcher.stop());
    }
}
