use evtrace_format::LockId;

use super::*;

fn event(thread: u64, time: u64, kind: EventKind) -> Event {
    Event {
        time: Nanos(time),
        thread: ThreadId::new(thread),
        kind,
    }
}

const fn park(flags: WaitFlags) -> EventKind {
    EventKind::ParkBegin {
        lock: None,
        stack: None,
        owner: None,
        timeout: 0,
        flags,
    }
}

const BEGIN: EventKind = park(WaitFlags::NONE);
const ONGOING: EventKind = park(WaitFlags::ONGOING);
const END: EventKind = EventKind::ParkEnd {
    interrupted: false,
    owned: false,
};

fn enter(flags: WaitFlags) -> EventKind {
    EventKind::MonitorEnter {
        lock: LockId::new(1).unwrap(),
        stack: None,
        owner: None,
        flags,
    }
}

fn lost(count: u64, until: u64) -> EventKind {
    let until = Nanos(until);
    EventKind::Lost { count, until }
}

#[test]
fn an_end_that_arrives_before_its_beginning_still_closes_it() {
    let mut waits = OpenWaits::default();
    waits.observe(&[event(1, 20, END)]);
    waits.observe(&[event(1, 10, BEGIN)]);
    assert_eq!(waits.for_file(Nanos(5)), []);
}

#[test]
fn an_old_wait_is_restated_after_its_beginning_until_it_ends() {
    let mut waits = OpenWaits::default();
    waits.observe(&[event(1, 1, BEGIN), event(1, 2, END), event(1, 10, BEGIN)]);
    waits.prune(Nanos(100));
    assert_eq!(waits.for_file(Nanos(5)), [event(1, 11, ONGOING)]);
    assert_eq!(waits.for_file(Nanos(50)), [event(1, 50, ONGOING)]);
    waits.observe(&[event(1, 200, END)]);
    assert_eq!(waits.for_file(Nanos(50)), []);
}

#[test]
fn a_wait_that_is_said_to_go_on_keeps_its_beginning() {
    for [one, other] in [[(10, BEGIN), (20, ONGOING)], [(20, ONGOING), (10, BEGIN)]] {
        let mut waits = OpenWaits::default();
        waits.observe(&[event(1, one.0, one.1)]);
        waits.observe(&[event(1, other.0, other.1)]);
        assert_eq!(waits.for_file(Nanos(5)), [event(1, 11, ONGOING)]);
    }
}

#[test]
fn at_the_limit_idle_waits_give_way_to_waits_for_locks_and_are_counted() {
    let mut waits = OpenWaits {
        most: 2,
        ..OpenWaits::default()
    };
    waits.observe(&[1, 2, 3].map(|thread| event(thread, 10, BEGIN)));
    waits.prune(Nanos(15));
    waits.observe(&[4, 5].map(|thread| event(thread, 20, enter(WaitFlags::NONE))));
    waits.prune(Nanos(50));
    let restated = waits.for_file(Nanos(50));
    assert_eq!(restated[0].kind, lost(3, 50));
    let for_locks = [4, 5].map(|thread| event(thread, 50, enter(WaitFlags::ONGOING)));
    assert_eq!(restated[1..], for_locks);
}

#[test]
fn a_thread_whose_events_may_be_lost_is_counted_until_it_speaks_again() {
    let mut waits = OpenWaits::default();
    waits.observe(&[
        event(1, 10, BEGIN),
        event(0, 20, lost(7, 20)),
        event(2, 30, lost(9, 30)),
        event(3, 40, BEGIN),
    ]);
    waits.prune(Nanos(50));
    let restated = waits.for_file(Nanos(50));
    assert_eq!(restated[0].kind, lost(2, 50));
    assert_eq!(restated[1..], [event(3, 50, ONGOING)]);
    waits.observe(&[event(1, 60, END), event(2, 60, END)]);
    assert_eq!(waits.for_file(Nanos(50)), [event(3, 50, ONGOING)]);
}

#[test]
fn a_wait_that_turns_out_to_be_pinned_in_a_later_buffer_is_restated_so() {
    let pinned = EventKind::Pinned { lock: None };
    let mut waits = OpenWaits::default();
    waits.observe(&[event(1, 10, BEGIN), event(2, 30, BEGIN)]);
    waits.prune(Nanos(15));
    waits.observe(&[event(1, 20, pinned), event(2, 20, pinned)]);
    let kept = park(WaitFlags::ONGOING.with(WaitFlags::PINNED, true));
    assert_eq!(
        waits.for_file(Nanos(50)),
        [event(1, 50, kept), event(2, 50, ONGOING)]
    );
}
