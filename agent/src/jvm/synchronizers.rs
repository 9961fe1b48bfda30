//! The insides of `java.util.concurrent`'s locks: owner, state, queue and conditions.

use std::ffi::{CStr, CString};

use jni_bridge::{Field, Jni, Obj, Result};
use once_cell::sync::OnceCell;

use super::capabilities::QueueNodes;
use super::{Class, JavaThread};

const PACKAGE: &str = "java/util/concurrent/locks";
/// How far from the tail a thread's own node is looked for. It has only just been appended.
const NEAR_TAIL: usize = 6;

fn text(text: String) -> CString {
    CString::new(text).unwrap_or_default()
}

/// The three classes that keep a queue of waiting threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Int,
    Long,
    Stamped,
}

impl Family {
    fn class_name(self) -> &'static str {
        match self {
            Self::Int => "AbstractQueuedSynchronizer",
            Self::Long => "AbstractQueuedLongSynchronizer",
            Self::Stamped => "StampedLock",
        }
    }

    /// The family that a class of this name is or belongs to.
    fn of_class_named(name: &str) -> Option<Self> {
        let simple = name.strip_prefix("java.util.concurrent.locks.")?;
        [Self::Int, Self::Long, Self::Stamped]
            .into_iter()
            .find(|family| family.class_name() == simple)
    }
}

/// The fields of one family.
pub struct Queue {
    family: Family,
    state: Field,
    head: Field,
    tail: Field,
    previous: Field,
    next: Field,
    waiter: Field,
}

impl Queue {
    fn new(jni: Jni<'_>, family: Family, nodes: QueueNodes) -> Result<Self> {
        let name = family.class_name();
        let class = Class::find(jni, &text(format!("{PACKAGE}/{name}")))?;
        let (node, head, tail, waiter) = match (family, nodes) {
            (_, QueueNodes::Uniform) => (format!("{name}$Node"), c"head", c"tail", c"waiter"),
            (Family::Stamped, _) => (format!("{name}$WNode"), c"whead", c"wtail", c"thread"),
            (_, QueueNodes::Separate) => (format!("{name}$Node"), c"head", c"tail", c"thread"),
            (_, QueueNodes::Shared) => (
                "AbstractQueuedSynchronizer$Node".to_owned(),
                c"head",
                c"tail",
                c"thread",
            ),
        };
        let node_type = text(format!("L{PACKAGE}/{node};"));
        let node = Class::find(jni, &text(format!("{PACKAGE}/{node}")))?;
        Ok(Self {
            family,
            state: class.field(
                jni,
                c"state",
                if family == Family::Int { c"I" } else { c"J" },
            )?,
            head: class.field(jni, head, &node_type)?,
            tail: class.field(jni, tail, &node_type)?,
            previous: node.field(jni, c"prev", &node_type)?,
            next: node.field(jni, c"next", &node_type)?,
            waiter: node.field(jni, waiter, c"Ljava/lang/Thread;")?,
        })
    }

    /// Whether the synchronizer's state is 0.
    ///
    /// # Safety
    /// `lock` is of this family.
    pub unsafe fn is_state_zero(&self, jni: Jni<'_>, lock: Obj<'_>) -> bool {
        match self.family {
            // SAFETY: the caller's promise.
            Family::Int => unsafe { jni.get_int(lock, self.state) == 0 },
            // SAFETY: the caller's promise.
            _ => unsafe { jni.get_long(lock, self.state) == 0 },
        }
    }

