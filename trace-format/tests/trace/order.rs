//! The order of the merged stream, and the checks of `verify`.

use evtrace_format::*;

use crate::samples::*;

const WOKE: EventKind = EventKind::ParkEnd {
    interrupted: false,
    owned: false,
};

fn unpark(target: u64) -> EventKind {
    EventKind::Unpark {
        target: ThreadId::new(target).unwrap(),
        lock: None,
        stack: None,
    }
}

fn merged(runs: &[&[Event]]) -> Vec<Event> {
    let mut writer = writer();
    runs.iter().for_each(|run| writer.append(run));
    read(&finished(writer)).0
}

fn audited(writer: TraceWriter<Vec<u8>>) -> Vec<Problem> {
    let mut recording = open_bytes(&finished(writer)).unwrap();
    recording.audit();
    drain(&mut recording);
    problems(&recording.outcome())
}

#[test]
fn on_equal_times_each_release_comes_before_the_entry_that_it_allowed() {
    let chain = [
        event(9, 1, unpark(2)),
        event(9, 2, WOKE),
        event(9, 2, unpark(3)),
        event(9, 3, WOKE),
    ];
    assert_eq!(merged(&[&chain[3..], &chain[1..3], &chain[..1]]), chain);
}

#[test]
fn a_thread_keeps_its_order_on_equal_times_across_runs() {
    let events = [event(9, 1, WOKE), event(9, 1, unpark(2))];
    assert_eq!(merged(&[&events[..1], &events[1..]]), events);
}

#[test]
fn a_mixed_run_is_sorted_but_no_thread_is_reordered() {
    let run = [
        event(10, 1, EventKind::ThreadStart),
        event(5, 2, WOKE),
        event(7, 1, WOKE),
        event(3, 0, EventKind::GcStart),
    ];
    assert_eq!(
        merged(&[&run]),
        [run[3], run[1], run[0], event(10, 1, WOKE)]
    );
}

#[test]
fn an_event_behind_the_watermark_is_moved_up_and_fails_the_audit() {
    let broken_promise = || {
        let mut writer = writer();
        writer.append(&[event(90, 0, EventKind::GcStart)]);
        writer.flush(Nanos(100)).unwrap();
        writer.append(&[event(60, 0, EventKind::VmEnd)]);
        writer
    };
    assert_eq!(
        read(&finished(broken_promise())).0[1],
        event(90, 0, EventKind::VmEnd)
    );
    assert_eq!(
        audited(broken_promise()),
        [Problem::Late {
            count: 1,
            by_ns: 40,
            worst: EventKind::VmEnd
        }]
    );
}

#[test]
fn the_audit_wants_a_definition_in_every_epoch() {
    let name = TextId::new(4).unwrap();
    let two_epochs = |define_again: bool| {
        let mut writer = writer();
        writer.append(&[event(1, 0, EventKind::Marker { name })]);
        writer.define(&Definition::Text(name, "warm".into()));
        writer.flush(Nanos(2)).unwrap();
        writer.next_epoch();
        if define_again {
            writer.define(&Definition::Text(name, "warm".into()));
        }
        writer.append(&[event(3, 0, EventKind::Marker { name })]);
        writer
    };
    assert_eq!(audited(two_epochs(true)), []);
    assert_eq!(
        audited(two_epochs(false)),
        [Problem::Undefined(Reference::Text(name))]
    );
}

#[test]
fn the_audit_follows_a_stack_to_its_methods() {
    let method = MethodId::new(8).unwrap();
    let frames = vec![Frame {
        method,
        bci: 0,
        line: 0,
        monitor: MonitorUse::None,
    }];
    let mut writer = writer();
    writer.define(&Definition::Stack(
        StackId::new(1).unwrap(),
        StackDef { frames, cut: false },
    ));
    writer.append(&[event(
        1,
        0,
        EventKind::SleepBegin {
            stack: StackId::new(1),
            timeout: Nanos(1),
        },
    )]);
    assert_eq!(
        audited(writer),
        [Problem::Undefined(Reference::Method(method))]
    );
}
