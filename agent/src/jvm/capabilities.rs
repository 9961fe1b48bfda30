//! What differs between releases of the JDK. This is the only code that looks at a version number;
//! all other code asks for the fact that it needs.

use std::ffi::CStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// Whether an interpreted frame has a word for its method's class.
    pub has_mirror_in_frames: bool,
    /// Whether the VM's class refers to its `Class` object through a handle.
    pub has_mirror_handles: bool,
    pub has_virtual_threads: bool,
    /// Whether a virtual thread keeps its carrier while it waits for or on a monitor.
    pub pins_at_monitors: bool,
    /// Whether a virtual thread keeps it while it waits for a class to be initialized.
    pub pins_at_classes: bool,
    /// Whether `notify` wakes a waiter at once, to block on the monitor by itself.
    pub wakes_at_notify: bool,
    /// Whether a thread notes for which monitor it spins.
    pub notes_spinning: bool,
    /// Whether `Thread` has its interrupt status in a field, and not within the VM.
    pub has_interrupt_field: bool,
    /// Whether taking another thread's stack stops all threads.
    pub walks_at_safepoint: bool,
    /// Whether taking an unmounted virtual thread's stack does.
    pub walks_unmounted_at_safepoint: bool,
    /// Whether compiled code survives the first class that an attached agent patches.
    pub patches_cheaply: bool,
    /// Whether there is a log that can be set up while the JVM runs.
    pub has_unified_log: bool,
    /// The class whose native methods park and unpark.
    pub unsafe_class: &'static CStr,
    pub sleep: SleepMethod,
    pub queue_nodes: QueueNodes,
}

/// The native method behind `Thread.sleep`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SleepMethod {
    pub name: &'static CStr,
    /// The function of libjvm that implements it.
    pub function: &'static CStr,
    /// If not, it takes milliseconds.
    pub takes_nanos: bool,
}

/// The classes of the nodes in which `java.util.concurrent` queues threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueNodes {
    /// Each synchronizer has its own, with a field `thread`.
    Separate,
    /// As before, but the `long` synchronizer uses the nodes of the `int` one.
    Shared,
    /// Each has a class `Node`, with a field `waiter`.
    Uniform,
}

impl Capabilities {
    /// For this value of `java.vm.specification.version`. One that is no number counts as the oldest.
    pub(super) fn of(specification: &str) -> Self {
        let number = specification.strip_prefix("1.").unwrap_or(specification);
        let release: u32 = number.parse().unwrap_or(0);
        let (name, function) = match release {
            ..=18 => (c"sleep", c"JVM_Sleep"),
            19..=21 => (c"sleep0", c"JVM_Sleep"),
            _ => (c"sleepNanos0", c"JVM_SleepNanos"),
        };
        Self {
            has_mirror_in_frames: release >= 9,
            has_mirror_handles: release >= 10,
            has_virtual_threads: release >= 21,
            pins_at_monitors: release < 24,
            pins_at_classes: release < 26,
            wakes_at_notify: release >= 27,
            notes_spinning: release <= 21,
            has_interrupt_field: release >= 14,
            walks_at_safepoint: release < 17,
            walks_unmounted_at_safepoint: release < 25,
            patches_cheaply: release >= 23,
            has_unified_log: release >= 11,
            unsafe_class: match release {
                ..=8 => c"sun/misc/Unsafe",
                _ => c"jdk/internal/misc/Unsafe",
            },
            sleep: SleepMethod {
                name,
                function,
                takes_nanos: release >= 21,
            },
            queue_nodes: match release {
                ..=8 => QueueNodes::Separate,
                9..=13 => QueueNodes::Shared,
                _ => QueueNodes::Uniform,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_future_release_is_taken_for_the_newest() {
        assert_eq!(Capabilities::of("31"), Capabilities::of("27"));
        assert_ne!(Capabilities::of("1.8"), Capabilities::of("26"));
    }
}
