//! The agent's options, and the files that it writes. None of this differs between JDKs.

mod earlier;
mod evidence;
mod files;
mod launch;
mod limits;

use evtrace_tests::{Jvm, Scenario, Trace, jdk};

/// Makes events until it is told to finish.
fn steady(options: &str) -> Jvm {
    Scenario::new(jdk(), "SteadyParks")
        .arg("report", 2000)
        .agent(options)
        .start()
}

/// How often `ScriptedWaits` waited for its lock, according to a complete trace.
fn scripted_waits(trace: &Trace) -> u64 {
    let report = trace.report("waiter-thread");
    assert!(report.complete, "{report:?}");
    report.row(&["waiter"]).waits
}

/// Returns once the application has shown that it is not blocked.
fn see_progress(jvm: &mut Jvm, parks: u64) {
    while jvm.fact::<u64>("parks") < parks {}
}
