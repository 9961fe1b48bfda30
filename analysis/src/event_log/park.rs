//! Works out why a park returned, by following a thread's permit.
//!
//! The evidence is not exact: an unpark is recorded just before it takes effect, and the second of
//! two may or may not leave a permit behind. So how long the park lasted decides between causes.

use evtrace_format::{Header, Nanos, WaitFlags};

use super::{ParkEnd, ParkReason, Unpark};

/// A park that does not block returns within this, unless the thread loses its processor.
const AT_ONCE_NS: u64 = 1_000_000;
const NS_PER_MS: u64 = 1_000_000;

/// What the header tells about the parks of its JVM.
#[derive(Clone, Copy)]
pub(super) struct ParkRules {
    start: u64,
    start_unix: u64,
    /// Whether `ParkEnd` says if the thread is interrupted.
    tells_interrupts: bool,
}

impl ParkRules {
    pub fn new(header: &Header) -> Self {
        Self {
            start: header.start_ns,
            start_unix: header.start_unix_ns,
            tells_interrupts: header.java_release().is_none_or(|release| release >= 14),
        }
    }

    pub fn deadline(self, begin: Nanos, timeout: u64, flags: WaitFlags) -> Option<Nanos> {
        let deadline = if flags.has(WaitFlags::ABSOLUTE) {
            // A millisecond early, since the two clocks were read one after the other.
            let unix = timeout.saturating_sub(1).saturating_mul(NS_PER_MS);
            unix.saturating_add(self.start)
                .saturating_sub(self.start_unix)
        } else {
            begin.0.saturating_add(timeout)
        };
        (timeout != 0).then_some(Nanos(deadline))
    }
}

/// Something that makes the permit available.
#[derive(Clone, Copy)]
pub(super) enum Wake {
    Unpark(Unpark),
    Interrupt(Nanos),
}

impl Wake {
    fn time(self) -> Nanos {
        match self {
            Self::Unpark(unpark) => unpark.time,
            Self::Interrupt(time) => time,
        }
    }

    fn unpark(self) -> Option<Unpark> {
        match self {
            Self::Unpark(unpark) => Some(unpark),
            Self::Interrupt(_) => None,
        }
    }
}

#[derive(Clone, Copy)]
struct Permit {
    from: Wake,
    /// False if the last park may have used it up.
    is_sure: bool,
}

#[derive(Clone, Copy)]
struct Park {
    begin: Nanos,
    deadline: Option<Nanos>,
    /// Whether it began before the trace, which then lacks its timeout.
    is_ongoing: bool,
    first_wake: Option<Wake>,
    last_wake: Option<Wake>,
}

/// One thread's permit, and its park if it is in one.
#[derive(Default)]
pub(super) struct Parker {
    permit: Option<Permit>,
    park: Option<Park>,
}

impl Parker {
    pub fn is_blank(&self) -> bool {
        self.permit.is_none() && self.park.is_none()
    }

    pub fn wake(&mut self, wake: Wake) {
        match &mut self.park {
            Some(park) => {
                park.first_wake.get_or_insert(wake);
                park.last_wake = Some(wake);
            }
            None => {
                self.permit = Some(Permit {
                    from: wake,
                    is_sure: true,
                })
            }
        }
    }

    pub fn begin(&mut self, begin: Nanos, deadline: Option<Nanos>, is_ongoing: bool) {
        self.park = Some(Park {
            begin,
            deadline,
            is_ongoing,
            first_wake: None,
            last_wake: None,
        });
    }

    pub fn end(&mut self, end: Nanos, interrupted: bool, rules: ParkRules) -> ParkEnd {
        let permit = self.permit.take();
        let Some(park) = self.park.take() else {
            let reason = interrupted.then_some(ParkReason::Interrupted);
            return ParkEnd {
                reason,
                ..ParkEnd::default()
            };
        };
        let (reason, cause) = park.explain(end, permit, rules);
        let unused = park
            .last_wake
            .filter(|wake| Some(wake.time()) != cause.map(Wake::time));
        self.permit = unused.map(|from| Permit {
            from,
            is_sure: false,
        });

        // An unpark that came before the interrupt is what ended the park.
        let interrupted = interrupted && reason != Some(ParkReason::Unparked);
        ParkEnd {
            lock: None,
            stack: None,
            duration: Some(Nanos(end.0 - park.begin.0)),
            reason: if interrupted {
                Some(ParkReason::Interrupted)
            } else {
                reason
            },
            unpark: cause.and_then(Wake::unpark).filter(|_| !interrupted),
        }
    }
}

impl Park {
    fn explain(
        self,
        end: Nanos,
        permit: Option<Permit>,
        rules: ParkRules,
    ) -> (Option<ParkReason>, Option<Wake>) {
        let woken = self.first_wake.map_or(end, Wake::time);
        let timed_out = self.deadline.is_some_and(|deadline| deadline <= woken);
        let at_once = woken.0 - self.begin.0 <= AT_ONCE_NS;
        let is_unexplained = self.first_wake.is_none() && !timed_out;
        let permit = permit.filter(|permit| match permit.is_sure {
            true => at_once || is_unexplained,
            false => is_unexplained,
        });
        let reason = match (permit.map(|permit| permit.from), self.first_wake) {
            (Some(from @ Wake::Interrupt(_)), _) if !rules.tells_interrupts => {
                return (Some(ParkReason::Interrupted), Some(from));
            }
            (Some(from), _) => return (Some(ParkReason::Immediate), Some(from)),
            _ if timed_out => return (Some(ParkReason::TimedOut), None),
            (None, Some(Wake::Unpark(_))) => ParkReason::Unparked,
            (None, Some(Wake::Interrupt(_))) => ParkReason::Interrupted,
            (None, None) if self.is_ongoing => return (None, None),
            (None, None) if at_once => ParkReason::Immediate,
            // A virtual thread's deadline becomes a timeout in whole milliseconds, which the agent
            // and the JDK each work out by their own reading of the clock.
            (None, None) if self.deadline.is_some_and(|due| due.0 - end.0 <= NS_PER_MS) => {
                ParkReason::TimedOut
            }
            (None, None) => ParkReason::Spurious,
        };
        (Some(reason), self.first_wake)
    }
}
