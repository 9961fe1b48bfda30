//! The event log on scripted events. Times are in milliseconds.

use evtrace_format::*;

use super::*;

const MS: u64 = 1_000_000;
const LOCK: LockId = LockId::new(7).unwrap();
const WOKE: EventKind = EventKind::ParkEnd {
    interrupted: false,
    owned: false,
};
const WAIT: EventKind = EventKind::MonitorWait {
    lock: LOCK,
    stack: None,
    timeout: Nanos(0),
    flags: WaitFlags::NONE,
};
const WAITED: EventKind = EventKind::MonitorWaited {
    lock: LOCK,
    timed_out: false,
};

/// A time, a thread or 0, and what happened.
type Step = (u64, u64, EventKind);

fn id(thread: u64) -> ThreadId {
    ThreadId::new(thread).unwrap()
}

fn park(timeout: u64, flags: WaitFlags) -> EventKind {
    EventKind::ParkBegin {
        lock: Some(LOCK),
        stack: None,
        owner: None,
        timeout,
        flags,
    }
}

fn unpark(target: u64) -> EventKind {
    EventKind::Unpark {
        target: id(target),
        lock: None,
        stack: None,
    }
}

fn lines_on(vm_version: &str, steps: &[Step]) -> Vec<Line> {
    let header = Header {
        vm_version: vm_version.into(),
        start_unix_ns: 5000 * MS,
        ..Header::default()
    };
    let mut log = EventLog::new(&header);
    let mut lines = Vec::new();
    for &(time, thread, kind) in steps {
        let event = Event {
            time: Nanos(time * MS),
            thread: ThreadId::new(thread),
            kind,
        };
        log.add(&event, &Definitions::default());
        lines.extend(std::iter::from_fn(|| log.next_line()));
    }
    log.finish(Nanos(1000 * MS));
    lines.extend(std::iter::from_fn(|| log.next_line()));
    assert!(lines.is_sorted_by_key(|line| line.time));
    lines
}

/// The time and thread of each line that `pick` takes, with what it makes of it.
fn picked<T>(steps: &[Step], pick: impl Fn(Fact) -> Option<T>) -> Vec<(u64, u64, T)> {
    let lines = lines_on("21.0.1+12", steps).into_iter();
    lines
        .filter_map(|line| {
            Some((
                line.time.0 / MS,
                line.thread.map_or(0, ThreadId::get),
                pick(line.fact)?,
            ))
        })
        .collect()
}

/// Each park's reason, and the time of its unpark.
fn park_ends(vm_version: &str, steps: &[Step]) -> Vec<(Option<ParkReason>, Option<u64>)> {
    let end = |line: Line| match line.fact {
        Fact::ParkEnd(end) => Some((end.reason, end.unpark.map(|unpark| unpark.time.0 / MS))),
        _ => None,
    };
    lines_on(vm_version, steps)
        .into_iter()
        .filter_map(end)
        .collect()
}

/// A group's start, its end and its number of parks.
type Span = (u64, Option<u64>, u64);

fn groups(steps: &[Step]) -> Vec<(u64, u64, Span)> {
    picked(steps, |fact| match fact {
        Fact::Group(group) => Some((
            group.start.0 / MS,
            group.end.map(|end| end.0 / MS),
            group.parks,
        )),
        _ => None,
    })
}

