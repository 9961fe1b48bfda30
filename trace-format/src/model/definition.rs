//! Metadata: what the ids in events stand for. Each id is defined in every epoch that uses it,
//! ahead of the first use.

use bincode::{Decode, Encode};

use super::{ClassId, LockId, MethodId, StackId, TextId, ThreadId};

/// The meaning of one id.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Definition {
    Thread(ThreadId, ThreadDef),
    Lock(LockId, LockDef),
    Stack(StackId, StackDef),
    Method(MethodId, MethodDef),
    Class(ClassId, ClassDef),
    Text(TextId, String),
}

/// A thread. `ThreadNameChange` events give its later names.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct ThreadDef {
    /// Its name; often empty for a virtual thread.
    pub name: String,
    /// Whether it is a virtual thread.
    pub is_virtual: bool,
}

/// Splits a name such as `worker-12` before its closing number, which has no leading zero.
pub fn split_number(name: &str) -> (&str, Option<u64>) {
    let digits = &name[name.trim_end_matches(|c: char| c.is_ascii_digit()).len()..];
    let length = digits
        .trim_start_matches('0')
        .len()
        .max(digits.len().min(1));
    let (stem, number) = name.split_at(name.len() - length);
    number.parse().map_or((name, None), |n| (stem, Some(n)))
}

/// Something that threads wait for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct LockDef {
    /// The Java name of the object's class, such as `java.util.concurrent.locks.ReentrantLock$FairSync`.
    pub class: String,
    /// What sort of lock it is.
    pub kind: LockKind,
}

/// The sorts of things that threads wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub enum LockKind {
    /// The monitor of an ordinary object.
    Monitor,
    /// The monitor of a `Class` object. [`LockDef::class`] is the class that it stands for.
    ClassMonitor,
    /// The initialization of a class. [`LockDef::class`] is that class, or empty if unknown.
    /// A `MonitorWait` on it is contention, since the thread waits for the static initializer.
    ClassInit,
    /// A `ReentrantLock`.
    Reentrant,
    /// A `ReentrantReadWriteLock`, in both modes.
    ReadWrite,
    /// A `StampedLock`.
    Stamped,
    /// A `Semaphore`.
    Semaphore,
    /// Any other lock built on `AbstractQueuedSynchronizer` or its `long` twin.
    Synchronizer,
    /// A blocker that is no lock: a latch, future, queue or pool. Each queue, pool or the like has its
    /// own id. For what serves once, such as a future, one id covers the whole class.
    Idle,
}

/// A thread's frames at one moment.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct StackDef {
    /// The innermost frame first.
    pub frames: Vec<Frame>,
    /// Whether outer frames are missing.
    pub cut: bool,
}

/// One frame of a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct Frame {
    /// The method that runs.
    pub method: MethodId,
    /// The bytecode index; negative in a native method, and on entry to a synchronized one.
    pub bci: i32,
    /// The source line, or 0 if the class has none.
    pub line: u32,
    /// How the frame relates to monitors at this bytecode index.
    pub monitor: MonitorUse,
}

/// What a method's bytecode says about monitors at one index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub enum MonitorUse {
    /// The frame holds no monitor.
    None,
    /// The frame is in a synchronized method or block, so it holds, takes or releases a monitor.
    Inside {
        /// The line of the innermost `synchronized` block, or the method's first line.
        line: u32,
    },
}

/// A method.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct MethodDef {
    /// The class that declares it.
    pub class: ClassId,
    /// Its name.
    pub name: String,
    /// Its descriptor, such as `(I)V`.
    pub signature: String,
}

/// A class.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ClassDef {
    /// Its Java name (`a.b.Outer$Inner`), with any suffix that the JVM gave a hidden class.
    pub name: String,
    /// Its source file, or empty.
    pub file: String,
    /// The last part of its code source: a jar's name, or a folder's with a closing `/`. It is empty
    /// for the JDK's classes, and where it is not known.
    pub origin: String,
}
