//! The calling thread's own stack: found by its raw frame key if it was seen before, else decoded.

use std::sync::atomic::Ordering::Relaxed;

use evtrace_format::StackId;
use jni_bridge::Jni;

use super::{Actor, Probe};
use crate::catalog::{Liveness, code_epoch};

impl Probe<'_> {
    #[inline]
    pub fn stack(&mut self, jni: Jni<'_>, actor: Actor<'_>) -> Option<StackId> {
        let recording = self.recording;
        if recording.depth() == 0 {
            return None;
        }
        let frames = recording
            .engines
            .frames
            .filter(|_| recording.trusts_frame_key.load(Relaxed));
        let key = frames
            .zip(self.vm_thread(jni))
            .and_then(|(frames, me)| frames.key(me, code_epoch::seed(), recording.depth() + 1));
        let hit = key.and_then(|key| recording.catalog.cached(key));
        if hit.is_some() && self.count_hit() & (recording.hits_per_check - 1) != 0 {
            return hit;
        }
        self.decode(jni, actor, key, hit)
    }

    #[inline]
    pub fn count_hit(&self) -> u64 {
        self.slot.stack_hits.add(1)
    }

    pub fn count_miss(&self) {
        self.slot.stack_misses.add(1);
    }

    /// Decodes the stack, to cache it under `key` or to check that `hit` was right.
    #[cold]
    fn decode(
        &mut self,
        jni: Jni<'_>,
        actor: Actor<'_>,
        key: Option<u64>,
        hit: Option<StackId>,
    ) -> Option<StackId> {
        let (recording, catalog, jvmti) = (
            self.recording,
            &self.recording.catalog,
            self.recording.jvm.jvmti,
        );
        // Unnamed, a virtual thread would make JDK 21 hold up the mounting of all others.
        let thread = actor.is_virtual.then_some(actor.thread.object());
        let frames = jvmti.stack_trace(thread, recording.depth() + 1).ok()?;
        let stack = catalog.intern(jni, jvmti, &frames, recording.depth(), Liveness::OnOwnStack)?;
        match hit.and_then(|hit| catalog.stack_of(hit)) {
            None => self.count_miss(),
            // A running method gets another name when its class is redefined.
            Some(cached) if cached.reads_like(&stack) || code_epoch::is_redefining() => {}
            Some(_) => {
                if recording.trusts_frame_key.swap(false, Relaxed) {
                    recording.deferred.notice("The stack cache gave a wrong stack and was turned off; some earlier stacks may be wrong.");
                }
            }
        }
        key.inspect(|&key| catalog.cache(key, stack.id));
        Some(stack.id)
    }
}
