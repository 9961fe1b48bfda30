//! The yardstick itself: true blame from a scenario's log, without the agent.

use evtrace_tests::{Scenario, Truth, jdks};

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
fn a_fair_queue_of_five_logs_its_scripted_holds() {
    for jdk in jdks() {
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