    /// The node of a thread that is about to park: near the tail if it is new, else first in line.
    ///
    /// # Safety
    /// `lock` is of this family.
    #[inline]
    pub unsafe fn node_of<'a>(
        &self,
        jni: Jni<'a>,
        lock: Obj<'_>,
        thread: JavaThread<'_>,
    ) -> Option<Obj<'a>> {
        // SAFETY: the caller's promise, and every field read leads to a node of this family.
        let follow = |object: Obj<'_>, field| unsafe { jni.get_object(object, field) };
        let is_own = |node: &Obj<'_>| {
            follow(*node, self.waiter).is_some_and(|waiter| jni.is_same(waiter, thread.object()))
        };
        let tail = follow(lock, self.tail)?;
        if is_own(&tail) {
            return Some(tail);
        }
        // A queue whose head is its tail is empty.
        let head = follow(lock, self.head).filter(|&head| !jni.is_same(head, tail))?;
        let before_tail = || {
            let nodes = std::iter::successors(Some(tail), |&node| follow(node, self.previous));
            nodes.skip(1).take(NEAR_TAIL).find(is_own)
        };
        follow(head, self.next).filter(is_own).or_else(before_tail)
    }

    /// The threads in the queue, from the last.
    ///
    /// # Safety
    /// `lock` is of this family.
    pub unsafe fn waiters<'a>(
        &self,
        jni: Jni<'a>,
        lock: Obj<'_>,
    ) -> impl Iterator<Item = JavaThread<'a>> {
        // SAFETY: the caller's promise, and every field read leads to a node of this family.
        let follow = move |object: Obj<'_>, field| unsafe { jni.get_object(object, field) };
        let nodes = std::iter::successors(follow(lock, self.tail), move |&node| {
            follow(node, self.previous)
        });
        // Only the head and cancelled nodes have no thread.
        let threads = nodes.filter_map(move |node| follow(node, self.waiter));
        // SAFETY: the field's type.
        threads.map(|thread| unsafe { JavaThread::new(thread) })
    }
}

/// Classes that the application has not loaded are left alone, to keep its start-up short.
pub struct Synchronizers {
    nodes: QueueNodes,
    pub owner: Field,
    queues: [OnceCell<Queue>; 3],
}

impl Synchronizers {
    pub(super) fn new(jni: Jni<'_>, nodes: QueueNodes) -> Result<Self> {
        let ownable = Class::find(jni, &text(format!("{PACKAGE}/AbstractOwnableSynchronizer")))?;
        Ok(Self {
            nodes,
            owner: ownable.field(jni, c"exclusiveOwnerThread", c"Ljava/lang/Thread;")?,
            queues: Default::default(),
        })
    }

    /// The family of a class whose own and superclasses' names are `lineage`, and its fields.
    pub fn queue(&self, jni: Jni<'_>, lineage: &[String]) -> Option<(Family, &Queue)> {
        let family = lineage
            .iter()
            .find_map(|name| Family::of_class_named(name))?;
        let cell = &self.queues[family as usize];
        if cell.get().is_none() {
            // Not `get_or_init`: looking up classes may wait for other threads, which may be here too.
            let _ = cell.set(Queue::new(jni, family, self.nodes).ok()?);
        }
        Some((family, cell.get()?))
    }

    /// The field in which a condition of this class keeps its lock.
    pub fn lock_of_condition(jni: Jni<'_>, class: Obj<'_>, class_name: &str) -> Option<Field> {
        let family = Family::of_class_named(class_name.strip_suffix("$ConditionObject")?)?;
        let signature: &CStr = &text(format!("L{PACKAGE}/{};", family.class_name()));
        // SAFETY: only a class has a class name.
        unsafe { jni.field(class, c"this$0", signature) }.ok()
    }

    /// The thread that holds the lock exclusively.
    ///
    /// # Safety
    /// `lock` is an `AbstractOwnableSynchronizer`.
    #[inline]
    pub unsafe fn owner_of<'a>(&self, jni: Jni<'a>, lock: Obj<'_>) -> Option<JavaThread<'a>> {
        // SAFETY: the caller's promise.
        let owner = unsafe { jni.get_object(lock, self.owner) }?;
        // SAFETY: the field's type.
        Some(unsafe { JavaThread::new(owner) })
    }
}
