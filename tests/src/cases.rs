//! The cases on which blame is measured, and how close it must come. The tests assert these targets,
//! and the accuracy table prints the same cases.

use crate::{Jdk, Scenario};

/// What sort of contention a case is, which decides its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contention {
    /// Monitors held for 0.3 ms and more.
    SlowMonitor,
    /// `java.util.concurrent` locks held for 0.3 ms and more.
    SlowLock,
    /// Shared, ownerless and users' own locks held for 0.3 ms and more.
    SharedLock,
    /// Monitors held for 2 to 20 µs.
    HotMonitor,
    /// `java.util.concurrent` locks held for 2 to 20 µs.
    HotLock,
    /// Virtual threads on monitors held for 0.3 ms and more.
    VirtualMonitor,
    /// Virtual threads on `java.util.concurrent` locks held for 0.3 ms and more.
    VirtualLock,
}

/// A scenario that logs its own waits and holds, with its arguments.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// Its sort.
    pub contention: Contention,
    /// What sets it apart, for a table.
    pub title: &'static str,
    scenario: &'static str,
    args: &'static str,
}

/// All cases.
#[rustfmt::skip]
pub const CASES: &[Case] = {
    use Contention::*;
    &[
        case(SlowMonitor, "Monitor, the holder never waits", "QuietHolder", "lock=block"),
        case(SlowMonitor, "Monitor, a site for each thread", "Contend", "lock=block"),
        case(SlowMonitor, "Monitor, sites mixed within threads", "Contend", "lock=block mixed=true"),
        case(SlowMonitor, "Synchronized methods", "Contend", "lock=method mixed=true"),
        case(SlowMonitor, "Monitor, loops out of line", "Contend", "lock=polling mixed=true"),
        case(SlowMonitor, "Monitor, loops out of line, the holder never waits", "QuietHolder", "lock=polling lag=2"),
        case(SlowMonitor, "Monitor, everyday code", "Contend", "lock=chores mixed=true"),
        case(SlowMonitor, "Monitor, everyday code, the holder never waits", "QuietHolder", "lock=chores lag=2"),
        case(SlowLock, "ReentrantLock, the holder never waits", "QuietHolder", "lock=unfair"),
        case(SlowLock, "Fair ReentrantLock", "Contend", "lock=fair"),
        case(SlowLock, "Unfair ReentrantLock, sites mixed", "Contend", "lock=unfair mixed=true"),
        case(SlowLock, "ReentrantLock, loops out of line", "Contend", "lock=polling-lock mixed=true"),
        case(SharedLock, "ReentrantReadWriteLock", "Contend", "lock=read-write"),
        case(SharedLock, "StampedLock", "Contend", "lock=stamped"),
        case(SharedLock, "Semaphore", "Contend", "lock=semaphore"),
        case(SharedLock, "A synchronizer of the user's own", "Contend", "lock=custom"),
        case(HotMonitor, "Hot monitor, blocks", "Contend", "lock=block"),
        case(HotMonitor, "Hot monitor, inlined methods, sites mixed", "Contend", "lock=method mixed=true"),
        case(HotMonitor, "Hot monitor, loops out of line", "Contend", "lock=polling mixed=true"),
        case(HotMonitor, "Hot monitor, everyday code", "Contend", "lock=chores mixed=true"),
        case(HotLock, "Hot fair ReentrantLock", "Contend", "lock=fair"),
        case(HotLock, "Hot unfair ReentrantLock, sites mixed", "Contend", "lock=unfair mixed=true"),
        case(VirtualLock, "Virtual threads, ReentrantLock", "Contend", "lock=unfair"),
        case(VirtualLock, "Virtual threads, holders unmounted", "Contend", "lock=fair work=sleep mixed=true"),
        case(VirtualMonitor, "Virtual threads, one monitor", "Contend", "lock=block"),
        case(VirtualMonitor, "Virtual threads, three monitors, holders unmounted", "Contend", "lock=block work=sleep locks=3 threads=12"),
    ]
};

const fn case(
    contention: Contention,
    title: &'static str,
    scenario: &'static str,
    args: &'static str,
) -> Case {
    Case {
        contention,
        title,
        scenario,
        args,
    }
}

impl Contention {
    /// The first JDK that has it.
    pub fn since(self) -> u32 {
        match self {
            Self::VirtualLock => 21,
            Self::VirtualMonitor => 25,
            _ => 8,
        }
    }

    /// By how many points a site's share of the blame may be off on a quiet machine.
    pub fn target(self) -> f64 {
        match self {
            Self::HotMonitor | Self::HotLock => 5.0,
            _ => 1.5,
        }
    }

    /// The same for the short runs of the tests, on any machine.
    pub fn points(self, jdk: &Jdk) -> f64 {
        match self {
            Self::SlowMonitor => 3.0,
            Self::HotMonitor if jdk.version == 17 || jdk.version >= 25 => 5.0,
            Self::HotMonitor | Self::HotLock => 8.0,
            _ => 5.0,
        }
    }

    /// What percentage of the waiting may have an unknown holder.
    pub fn unknown(self) -> f64 {
        match self {
            Self::HotMonitor | Self::HotLock => 10.0,
            _ => 5.0,
        }
    }

    fn args(self) -> &'static str {
        match self {
            // Blame on a hot lock rests on samples, whose own noise must stay well below the target.
            Self::HotMonitor | Self::HotLock => "holds=2,6,18 think=4 millis=4000",
            Self::VirtualMonitor | Self::VirtualLock => "virtual=true millis=1000",
            _ => "millis=1000",
        }
    }
}

impl Case {
    /// The scenario, as yet without an agent. `-Xbatch` makes sure that by the end of the warm-up
    /// C2 has compiled the sites. It is not for hot or shared locks of the JDK: there it stalls
    /// a thread within `unlock` to compile the contended path, which the log takes for hand-off.
    pub fn scenario(&self, jdk: &Jdk) -> Scenario {
        let mut scenario = Scenario::new(jdk, self.scenario);
        if !matches!(
            self.contention,
            Contention::HotLock | Contention::SharedLock
        ) {
            scenario = scenario.flag("-Xbatch");
        }
        scenario.args(self.contention.args()).args(self.args)
    }
}
