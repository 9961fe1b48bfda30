//! What an attach finds in a JVM with a past: compiled code, and threads that already wait.

use evtrace_tests::{
    Accuracy, CASES, Case, Contention, Scenario, Tally, exclusive, jdks_from, matrix, run_to_end,
};

use crate::service::Service;

fn assert_accurate_after_attach(is_chosen: impl Fn(&Case) -> bool) {
    let _machine = exclusive();
    let cases: Vec<&Case> = CASES.iter().filter(|case| is_chosen(case)).collect();
    assert!(!cases.is_empty());
    let mut tally = Tally::default();
    for (turn, case) in cases.into_iter().enumerate() {
        let contention = case.contention;
        // `scripts/accuracy` runs each case on all JDKs.
        let jdks = jdks_from(contention.since());
        if let Some(jdk) = jdks.iter().cycle().nth(turn) {
            let mut scenario = case.scenario(jdk).gated();
            if contention == Contention::VirtualLock {
                // On JDK 21 this attach discards all compiled code. Under the case's -Xbatch threads
                // would then wait for the compiler, and log that as waiting for the lock.
                scenario = scenario.flag("-XX:+BackgroundCompilation");
            }
            let mut service = Service::ready(scenario.start());
            run_to_end(
                service
                    .command("attach --detach -o")
                    .arg(service.jvm.trace()),
            )
            .success();
            service.jvm.send("go");
            service.jvm.expect("done");
            service.evtrace("stop").success();
            let accuracy = Accuracy::of(&service.jvm.finish());
            tally.add(
                format!("{} on {jdk}", case.title),
                contention,
                jdk,
                &accuracy,
            );
        }
    }
    tally.assert_on_target();
}

/// Where each thread visits all sites, only the right frame gives the right answer.
#[test]
fn code_compiled_before_the_attach_gets_its_true_share() {
    assert_accurate_after_attach(|case| {
        matches!(
            case.contention,
            Contention::SlowMonitor | Contention::SlowLock
        ) && ["mixed", "methods", "out of line", "everyday"]
            .iter()
            .any(|word| case.title.contains(word))
    });
}

#[test]
fn virtual_threads_get_their_true_share_after_an_attach() {
    assert_accurate_after_attach(|case| {
        matches!(
            case.contention,
            Contention::VirtualLock | Contention::VirtualMonitor
        )
    });
}

#[test]
fn a_deadlock_from_before_the_attach_is_reported_with_its_holders() {
    for jdk in matrix(8) {
        let service = Service::ready(
            Scenario::new(jdk, "Deadlock")
                .args("early=true locks=mixed")
                .gated()
                .start(),
        );
        service
            .evtrace("attach --duration 200ms -o stuck.bin")
            .success();
        let report = service
            .trace("stuck.bin")
            .report("waiter-thread,holder-thread");
        let mut cycle = report.deadlocks[0].threads.clone();
        cycle.sort();
        assert_eq!(cycle, ["north", "south"], "{jdk}");
        for pair in [
            ["north", "south"],
            ["south", "north"],
            ["bystander", "north"],
        ] {
            assert!(
                report.row(&pair).blocked_ns > report.duration_ns / 2,
                "{jdk}: {report:#?}"
            );
        }
    }
}

#[test]
fn taking_a_lock_back_after_a_signal_is_seen_without_a_recompilation() {
    for jdk in matrix(8) {
        let scenario = Scenario::new(jdk, "Reentry").arg("lock", "reentrant");
        let mut service = Service::ready(scenario.gated().start());
        service.evtrace("attach --detach -o a.bin").success();
        service.jvm.send("go");
        let held: u64 = service.jvm.fact("held");
        service.evtrace("stop").success();
        let trace = service.trace("a.bin");
        let report = trace.report("waiter-thread,holder-thread,holder-method");
        let row = report.row(&["sleeper", "main", "harness.scenarios.Reentry.wakeAndHold"]);
        // It counts from when it is found, and the 300 ms before the signal were idle.
        let range = held / 2..held + 100_000_000;
        assert!(range.contains(&row.blocked_ns), "{jdk}: {report:#?}");
    }
}

#[test]
fn the_first_virtual_thread_after_an_attach_has_its_first_wait() {
    for jdk in matrix(21) {
        let mut service = Service::start(jdk);
        service.evtrace("attach --detach -o a.bin").success();
        service.contend_with(1, "lock=unfair virtual=true work=sleep hold=1000");
        service.evtrace("stop").success();
        let report = service.trace("a.bin").report("waiter-thread,holder-thread");
        let blocked = report.row(&["waiter", "main"]).blocked_ns;
        assert!(blocked > 500_000_000, "{jdk}: {report:#?}");
    }
}
