//! Reads from a stack's innermost frames what the thread is doing with a lock.

use super::purpose::Purpose;
use crate::tables::{Frame, MethodInfo, Stack, Tables};

/// What a recorded stack says.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StackFacts {
    /// All of it.
    pub full: Option<Stack>,
    /// Up to the frame that called into the machinery of locks.
    pub caller: Option<Stack>,
    /// Up to the innermost frame that is within `synchronized`, at that statement's line.
    pub monitor: Option<Stack>,
    /// Whether `caller` and `monitor` end in the same frame.
    pub caller_is_synchronized: bool,
    /// Whether it is within a synchronizer, as opposed to a bare `LockSupport` call.
    pub in_synchronizer: bool,
    /// Whether it is within an attempt to take a lock.
    pub acquiring: bool,
    /// Whether it is within a release.
    pub releasing: bool,
    /// Whether it asks for a lock in shared mode.
    pub shared: bool,
    /// Whether it is within `Condition.await`.
    pub awaiting: bool,
    pub purpose: Purpose,
}

const LOCKS_PACKAGE: &str = "java.util.concurrent.locks.";

impl StackFacts {
    pub fn of(full: Stack, tables: &mut Tables) -> Self {
        let caller = past_machinery(full, tables);
        let synchronized = tables
            .prefixes(full)
            .find(|&at| tables.top(at).synchronized.is_some());
        let mut facts = Self {
            full: Some(full),
            caller: Some(caller),
            monitor: synchronized.map(|stack| at_synchronized_line(stack, tables)),
            caller_is_synchronized: synchronized == Some(caller),
            purpose: Purpose::of(full, tables),
            ..Self::default()
        };
        for stack in tables.prefixes(full).take_while(|&stack| stack != caller) {
            facts.note(tables.top_method(stack));
        }
        facts
    }

    /// Whether an unpark from this stack follows a release. One from within an acquisition only
    /// passes a wake-up on. With stacks off, a release is by far the likeliest.
    pub fn unpark_is_release(&self) -> bool {
        self.full.is_none() || (self.in_synchronizer && (self.releasing || !self.acquiring))
    }

    /// The locking frame of a thread that enters a monitor.
    pub fn entering(&self) -> Option<Stack> {
        if self.caller_is_synchronized {
            self.monitor
        } else {
            self.caller
        }
    }

    fn note(&mut self, method: &MethodInfo) {
        let Some(class) = method.class.strip_prefix(LOCKS_PACKAGE) else {
            return;
        };
        if class == "LockSupport" {
            return;
        }
        let name = method.name.as_str();
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let takes = has(&["acquire", "Acquire"]);
        self.in_synchronizer = true;
        self.acquiring |= takes
            || has(&[
                "cancelWaiter",
                "cleanQueue",
                "doSignal",
                "transferForSignal",
            ]);
        self.releasing |= name.starts_with("release") || name.starts_with("unlock");
        self.shared |= takes && has(&["Shared", "Read"])
            || class.ends_with("$ReadLock")
            || has(&["readLock", "ReadLock"]);
        self.awaiting |= class.ends_with("$ConditionObject") && name.starts_with("await");
    }
}

/// The stack up to its innermost frame that is not the machinery of locking, parking or sleeping.
pub(crate) fn past_machinery(full: Stack, tables: &Tables) -> Stack {
    let mut in_synchronizer = false;
    let mut is_machinery = |stack: Stack| {
        let method = tables.top_method(stack);
        in_synchronizer |= method
            .class
            .starts_with("java.util.concurrent.locks.AbstractQueued");
        tables.top(stack).synchronized.is_none()
            && (is_jdk_machinery(method) || (in_synchronizer && is_lock_operation(&method.name)))
    };
    tables
        .prefixes(full)
        .find(|&stack| !is_machinery(stack))
        .unwrap_or(full)
}

fn is_jdk_machinery(method: &MethodInfo) -> bool {
    let starts = |prefixes: &[&str]| {
        prefixes
            .iter()
            .any(|prefix| method.name.starts_with(prefix))
    };
    match method.class.as_str() {
        "java.lang.Object" => starts(&["wait", "notify"]),
        "java.lang.Thread" | "java.util.concurrent.TimeUnit" => starts(&["sleep", "timedWait"]),
        "java.lang.VirtualThread" => !starts(&["run"]),
        "java.util.concurrent.ForkJoinPool" => method.name.ends_with("Block"),
        "jdk.internal.vm.Continuation" => starts(&["yield"]),
        "sun.misc.Unsafe" | "jdk.internal.misc.Unsafe" => starts(&["park", "unpark"]),
        "jdk.internal.misc.VirtualThreads" => true,

        class if class.starts_with("java.lang.System$") => method.name.ends_with("VirtualThread"),
        class => {
            class.starts_with(LOCKS_PACKAGE) || class.starts_with("java.util.concurrent.Semaphore")
        }
    }
}

/// A user's own lock wraps its synchronizer in such methods. Blaming them would say nothing.
fn is_lock_operation(name: &str) -> bool {
    const OPERATIONS: [&str; 8] = [
        "lock",
        "lockInterruptibly",
        "tryLock",
        "unlock",
        "acquire",
        "acquireUninterruptibly",
        "tryAcquire",
        "release",
    ];
    OPERATIONS.contains(&name)
}

/// The same stack with its top frame at its `synchronized` statement, so that the entry, the exit
/// and a sample in between all give one line.
pub(crate) fn at_synchronized_line(stack: Stack, tables: &mut Tables) -> Stack {
    let top = tables.top(stack);
    match top.synchronized {
        Some(line) if (line, 0) != (top.line, top.bci) => tables.push_frame(
            tables.caller(stack),
            Frame {
                line,
                bci: 0,
                ..top
            },
        ),
        _ => stack,
    }
}
