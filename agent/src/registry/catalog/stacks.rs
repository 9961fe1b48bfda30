//! Interns stacks: by their raw frame key where there is one, and by their frames.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crossbeam_channel::Receiver;
use evtrace_format::{MonitorUse, StackDef, StackId};
use jni_bridge::{Jni, RawFrame};

use super::methods::{StandIn, UNKNOWN};
use super::{Catalog, Liveness, Method};
use crate::jvm::VmAccess;

pub struct Stack {
    pub id: StackId,
    /// Methods and bytecode indexes, the innermost first.
    pub frames: Box<[(Arc<Method>, i32)]>,
    pub cut: bool,
}

impl Stack {
    pub fn definition(&self) -> StackDef {
        StackDef {
            frames: self
                .frames
                .iter()
                .map(|(method, bci)| method.frame(*bci))
                .collect(),
            cut: self.cut,
        }
    }

    /// Whether a frame is, or may be, within `synchronized` code.
    pub fn may_hold_monitor(&self) -> bool {
        self.cut
            || self
                .frames
                .iter()
                .any(|(method, bci)| method.frame(*bci).monitor != MonitorUse::None)
    }

    /// Whether the innermost frame is at an instruction that releases a monitor.
    pub fn is_at_release(&self) -> bool {
        let top = self.frames.first();
        top.is_some_and(|(method, bci)| method.releases_at(*bci))
    }

    /// Whether the innermost frame is one of the native methods whose waits are recorded.
    pub fn is_in_wait(&self) -> bool {
        self.frames.first().is_some_and(|(method, bci)| {
            let name = &method.definition.name;
            *bci < 0
                && match &*method.class.definition.name {
                    "sun.misc.Unsafe" | "jdk.internal.misc.Unsafe" => name == "park",
                    "java.lang.Object" => name.starts_with("wait"),
                    "java.lang.Thread" => name.starts_with("sleep"),
                    _ => false,
                }
        })
    }

    fn is_in_park(&self) -> bool {
        /// An unmounted virtual thread has the most frames within `LockSupport.park`.
        const DEEPEST: usize = 10;
        self.frames.iter().take(DEEPEST).any(|(method, _)| {
            method.definition.name.starts_with("park")
                && method.class.definition.name == "java.util.concurrent.locks.LockSupport"
        })
    }

    /// Whether both name the same places, whatever their ids.
    pub fn reads_like(&self, other: &Self) -> bool {
        fn places(stack: &Stack) -> impl Iterator<Item = (&str, &str, i32)> {
            stack.frames.iter().map(|(method, bci)| {
                (
                    &*method.class.definition.name,
                    &*method.definition.name,
                    *bci,
                )
            })
        }
        places(self).eq(places(other))
    }
}

/// Where a virtual thread's own frames end. Beyond lie its carrier's, or the JDK's plumbing, which
/// JVMTI and `AsyncGetCallTrace` show differently.
fn virtual_bottom(frames: &[(Arc<Method>, i32)]) -> Option<usize> {
    frames
        .iter()
        .position(|(method, _)| method.is("java.lang.VirtualThread", "run"))
        .map(|bottom| bottom + 1)
}

impl Catalog {
    /// The stack that was last seen with this raw frame key.
    #[inline]
    pub fn cached(&self, key: u64) -> Option<StackId> {
        StackId::new(self.by_frame_key.get(key)? as u32).filter(|id| self.is_current(id.get()))
    }

    pub fn cache(&self, key: u64, stack: StackId) {
        self.by_frame_key.insert(key, stack.get().into());
    }

    /// Interns the first `depth` of `frames`. If there are more, the stack is cut.
    pub fn intern(
        &self,
        jni: Jni<'_>,
        vm: &VmAccess,
        frames: &[RawFrame],
        depth: usize,
        liveness: Liveness<'_>,
    ) -> Option<Arc<Stack>> {
        let name = |frame: &RawFrame| {
            Some((
                self.method(jni, vm, frame.method, liveness)?,
                frame.location.max(-1) as i32,
            ))
        };
        let mut cut = frames.len() > depth;
        let mut frames: Vec<_> = frames.iter().take(depth).map(name).collect::<Option<_>>()?;
        self.name_obsolete_park(&mut frames)?;
        if let Some(bottom) = virtual_bottom(&frames) {
            frames.truncate(bottom);
            cut = false;
        } else if let Some(carrier) = frames
            .iter()
            .position(|(method, _)| method.is("jdk.internal.vm.Continuation", "enterSpecial"))
        {
            // The frames in between were still on the heap.
            frames.truncate(carrier);
            cut = true;
        }
        if frames.is_empty() {
            return None;
        }

        let mut hasher = DefaultHasher::new();
        frames.iter().for_each(|(method, bci)| {
            hasher.write_u64(u64::from(method.id.get()) << 32 | u64::from(*bci as u32))
        });
        cut.hash(&mut hasher);
        let content = hasher.finish();
        if let Some(known) = self
            .by_content
            .get(&content)
            .filter(|known| self.is_current(known.id.get()))
        {
            return Some(known.clone());
        }
        let id = StackId::new(self.admit(size_of::<Stack>() + size_of_val(&*frames))?)?;
        let stack = Arc::new(Stack {
            id,
            frames: frames.into(),
            cut,
        });
        self.stacks.insert(id, stack.clone());
        self.by_content.insert(content, stack.clone());
        if stack.is_in_park() {
            let _ = self.new_parks.0.try_send(id);
        }
        Some(stack)
    }

    /// A thread that parked before we patched `LockSupport` is still in the old method, which cannot
    /// be asked about safely. Its callee tells which it is.
    fn name_obsolete_park(&self, frames: &mut [(Arc<Method>, i32)]) -> Option<()> {
        let is_obsolete_park = |pair: &[(Arc<Method>, i32)]| {
            let (callee, class) = (&pair[0].0.definition.name, &pair[0].0.class.definition.name);
            pair[1].0.is(UNKNOWN, UNKNOWN)
                && callee.starts_with("park")
                && (class.starts_with("jdk.internal.") || class.starts_with("java.lang."))
        };
        if let Some(callee) = frames.windows(2).position(is_obsolete_park) {
            frames[callee + 1].0 = self.stand_in(StandIn::Park)?;
        }
        Some(())
    }

    pub fn new_parks(&self) -> &Receiver<StackId> {
        &self.new_parks.1
    }

    pub fn stack_of(&self, id: StackId) -> Option<Arc<Stack>> {
        self.stacks.get(&id).map(|stack| stack.clone())
    }
}
