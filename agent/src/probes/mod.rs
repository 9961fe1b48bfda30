//! What application threads run: JVMTI's monitor and thread callbacks, the natives that we rebind,
//! the natives of the hook class, and the hooks on libjvm's imports.
//!
//! A hook calls the function that it replaced whatever happens inside the fence.

pub mod hook_class;
pub mod monitor;
#[path = "../sources/hooks/park.rs"]
mod park;
pub mod rebind;
pub mod release;
#[path = "../sources/hooks/thread.rs"]
pub mod thread;

use evtrace_control::options::Group;
use evtrace_format::{Event, EventKind};
use jni_bridge::Jni;

pub use monitor::Blocking;
pub use park::{LastPark, Parking};

use crate::fault::Site;
use crate::probe::probe;

/// Records a marker, on the calling thread if that is the application's.
pub fn marker(jni: Jni<'_>, name: &str) -> Option<()> {
    probe(Site::Thread, |probe| {
        probe.recording.records(Group::Marker).then_some(())?;
        let thread = probe.actor(jni, None).map(|actor| actor.id);
        let (time, name) = (probe.now(), probe.recording.catalog.text(name)?);
        probe.record_event(Event {
            time,
            thread,
            kind: EventKind::Marker { name },
        });
        Some(())
    })
}
