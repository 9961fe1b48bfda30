//! Cycles of waits, true and false.

use evtrace_analysis::Filter;
use evtrace_format::{EventKind, LockId, LockKind, WaitFlags};

use crate::script::{Script, monitor};

/// `north` owns the monitor and parks on the lock; `south` blocks on the monitor.
fn crossing(timeout_micros: u64) -> (Script, LockId) {
    let (mut s, monitor) = monitor();
    let lock = s.lock("a.Lock", LockKind::Reentrant);
    s.at(10).read(lock, Some("south"));
    s.at(20).park_with(
        "north",
        lock,
        "A.north*;AQS.acquire",
        timeout_micros,
        WaitFlags::NONE,
    );
    s.at(25).read(lock, Some("south"));
    s.at(30).enter("south", monitor, "A.south*", Some("north"));
    s.at(40)
        .enter("bystander", monitor, "A.other*", Some("north"));
    (s, lock)
}

fn cycles(s: &mut Script) -> Vec<Vec<String>> {
    let (analysis, ()) = s.at(1_000_000).analyze(Filter::default(), ()).unwrap();
    let tables = &analysis.tables;
    let cycles = analysis.summary.deadlocks.iter().map(|deadlock| {
        let waits = deadlock.waits.iter().map(|wait| {
            let holder = wait.holder.unwrap();
            let (waiter, held_in) = (
                tables.thread_name(wait.waiter.thread),
                tables.stack_key(holder.stack.unwrap()),
            );
            format!(
                "{waiter} behind {} in {held_in}",
                tables.thread_name(holder.thread)
            )
        });
        waits.collect()
    });
    cycles.collect()
}

#[test]
fn a_cycle_across_a_monitor_and_a_lock_is_found_without_its_bystanders() {
    let (mut s, lock) = crossing(0);
    s.at(1000).read(lock, Some("south"));
    assert_eq!(
        cycles(&mut s),
        [[
            "north behind south in A.south",
            "south behind north in A.north"
        ]]
    );
}

#[test]
fn an_owner_seen_only_before_it_blocked_makes_no_deadlock() {
    assert!(cycles(&mut crossing(0).0).is_empty());
}

#[test]
fn a_wait_with_a_timeout_makes_no_deadlock() {
    let (mut s, lock) = crossing(5_000_000);
    s.at(1000).read(lock, Some("south"));
    assert!(cycles(&mut s).is_empty());
}

#[test]
fn lost_events_make_no_deadlock() {
    let (mut s, lock) = crossing(0);
    s.at(500).event(
        "north",
        EventKind::Lost {
            count: 1,
            until: Script::nanos(600),
        },
    );
    s.at(1000).read(lock, Some("south"));
    assert!(cycles(&mut s).is_empty());
}
