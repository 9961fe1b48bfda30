//! The yardstick itself: true blame from a scenario's log, without the agent.

use evtrace_tests::{Scenario, Truth, matrix};

#[test]
fn a_hold_is_charged_once_for_each_waiter() {
    let truth = Truth::parse(
        "0 a one 0 0 100
         0 b two 20 110 150
         0 b three 50 150 160",
    );
    assert_eq!(truth.blocked_ns, 90 + 100);
    assert_eq!(truth.by_site["a"], 80 + 50);
    assert_eq!(truth.handoff_ns, 2 * 10);
    assert_eq!(truth.by_thread["two"], 40);
    assert_eq!(truth.by_thread["three"], 0);
}

#[test]
fn readers_share_the_blame_and_other_locks_get_none() {
    let truth = Truth::parse(
        "0 read one 0 0 100
         0 read two 0 0 60
         0 write three 20 100 110
         1 elsewhere four 0 0 200",
    );
    assert_eq!(truth.by_thread["one"], 20 + 40);
    assert_eq!(truth.by_thread["two"], 20);
    assert_eq!(truth.by_site["elsewhere"], 0);
}

#[test]
fn a_pools_thing_that_is_in_no_hold_has_its_part_of_the_waiting() {
    let truth = Truth::parse(
        "0 a one 0 0 100
         0 a two 0 0 60
         0 b three 20 90 110",
    );
    assert_eq!(truth.unplaced_ns, (90 - 60) / 2);
}

#[test]
fn a_stall_is_twenty_milliseconds_in_which_only_bargers_get_the_lock() {
    let stall = |queued_until: u64| {
        let log = format!(
            "0 a barger 0 0 9000000
             0 a queued 1000000 {queued_until} 40000000
             0 a barger 9000000 9000000 20000000
             0 a late 11000000 40000000 40000001"
        );
        Truth::parse(&log).worst_stall_ns
    };
    assert_eq!(stall(21_000_000), 20_000_000 + 10_000_000);
    assert_eq!(stall(20_999_999), 0);
}

#[test]
fn a_fair_queue_of_five_logs_its_scripted_holds() {
    for jdk in matrix(8) {
        let scenario = Scenario::new(jdk, "QueueOfFive").args("lock=fair unit=10 work=sleep");
        let truth = scenario.run().truth();
        for place in 1..=4 {
            let scripted = place * 10_000_000 * (5 - place);
            assert!(
                truth.by_thread[&format!("holder-{place}")] >= scripted,
                "{truth:?}"
            );
        }
        assert_eq!(truth.by_thread["holder-5"], 0);
    }
}
