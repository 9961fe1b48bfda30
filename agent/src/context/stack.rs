//! The calling thread's own stack: found by its raw frame key if it was seen before, else decoded.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use evtrace_format::StackId;
use evtrace_hotspot::KeyMemo;
use jni_bridge::{Jni, RawFrame};

use super::{Actor, Context};
use crate::registry::catalog::{Liveness, code_epoch};

/// Bounds the memory in memos to 2 MB.
const MOST_MEMOS: usize = 128;
static MEMOS: AtomicUsize = AtomicUsize::new(0);

/// A thread's hits are compared with `GetStackTrace` at intervals that double from the first of these to
/// the second. A check costs as much as a hundred hits.
const HITS_PER_CHECK: (u64, u64) = (1 << 10, 1 << 15);

/// Whether the raw frame key is trusted, and how often it is checked.
pub(super) struct KeyTrust {
    /// Cleared for good if the key is ever caught giving a wrong stack.
    holds: AtomicBool,
    checks_all: bool,
}

impl KeyTrust {
    pub fn new() -> Self {
        Self {
            holds: AtomicBool::new(true),
            checks_all: std::env::var_os("EVTRACE_CHECK_STACKS").is_some(),
        }
    }

    /// Whether a thread's hit with this number is checked.
    #[inline]
    fn checks(&self, hit: u64) -> bool {
        let (first, last) = HITS_PER_CHECK;
        self.checks_all || hit.is_multiple_of(last) || (hit >= first && hit.is_power_of_two())
    }

    #[inline]
    pub fn holds(&self) -> bool {
        self.holds.load(Relaxed)
    }
}

/// A faster way to the key, for threads so busy that one of their hits has come up for checking.
pub(super) struct Memo(Box<KeyMemo>);

impl Memo {
    fn grant() -> Option<Self> {
        MEMOS
            .fetch_update(Relaxed, Relaxed, |count| {
                (count < MOST_MEMOS).then_some(count + 1)
            })
            .ok()?;
        Some(Self(Box::default()))
    }
}

impl Drop for Memo {
    fn drop(&mut self) {
        MEMOS.fetch_sub(1, Relaxed);
    }
}

fn key_of(seed: u64, frames: &[RawFrame]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write_u64(seed);
    for frame in frames {
        (frame.method.0, frame.location).hash(&mut hasher);
    }
    hasher.finish()
}

impl Context<'_> {
    #[inline]
    pub fn stack(&mut self, jni: Jni<'_>, actor: Actor<'_>) -> Option<StackId> {
        let recording = self.recording;
        if recording.depth() == 0 {
            return None;
        }
        let key = self.frame_key(jni);
        let hit = key.and_then(|key| recording.registry.catalog.cached(key));
        if hit.is_some() && !recording.frame_key.checks(self.count_hit()) {
            return hit;
        }
        self.decode(jni, actor, key, hit)
    }

    #[inline]
    fn frame_key(&mut self, jni: Jni<'_>) -> Option<u64> {
        let recording = self.recording;
        let frames = recording
            .vm
            .frames
            .filter(|_| recording.trusts_frame_key())?;
        let (me, seed, depth) = (
            self.vm_thread(jni)?,
            code_epoch::seed(),
            recording.depth() + 1,
        );
        match &mut self.local.memo {
            Some(memo) => memo.0.key(frames, me, seed, depth),
            None => frames.key(me, seed, depth),
        }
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
            &self.recording.registry.catalog,
            self.recording.vm.jvmti,
        );
        // If the thread is not named, JDK 21 holds up the mounting of all virtual threads.
        let thread = recording
            .vm
            .jvm
            .capabilities
            .has_virtual_threads
            .then_some(actor.thread.object());
        let seed = code_epoch::seed();
        let frames = jvmti.stack_trace(thread, recording.depth() + 1).ok()?;
        // Naming the frames costs more than getting them, and can be spared without a raw key too.
        let decoded_key = key.is_none().then(|| key_of(seed, &frames));
        if let Some(known) = decoded_key.and_then(|key| catalog.cached(key)) {
            self.count_miss();
            return Some(known);
        }
        // SAFETY: these are this thread's frames, which stay until the probe returns.
        let liveness = unsafe { Liveness::on_own_stack() };
        let stack = catalog.intern(jni, &recording.vm, &frames, recording.depth(), liveness)?;
        match hit.and_then(|hit| catalog.stack_of(hit)) {
            None => self.count_miss(),
            // A running method gets another name when its class is redefined.
            Some(cached) if cached.reads_like(&stack) || code_epoch::is_redefining() => {}
            Some(_) => {
                if recording.frame_key.holds.swap(false, Relaxed) {
                    recording.deferred.notice("The stack cache gave a wrong stack and was turned off; some earlier stacks may be wrong.");
                }
            }
        }
        if hit.is_some() && self.local.memo.is_none() {
            self.local.memo = Memo::grant();
        }
        key.or(decoded_key)
            .inspect(|&key| catalog.cache(key, stack.id));
        Some(stack.id)
    }
}
