//! Who is charged, in the situations in which a simpler rule would charge somebody else.

use evtrace_tests::{Scenario, exclusive, jdk, matrix};

use crate::{MILLISECOND, MONITOR_AND_LOCK, assert_share};

#[test]
fn each_of_five_is_charged_its_hold_times_the_number_then_waiting() {
    for jdk in matrix(8) {
        for (lock, _) in MONITOR_AND_LOCK {
            let run = Scenario::new(jdk, "QueueOfFive")
                .arg("work", "sleep")
                .arg("lock", lock)
                .traced()
                .run();
            let report = run.trace().report("holder-thread");
            for (thread, &caused) in &run.truth().by_thread {
                let charged = report.blocked_under(&[thread]);
                assert!(
                    charged.abs_diff(caused) <= caused / 50 + 30 * MILLISECOND,
                    "{thread} caused {caused}: {report:#?}\n{run}"
                );
            }
        }
    }
}

#[test]
fn taking_the_lock_back_after_notify_or_signal_is_charged_to_the_waker() {
    for jdk in matrix(8) {
        for args in [
            "lock=monitor",
            "lock=monitor all=true",
            "lock=reentrant",
            "lock=reentrant all=true",
        ] {
            let run = Scenario::new(jdk, "Reentry").args(args).traced().run();
            let report = run
                .trace()
                .report("waiter-thread,holder-thread,holder-method");
            let row = report.row(&["sleeper", "main", "harness.scenarios.Reentry.wakeAndHold"]);
            let held: u64 = run.fact("held");
            assert_eq!(row.waits, 1, "{run}");
            // The 300 ms before the wake-up were idle.
            assert!(
                (held - MILLISECOND..held + 100 * MILLISECOND).contains(&row.blocked_ns),
                "{report:#?}\n{run}"
            );
        }
    }
}

#[test]
fn a_wait_that_never_ends_is_open_and_has_its_holder() {
    for jdk in matrix(8) {
        for (lock, sites) in MONITOR_AND_LOCK {
            let run = Scenario::new(jdk, "EndlessWait")
                .arg("lock", lock)
                .traced()
                .run();
            let report = run
                .trace()
                .report("waiter-thread,holder-thread,holder-stack");
            let row = report.row(&["waiter", "holder"]);
            assert!(row.blocked_ns >= 299 * MILLISECOND, "{report:#?}\n{run}");
            assert!(
                row.key[2].contains(&format!("{sites}.first")),
                "{report:#?}\n{run}"
            );
            assert_eq!(report.rest["open_waits"], 1, "{run}");
            assert!(report.deadlocks.is_empty(), "{report:#?}");
        }
    }
}

#[test]
fn readers_that_pass_a_wake_up_on_are_charged_no_more_than_their_holds() {
    const WRITER: &str = "harness.sites.LockSites.first";
    const READER: &str = "harness.sites.LockSites.second";
    for jdk in matrix(8) {
        let _machine = exclusive();
        let scenario = Scenario::new(jdk, "QuietHolder")
            .args("lock=write-read waiters=6 rounds=20 warm=0 work=sleep");
        let run = scenario.traced().run();
        let truth = run.truth();
        let report = run.trace().report("waiter-method,holder-method");
        let charged = |holder| report.blocked_under(&[READER, holder]);
        // A reader has the lock already while it wakes the next. It can log that only afterwards, so
        // the log takes this time for hand-off.
        let at_most = truth.by_site[READER] + truth.handoff_ns;
        assert!(charged(READER) <= at_most, "{at_most} ns: {report:#?}");
        assert_share(charged(WRITER), truth.by_site[WRITER], 95, &report);
    }
}

#[test]
fn the_report_says_what_a_long_holder_was_doing() {
    for jdk in matrix(8) {
        let run = Scenario::new(jdk, "SocketHolder").traced().run();
        let report = run.trace().report("waiter-thread,holder-method");
        let charged = report.blocked_under(&["waiter", "harness.scenarios.SocketHolder.fetch"]);
        assert_share(charged, report.blocked_under(&["waiter"]), 95, &report);

        let text = run.trace().text();
        let reading = |line: &str| {
            line.contains('%') && line.contains("Socket") && line.contains("read")
                || line.contains("socketRead")
        };
        assert!(
            text.contains("SocketHolder.java:") && text.lines().any(reading),
            "{jdk}: {text}"
        );
    }
}

#[test]
fn a_holder_that_waits_itself_leads_to_the_root_cause() {
    let run = Scenario::new(jdk(), "ChainedHolders").traced().run();
    let report = run.trace().report("waiter-thread,holder-method");
    for (waiter, holder) in [("victim-0", "relay"), ("middle", "rootCause")] {
        let charged = report.blocked_under(&[
            waiter,
            &format!("harness.scenarios.ChainedHolders.{holder}"),
        ]);
        assert_share(charged, report.blocked_under(&[waiter]), 90, &report);
    }
    // With the victims alone in view, only the chain can bring the root cause in.
    let text = run
        .trace()
        .command("report", &["--thread", "victim-0"])
        .success()
        .stdout;
    assert!(
        text.contains("ChainedHolders.relay") && text.contains("ChainedHolders.rootCause"),
        "{text}"
    );
}

#[test]
fn waiting_within_a_collection_is_shown_as_such() {
    let scenario = Scenario::new(jdk(), "ScriptedWaits").args("waits=10 hold=0 gc=true");
    let run = scenario.flag("-XX:+UseSerialGC").traced().run();
    let report = run.trace().report("waiter-thread");
    let in_pauses = report.rest["gc_ns"].as_u64().unwrap();
    assert!(
        0 < in_pauses && in_pauses < report.blocked_ns,
        "{report:#?}"
    );
    assert!(run.trace().text().contains("GC"), "{}", run.trace().text());
}

#[test]
fn a_holder_that_exits_the_jvm_has_not_ended_without_letting_go() {
    for jdk in matrix(8) {
        let kinds = [false, true].into_iter();
        for is_virtual in kinds.filter(|&is_virtual| !is_virtual || jdk.version >= 21) {
            for (lock, sites) in MONITOR_AND_LOCK {
                let scenario = Scenario::new(jdk, "ExitUnderLock").arg("lock", lock);
                let run = scenario.arg("virtual", is_virtual).traced().run();
                let text = run.trace().text();
                assert!(!text.contains("ended"), "{text}\n{run}");
                let report = run
                    .trace()
                    .report("waiter-thread,holder-thread,holder-stack");
                let (rows, site) = (
                    report.rows_under(&["waiter", "holder"]),
                    format!("{sites}.first"),
                );
                assert!(
                    rows.iter().any(|row| row.key[2].contains(&site)),
                    "{report:#?}\n{run}"
                );
                let dump = run.trace().dump();
                let exits = dump.having("thread_exit", &[("name", "holder")]);
                assert!(exits.is_empty(), "{exits:#?}\n{run}");
            }
        }
    }
}
