//! What application threads run: JVMTI's monitor and thread callbacks, the natives that we rebind,
//! the natives of the hook class, and the hooks on libjvm's imports.
//!
//! A hook calls the function that it replaced whatever happens inside the fence.

pub mod hook_class;
pub mod monitor;
pub mod notification;
mod park;
mod ping;
pub mod rebind;
pub mod redefinition;
pub mod release;
pub mod thread;

use evtrace_control::options::Group;
use evtrace_format::{Event, EventKind};
use jni_bridge::Jni;

use crate::context::with_context;
use crate::fault::Site;

/// Records a marker, on the thread of `jni` if that is the application's.
pub fn marker(jni: Option<Jni<'_>>, name: &str) -> Option<()> {
    with_context(Site::Thread, |context| {
        context.recording.records(Group::Marker).then_some(())?;
        let thread = jni
            .and_then(|jni| context.actor(jni, None))
            .map(|actor| actor.id);
        let (time, name) = (
            context.now(),
            context.recording.registry.catalog.text(name)?,
        );
        context.record_event(Event {
            time,
            thread,
            kind: EventKind::Marker { name },
        });
        Some(())
    })
}