#[test]
fn a_park_ends_for_the_reason_that_came_first() {
    use ParkReason::*;
    let (plain, timed) = (park(0, WaitFlags::NONE), park(20 * MS, WaitFlags::NONE));
    let interrupt = EventKind::ThreadInterrupt { target: id(1) };
    let interrupted = EventKind::ParkEnd {
        interrupted: true,
        owned: false,
    };
    let cases: [(&[Step], _, _); 13] = [
        (
            &[
                (10, 1, plain),
                (20, 2, unpark(1)),
                (21, 3, unpark(1)),
                (22, 1, WOKE),
            ],
            Some(Unparked),
            Some(20),
        ),
        (
            &[(5, 2, unpark(1)), (10, 1, plain), (10, 1, WOKE)],
            Some(Immediate),
            Some(5),
        ),
        (
            &[
                (5, 2, unpark(1)),
                (10, 1, plain),
                (50, 2, unpark(1)),
                (51, 1, WOKE),
            ],
            Some(Unparked),
            Some(50),
        ),
        (&[(10, 1, timed), (31, 1, WOKE)], Some(TimedOut), None),
        (&[(10, 1, timed), (29, 1, WOKE)], Some(TimedOut), None),
        (&[(10, 1, timed), (28, 1, WOKE)], Some(Spurious), None),
        (
            &[(10, 1, timed), (32, 2, unpark(1)), (33, 1, WOKE)],
            Some(TimedOut),
            None,
        ),
        (
            &[(10, 1, park(5030, WaitFlags::ABSOLUTE)), (30, 1, WOKE)],
            Some(TimedOut),
            None,
        ),
        (
            &[(10, 1, park(5030, WaitFlags::ABSOLUTE)), (20, 1, WOKE)],
            Some(Spurious),
            None,
        ),
        (
            &[(10, 1, plain), (20, 2, interrupt), (21, 1, interrupted)],
            Some(Interrupted),
            None,
        ),
        (
            &[(10, 1, plain), (10, 1, interrupted)],
            Some(Interrupted),
            None,
        ),
        (
            &[(10, 1, park(0, WaitFlags::ONGOING)), (30, 1, WOKE)],
            None,
            None,
        ),
        (&[(30, 1, WOKE)], None, None),
    ];
    for (steps, reason, unpark) in cases {
        assert_eq!(
            park_ends("17.0.2+8", steps),
            [(reason, unpark)],
            "{steps:?}"
        );
    }
}

#[test]
fn a_second_unpark_can_explain_the_next_park() {
    let plain = park(0, WaitFlags::NONE);
    let steps = [
        (10, 1, plain),
        (20, 2, unpark(1)),
        (21, 2, unpark(1)),
        (22, 1, WOKE),
        (30, 1, plain),
        (30, 1, WOKE),
    ];
    assert_eq!(
        park_ends("17.0.2+8", &steps)[1],
        (Some(ParkReason::Immediate), Some(21))
    );
}

#[test]
fn an_earlier_interrupt_counts_only_where_the_jvm_does_not_tell() {
    let steps = [
        (5, 2, EventKind::ThreadInterrupt { target: id(1) }),
        (10, 1, park(0, WaitFlags::NONE)),
        (10, 1, WOKE),
    ];
    for (vm_version, reason) in [
        ("25.472-b08", ParkReason::Interrupted),
        ("11.0.30+7", ParkReason::Interrupted),
        ("25.0.3+9", ParkReason::Immediate),
        ("25-beta+30", ParkReason::Immediate),
        ("21.0.4+13-b509.17", ParkReason::Immediate),
    ] {
        assert_eq!(
            park_ends(vm_version, &steps),
            [(Some(reason), None)],
            "{vm_version}"
        );
    }
}

#[test]
fn the_parks_of_one_acquisition_are_one_group_at_the_time_of_the_last() {
    let (first, again) = (park(0, WaitFlags::NONE), park(0, WaitFlags::AGAIN));
    let steps = [
        (10, 1, first),
        (20, 1, WOKE),
        (21, 1, again),
        (30, 1, WOKE),
        (35, 0, EventKind::GcStart),
        (40, 1, first),
    ];
    assert_eq!(
        groups(&steps),
        [(30, 1, (10, Some(30), 2)), (1000, 1, (40, None, 1))]
    );
}

#[test]
fn a_group_is_told_late_rather_than_hold_back_the_whole_trace() {
    let mut steps = vec![(10, 1, park(0, WaitFlags::NONE)), (20, 1, WOKE)];
    steps.extend([(30, 0, EventKind::GcStart)].repeat(70_000));
    assert_eq!(groups(&steps), [(1000, 1, (10, Some(20), 1))]);
}

#[test]
fn an_await_is_a_group_only_from_its_signal() {
    let await_ = park(0, WaitFlags::CONDITION);
    let signal = EventKind::ConditionSignal {
        lock: LOCK,
        target: id(1),
        stack: None,
    };
    let steps = [
        (10, 1, await_),
        (11, 3, await_),
        (20, 2, signal),
        (30, 1, WOKE),
        (31, 3, WOKE),
    ];
    assert_eq!(groups(&steps), [(30, 1, (20, Some(30), 1))]);
}

