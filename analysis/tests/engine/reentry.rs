//! Idle waiting, and taking the lock back after it.

use evtrace_analysis::Filter;
use evtrace_format::{LockKind, WaitFlags};

use crate::script::{Script, monitor, reentrant};

fn idle() -> Filter {
    Filter {
        idle: true,
        ..Filter::default()
    }
}

fn notify_and_hold(micros: u64) -> Script {
    let (mut s, lock) = monitor();
    s.at(0).wait("consumer", lock, "Q.take*");
    s.at(5000).notify("producer", lock, "Q.put*");
    s.at(5000 + micros).exit("producer", lock, "Q.put*");
    s.at(5100 + micros).waited("consumer", lock);
    s
}

#[test]
fn a_lock_held_after_notify_is_charged_to_its_holder() {
    let s = notify_and_hold(200_000);
    assert_eq!(
        s.rows("waiter-method,holder-method"),
        ["Q.take | Q.put = 200000", "Q.take | [hand-off] = 100"]
    );
    assert_eq!(
        s.rows_with("kind,holder-method", idle()),
        ["object-wait | Q.put = 5000"]
    );
}

#[test]
fn a_virtual_thread_that_loses_the_race_for_the_monitor_waits_on() {
    let (mut s, lock) = monitor();
    s.at(0).wait("consumer", lock, "Q.take*");
    s.at(1000).notify("producer", lock, "Q.put*");
    s.at(2000).exit("producer", lock, "Q.put*");
    s.at(2100).waited("consumer", lock);
    s.at(7000).exit("barger", lock, "Q.clear*");
    s.at(7100).entered("consumer", lock);
    assert_eq!(
        s.rows("holder-method"),
        ["Q.clear = 5000", "Q.put = 1000", "[hand-off] = 100"]
    );
    assert_eq!(s.summary().waits, 1);
}

#[test]
fn a_prompt_release_after_notify_is_no_contention() {
    assert_eq!(notify_and_hold(5).summary().waits, 0);
}

#[test]
fn a_signalled_thread_that_loses_the_lock_waits_once() {
    let (mut s, lock) = reentrant();
    s.at(0).park_with(
        "consumer",
        lock,
        "Q.take;AQS$ConditionObject.await",
        0,
        WaitFlags::CONDITION,
    );
    s.at(1000).signal("producer", "consumer", lock, "Q.put");
    s.at(1500).unlock("producer", "consumer", lock, "Q.put");
    s.at(1520).woke("consumer");
    s.at(1530)
        .park("consumer", lock, "Q.take;AQS$ConditionObject.await");
    s.at(2500).unlock("barger", "consumer", lock, "Q.size");
    s.at(2510).woke("consumer");
    assert_eq!(
        s.rows("holder-method"),
        ["Q.size = 1000", "Q.put = 500", "[hand-off] = 10"]
    );
    assert_eq!(s.summary().waits, 1);
}

#[test]
fn a_notify_that_woke_an_unknown_waiter_leaves_the_known_one_idle() {
    let (mut s, lock) = monitor();
    s.at(0).wait("known", lock, "Q.take*");
    s.at(1000).notify("producer", lock, "Q.put*");
    s.at(1500).exit("producer", lock, "Q.put*");
    s.at(1510).waited("from before the attach", lock);
    s.at(9_000_000);
    assert_eq!(s.rows("waiter-thread"), ["from before the attach = 510"]);
}

#[test]
fn a_notify_whose_wake_up_never_comes_counts_only_if_the_lock_was_kept() {
    let (mut s, lock) = monitor();
    s.at(0).wait("consumer", lock, "Q.take*");
    s.at(1000).notify("producer", lock, "Q.put*");
    s.at(501_000);
    assert_eq!(s.rows("holder-method"), ["Q.put = 500000"]);
    s.at(1100).exit("producer", lock, "Q.put*");
    assert_eq!(s.at(501_000).summary().waits, 0);
}

#[test]
fn a_latch_is_idle_waiting_and_shows_who_ended_it() {
    let mut s = Script::default();
    let latch = s.lock("java.util.concurrent.CountDownLatch$Sync", LockKind::Idle);
    s.at(0).park("main", latch, "A.main");
    s.at(0).park("forgotten", latch, "A.other");
    s.at(990).unlock("worker", "main", latch, "A.finish");
    s.at(1000).woke("main");
    s.at(2000);
    assert_eq!(s.summary().waits, 0);
    assert_eq!(
        s.rows_with("waiter-thread,holder-method", idle()),
        ["forgotten | [nobody] = 2000", "main | A.finish = 1000"]
    );
}

#[test]
fn a_class_that_is_awaited_on_the_way_to_a_park_does_not_end_it() {
    let (mut s, lock) = reentrant();
    let class = s.lock("", LockKind::ClassInit);
    s.at(0).park("virtual-1", lock, "A.get");
    s.at(200).enter("virtual-1", class, "A.get", None);
    s.at(300).entered("virtual-1", class);
    assert_eq!(s.at(9000).rows("kind"), ["reentrant-lock = 9000"]);
}
