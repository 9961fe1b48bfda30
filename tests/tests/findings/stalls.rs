//! Stalls that need nothing but the JDK.

use evtrace_tests::{Scenario, jdks};

use crate::{Planted, attached, each, findings, planted};

#[rustfmt::skip]
const STALLS: [Planted; 11] = [
    planted("harness.stalls.SharedFuture", "", "result", "plantedFetch"),
    planted("harness.stalls.SharedFuture", "clients=1", "result", "plantedFetch"),
    planted("harness.stalls.SharedFuture", "work=spin", "result", "plantedFetch"),
    planted("harness.stalls.Memoizer", "", "result", "plantedQuery"),
    planted("harness.stalls.SlowMapping", "", "lock", "plantedMapping"),
    planted("harness.stalls.FullQueue", "", "backpressure", "plantedStore"),
    planted("harness.stalls.FullQueue", "work=spin", "backpressure", "plantedStore"),
    planted("harness.stalls.FullBuffer", "", "backpressure", "plantedStore"),
    planted("harness.stalls.HomeMadeLock", "", "resource", "plantedBatch"),
    planted("harness.stalls.HoggedPermit", "millis=1000", "resource", "plantedBatch"),
    planted("harness.stalls.LongRead", "", "lock", "plantedReport"),
];

#[test]
fn each_stall_is_found_from_launch() {
    each(&STALLS, 8, 0, |stall, jdk| {
        let run = stall.scenario(jdk).traced().run();
        stall.assert_first(&findings(&run.trace()), &run);
    });
}

#[test]
fn each_stall_is_found_after_an_attach() {
    each(&STALLS, 8, 2, |stall, jdk| {
        let scenario = stall.scenario(jdk).arg("early", true);
        stall.assert_first(&findings(&attached(scenario.clone())), scenario);
    });
}

#[test]
fn stalls_of_virtual_threads_are_found() {
    each(
        &[STALLS[0], STALLS[3], STALLS[5], STALLS[10]],
        21,
        0,
        |stall, jdk| {
            let run = stall.scenario(jdk).arg("virtual", true).traced().run();
            stall.assert_first(&findings(&run.trace()), &run);
        },
    );
}

#[test]
fn pinned_carriers_are_found_where_the_jdk_pins() {
    let stall = planted("harness.stalls.PinnedCalls", "", "carriers", "plantedCall");
    for jdk in evtrace_tests::jdks_from(21) {
        let scenario = stall
            .scenario(jdk)
            .flag("-Djdk.virtualThreadScheduler.parallelism=2");
        let run = scenario.traced().run();
        if jdk.version < 24 {
            stall.assert_first(&findings(&run.trace()), &run);
        } else {
            assert!(!run.trace().text().contains("plantedCall"), "{run}");
        }
    }
}

#[test]
fn waiting_for_work_or_for_ones_own_tasks_is_no_contention() {
    each(jdks(), 8, 0, |_, jdk| {
        let run = Scenario::new(jdk, "Stalled")
            .args("case=harness.stalls.Healthy")
            .traced()
            .run();
        let (report, text) = (run.trace().report("kind"), run.trace().text());
        for kind in ["resource", "result", "backpressure", "semaphore"] {
            assert_eq!(report.blocked_under(&[kind]), 0, "{text}{run}");
        }
        let idle = run.trace().report_with("waiter-thread", &["--idle"]);
        for thread in [
            "ticked-0",
            "postman-0",
            "reader-0",
            "submitter-0",
            "composer-0",
            "runner",
            "hare-0",
        ] {
            assert!(idle.blocked_under(&[thread]) > 0, "{thread}: {run}");
        }
    });
}

#[test]
fn a_budget_counts_a_stall_unless_it_is_kept_to_locks() {
    let run = STALLS[5].scenario(evtrace_tests::jdk()).traced().run();
    let check = run
        .trace()
        .command("check", &["--max-blocked", "500ms"])
        .code(1);
    assert!(check.stdout.contains("plantedStore"), "{check}");
    let locks_only = ["--max-blocked", "500ms", "--kind", "lock"];
    run.trace().command("check", &locks_only).success();

    let report = run.trace().report("kind,holder-method");
    let doing = report.rows[0].rest["doing"].as_str().unwrap();
    assert!(
        doing.contains("plantedStore;harness.stalls.Stall.delay"),
        "{doing}"
    );
}