#[test]
fn notify_makes_the_longest_waiter_re_enter() {
    let notify = |all| EventKind::MonitorNotify {
        lock: LOCK,
        stack: None,
        all,
    };
    let steps = [
        (1, 3, WAIT),
        (2, 1, WAIT),
        (3, 2, WAIT),
        (10, 9, notify(false)),
        (15, 3, WAITED),
        (20, 9, notify(true)),
        (26, 2, WAITED),
    ];
    let re_entries = picked(&steps, |fact| match fact {
        Fact::Event(EventKind::MonitorEnter {
            owner,
            flags: WaitFlags::REENTRY,
            ..
        }) if owner == Some(id(9)) => Some(None),
        Fact::MonitorEntered {
            reentry: true,
            duration,
            ..
        } => Some(duration.map(|duration| duration.0 / MS)),
        _ => None,
    });
    assert_eq!(
        re_entries,
        [
            (10, 3, None),
            (15, 3, Some(5)),
            (20, 1, None),
            (20, 2, None),
            (26, 2, Some(6))
        ]
    );
}

#[test]
fn states_follow_the_waits() {
    use ThreadState::*;
    let notify = EventKind::MonitorNotify {
        lock: LOCK,
        stack: None,
        all: false,
    };
    let steps = [
        (1, 1, WAIT),
        (2, 2, notify),
        (3, 1, WAITED),
        (4, 1, park(9, WaitFlags::NONE)),
        (5, 1, WOKE),
        (6, 1, EventKind::ThreadExit),
    ];
    let states = picked(&steps, |fact| match fact {
        Fact::StateChange(state) => Some(state),
        _ => None,
    });
    let expected = [
        Waiting,
        Blocked,
        Runnable,
        TimedWaiting,
        Runnable,
        Terminated,
    ];
    assert_eq!(
        states,
        (1..)
            .zip(expected)
            .map(|(time, state)| (time, 1, state))
            .collect::<Vec<_>>()
    );
}

#[test]
fn what_a_new_epoch_restates_is_told_once() {
    let start = EventKind::ThreadStart;
    let steps = [
        (1, 1, start),
        (2, 1, park(0, WaitFlags::NONE)),
        (3, 1, start),
        (3, 1, park(0, WaitFlags::ONGOING)),
        (4, 2, unpark(1)),
    ];
    let events = picked(&steps, |fact| match fact {
        Fact::Event(kind) => Some(kind),
        _ => None,
    });
    assert_eq!(events, [steps[0], steps[1], (4, 2, start), steps[4]]);
}

#[test]
fn a_dump_has_the_open_waits_but_none_that_a_loss_may_have_ended() {
    let enter = EventKind::MonitorEnter {
        lock: LOCK,
        stack: None,
        owner: None,
        flags: WaitFlags::NONE,
    };
    let sample = EventKind::HolderSample {
        lock: LOCK,
        owner: Owner::Resting(id(9)),
        stack: StackId::new(4),
        source: SampleSource::Dump,
        uncertain_frames: 0,
        finer_stack: None,
    };
    let lost = EventKind::Lost {
        count: 1,
        until: Nanos(0),
    };
    let steps = [
        (1, 1, WAIT),
        (2, 2, enter),
        (3, 3, enter),
        (4, 3, lost),
        (5, 0, sample),
        (6, 0, EventKind::MonitorDump),
    ];
    let dumps = picked(&steps, |fact| match fact {
        Fact::MonitorDump(locks) => Some(locks),
        _ => None,
    });
    let waiter = |thread| {
        vec![Waiter {
            thread: id(thread),
            since: Nanos(thread * MS),
            stack: None,
        }]
    };
    let state = LockState {
        lock: LOCK,
        owner: Some(id(9)),
        owner_stack: StackId::new(4),
        entering: waiter(2),
        waiting: waiter(1),
    };
    assert_eq!(dumps, [(6, 0, vec![state])]);
}

#[test]
fn a_wait_that_turns_out_to_be_pinned_says_so_at_its_beginning() {
    let (begin, pinned) = (
        park(0, WaitFlags::NONE),
        EventKind::Pinned { lock: Some(LOCK) },
    );
    let steps = [
        (1, 1, begin),
        (2, 1, WOKE),
        (3, 1, begin),
        (4, 2, begin),
        (5, 1, pinned),
    ];
    let marks = picked(&steps, |fact| match fact {
        Fact::Event(EventKind::ParkBegin { flags, .. }) => Some(flags.has(WaitFlags::PINNED)),
        _ => None,
    });
    assert_eq!(marks, [(1, 1, false), (3, 1, true), (4, 2, false)]);
}
