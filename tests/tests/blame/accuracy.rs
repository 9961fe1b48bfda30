//! Each site's share of the blame, against the scenario's own log.

use evtrace_tests::{
    Accuracy, CASES, Case, Contention, Jdk, Scenario, Tally, exclusive, jdks, jdks_from, matrix,
};

/// Measures all, so that one failure shows every case that misses.
fn assert_on_target(runs: impl Iterator<Item = (Contention, &'static Jdk, Scenario)>) {
    let mut tally = Tally::default();
    for (contention, jdk, scenario) in runs {
        let _machine = exclusive();
        let accuracy = Accuracy::of(&scenario.run());
        assert!(accuracy.has_total(), "{scenario}: {accuracy}");
        tally.add(&scenario, contention, jdk, &accuracy);
    }
    tally.assert_on_target();
}

fn cases(contention: Contention) -> impl Iterator<Item = &'static Case> {
    CASES
        .iter()
        .filter(move |case| case.contention == contention)
}

/// Runs each case on one JDK, newer and older ones in turn. `scripts/accuracy` runs each on all.
fn assert_cases(contention: Contention) {
    let jdks = jdks_from(contention.since());
    let pairs = jdks.iter().rev().zip(jdks);
    let runs = cases(contention).zip(pairs.flat_map(|(newer, older)| [newer, older]).cycle());
    assert_on_target(runs.map(|(case, jdk)| (contention, jdk, case.scenario(jdk).traced())));
}

#[test]
fn slow_monitors_are_within_three_points() {
    assert_cases(Contention::SlowMonitor);
}

#[test]
fn slow_locks_are_within_five_points() {
    assert_cases(Contention::SlowLock);
}

#[test]
fn shared_and_custom_locks_are_within_five_points() {
    assert_cases(Contention::SharedLock);
}

#[test]
fn hot_monitors_are_within_five_or_eight_points() {
    assert_cases(Contention::HotMonitor);
}

#[test]
fn hot_locks_are_within_eight_points() {
    assert_cases(Contention::HotLock);
}

#[test]
fn virtual_threads_on_locks_are_within_five_points() {
    assert_cases(Contention::VirtualLock);
}

#[test]
fn virtual_threads_on_monitors_are_within_five_points() {
    assert_cases(Contention::VirtualMonitor);
}

/// Each of these leaves a monitor through code of its own. The cases above run under C2.
#[test]
fn the_interpreter_and_c1_are_within_three_points() {
    let modes = [
        ("-Xint", "block"),
        ("-Xint", "method"),
        ("-XX:TieredStopAtLevel=1", "block"),
        ("-XX:TieredStopAtLevel=1", "method"),
    ];
    let runs = modes.into_iter().zip(jdks().iter().cycle());
    assert_on_target(runs.map(|((mode, lock), jdk)| {
        let scenario = Scenario::new(jdk, "Contend")
            .args("mixed=true millis=1000 warm=3000")
            .arg("lock", lock);
        (
            Contention::SlowMonitor,
            jdk,
            scenario.flags(&["-Xbatch", mode]).traced(),
        )
    }));
}

#[test]
fn plain_jvmti_finds_a_holder_that_never_waits() {
    for jdk in matrix(8) {
        let _machine = exclusive();
        // Each sample takes safepoints, which on a busy machine last tens of milliseconds.
        let scenario = Scenario::new(jdk, "QuietHolder").args("rounds=3 hold=300000 warm=0");
        let run = scenario.traced_with("holders=safe").run();
        let accuracy = Accuracy::of(&run);
        assert!(accuracy.is_within(5.0, 25.0), "{accuracy}\n{run}");
        assert!(
            run.trace()
                .dump()
                .events("monitor_contended_exited")
                .is_empty(),
            "{run}"
        );
    }
}
