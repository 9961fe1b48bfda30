//! Collection pauses. The collector's callbacks may not ask for the heap's size, so a pause waits
//! here until the polling thread has.

use std::sync::Mutex;

use evtrace_format::Nanos;
use jni_bridge::Jni;

use super::queue::{Queue, VmEvent};
use super::{locked, now};

/// Beyond this many the heap is evidently not being read, and pauses go on without it.
const BACKLOG: usize = 256;

#[derive(Default)]
pub(super) struct Pauses(Mutex<State>);

#[derive(Default)]
struct State {
    began: Option<Nanos>,
    ended: Vec<(Nanos, Nanos)>,
}

impl Pauses {
    pub fn begin(&self) {
        locked(&self.0).began = Some(now());
    }

    pub fn end(&self, queue: &Queue) {
        let (end, mut state) = (now(), locked(&self.0));
        match state.began.take() {
            Some(begin) if state.ended.len() < BACKLOG => state.ended.push((begin, end)),
            Some(begin) => queue.push(
                begin,
                VmEvent::Gc {
                    end,
                    used: 0,
                    committed: 0,
                },
            ),
            None => {}
        }
    }

    /// Queues the pauses that have ended, with the heap as it is now.
    pub fn measure(&self, jni: Jni<'_>, queue: &Queue) {
        // They stay listed meanwhile: if the recording stops now, its last look must find them.
        let Some(&(_, latest)) = locked(&self.0).ended.last() else {
            return;
        };
        let (used, committed) = jni.scope(heap).unwrap_or_default();
        for (begin, end) in locked(&self.0)
            .ended
            .extract_if(.., |(_, end)| *end <= latest)
        {
            queue.push(
                begin,
                VmEvent::Gc {
                    end,
                    used,
                    committed,
                },
            );
        }
    }
}

/// The bytes used and committed. This allocates nothing, so it works on an exhausted heap too.
fn heap(jni: Jni<'_>) -> Option<(u64, u64)> {
    let class = jni.find_class(c"java/lang/Runtime").ok()?;
    // SAFETY: `class` is a class.
    let get = unsafe { jni.static_method(class, c"getRuntime", c"()Ljava/lang/Runtime;") }.ok()?;
    // SAFETY: the method is static, and takes nothing.
    let runtime = unsafe { jni.call_static_object(class, get, &[]) }.ok()??;
    let bytes = |name| {
        // SAFETY: `class` is a class.
        let method = unsafe { jni.method(class, name, c"()J") }.ok()?;
        // SAFETY: the method is the receiver's, takes nothing and returns a `long`.
        u64::try_from(unsafe { jni.call_long(runtime, method, &[]) }.ok()?).ok()
    };
    let (free, committed) = (bytes(c"freeMemory")?, bytes(c"totalMemory")?);
    Some((committed.saturating_sub(free), committed))
}
