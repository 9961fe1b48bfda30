//! The calls that are hooked, in every form that a JDK has given them.
//!
//! A class is matched against this table rather than against a version number, since updates
//! backport changes. A hook takes the JDK's internal types as `Object`, so that a JDK without them
//! can still reflect on the hook class.

use super::{CONDITION_CLASSES, LOCK_SUPPORT, VIRTUAL_THREAD};
use crate::bytecode::op::{GETFIELD, INVOKEINTERFACE, INVOKESTATIC, INVOKEVIRTUAL};
use crate::constants::Member;

const QUEUED: &str = "java/util/concurrent/locks/AbstractQueuedSynchronizer";
const LONG_QUEUED: &str = "java/util/concurrent/locks/AbstractQueuedLongSynchronizer";
const VIRTUAL_THREADS: &str = "jdk/internal/misc/VirtualThreads";
pub(super) const LANG_ACCESS: &str = "jdk/internal/access/JavaLangAccess";

/// One call, and the hook that stands in for it.
pub(super) struct Site {
    hook_name: &'static str,
    pub opcode: u8,
    pub callee: Member<'static>,
    pub role: Role,
}

/// What a hooked call does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Moves a node to the lock's queue unless it was cancelled, and says whether it did.
    Transfer,
    /// Moves a node to the lock's queue.
    Enqueue,
    Park,
    ParkNanos,
    /// Parks until a time in milliseconds since 1970.
    ParkUntil,
    Unpark,
    /// Parks for the rest of a sleep.
    Sleep,
    /// Reads whether an interrupt ends the wait for which a thread has unmounted.
    Interruptible,
}

#[rustfmt::skip]
pub(super) const SITES: [Site; 16] = [
    // JDK 8 to 13. From 9 on, both synchronizers use one class of node.
    transfer("transfer", QUEUED, "(Ljava/util/concurrent/locks/AbstractQueuedSynchronizer$Node;)Z"),
    transfer("transferLong", LONG_QUEUED, "(Ljava/util/concurrent/locks/AbstractQueuedLongSynchronizer$Node;)Z"),
    transfer("transferLongShared", LONG_QUEUED, "(Ljava/util/concurrent/locks/AbstractQueuedSynchronizer$Node;)Z"),
    // JDK 17.
    enqueue("enqueueNode", QUEUED, "(Ljava/util/concurrent/locks/AbstractQueuedSynchronizer$Node;)V"),
    enqueue("enqueueLongNode", LONG_QUEUED, "(Ljava/util/concurrent/locks/AbstractQueuedLongSynchronizer$Node;)V"),
    // JDK 21 and 25.
    enqueue("enqueue", QUEUED, "(Ljava/util/concurrent/locks/AbstractQueuedSynchronizer$ConditionNode;)V"),
    enqueue("enqueueLong", LONG_QUEUED, "(Ljava/util/concurrent/locks/AbstractQueuedLongSynchronizer$ConditionNode;)V"),
    // JDK 21.
    site(INVOKESTATIC, VIRTUAL_THREADS, "park", "()V", Role::Park),
    site(INVOKESTATIC, VIRTUAL_THREADS, "park", "(J)V", Role::ParkNanos),
    site(INVOKESTATIC, VIRTUAL_THREADS, "parkUntil", "(J)V", Role::ParkUntil),
    site(INVOKESTATIC, VIRTUAL_THREADS, "unpark", "(Ljava/lang/Thread;)V", Role::Unpark),
    // JDK 25.
    site(INVOKEINTERFACE, LANG_ACCESS, "parkVirtualThread", "()V", Role::Park),
    site(INVOKEINTERFACE, LANG_ACCESS, "parkVirtualThread", "(J)V", Role::ParkNanos),
    site(INVOKEINTERFACE, LANG_ACCESS, "unparkVirtualThread", "(Ljava/lang/Thread;)V", Role::Unpark),
    // JDK 21 and 25.
    Site { hook_name: "sleep", ..site(INVOKEVIRTUAL, VIRTUAL_THREAD, "parkNanos", "(J)V", Role::Sleep) },
    // From JDK 26 on.
    site(GETFIELD, VIRTUAL_THREAD, "interruptibleWait", "Z", Role::Interruptible),
];

const fn site(
    opcode: u8,
    class: &'static str,
    name: &'static str,
    descriptor: &'static str,
    role: Role,
) -> Site {
    Site {
        hook_name: name,
        opcode,
        callee: Member::new(class, name, descriptor),
        role,
    }
}

const fn transfer(hook_name: &'static str, class: &'static str, descriptor: &'static str) -> Site {
    Site {
        hook_name,
        ..site(
            INVOKEVIRTUAL,
            class,
            "transferForSignal",
            descriptor,
            Role::Transfer,
        )
    }
}

const fn enqueue(hook_name: &'static str, class: &'static str, descriptor: &'static str) -> Site {
    Site {
        hook_name,
        ..site(INVOKEVIRTUAL, class, "enqueue", descriptor, Role::Enqueue)
    }
}

impl Site {
    pub fn is_signal(&self) -> bool {
        matches!(self.role, Role::Transfer | Role::Enqueue)
    }

    /// Whether the call is hooked where this method of this class makes it.
    pub fn is_in(&self, class: &str, method: &str) -> bool {
        match self.role {
            Role::Transfer | Role::Enqueue => {
                CONDITION_CLASSES.contains(&class) && matches!(method, "doSignal" | "doSignalAll")
            }
            Role::Sleep => class == VIRTUAL_THREAD && method == "sleepNanos",
            Role::Interruptible => class == VIRTUAL_THREAD && method == "afterYield",
            Role::Park | Role::ParkNanos | Role::ParkUntil | Role::Unpark => class == LOCK_SUPPORT,
        }
    }

    pub fn has_receiver(&self) -> bool {
        self.opcode != INVOKESTATIC
    }

    /// The static method that takes from the stack, and leaves on it, what the callee does.
    pub fn hook(&self) -> Member<'static> {
        let descriptor = match self.role {
            _ if !self.has_receiver() => self.callee.descriptor,
            Role::Transfer => "(Ljava/lang/Object;Ljava/lang/Object;)Z",
            Role::Enqueue => "(Ljava/lang/Object;Ljava/lang/Object;)V",
            Role::Interruptible => "(Ljava/lang/Object;)Z",
            Role::Park => "(Ljava/lang/Object;)V",
            Role::ParkNanos | Role::ParkUntil | Role::Sleep => "(Ljava/lang/Object;J)V",
            Role::Unpark => "(Ljava/lang/Object;Ljava/lang/Thread;)V",
        };
        Member::new(super::CLASS, self.hook_name, descriptor)
    }

    /// The class of a signal's one parameter.
    pub fn node_class(&self) -> &'static str {
        let parameter = self.callee.descriptor.trim_start_matches("(L");
        parameter.split(';').next().unwrap_or(parameter)
    }
}
