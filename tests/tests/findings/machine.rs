//! When the machine is the cause.

use std::thread;
use std::time::Duration;

use evtrace_tests::{Scenario, jdk};
use rustix::process::Signal;

use crate::findings;

#[test]
fn a_stopped_process_is_not_blamed_on_its_holders() {
    let args = "case=harness.stalls.LongRead read=20 early=true millis=100";
    let mut jvm = Scenario::new(jdk(), "Stalled")
        .args(args)
        .gated()
        .traced()
        .start();
    jvm.expect("ready");
    jvm.signal(Signal::STOP);
    thread::sleep(Duration::from_millis(1500));
    jvm.signal(Signal::CONT);
    jvm.send("go");
    jvm.expect("done");
    let run = jvm.finish();

    let findings = findings(&run.trace());
    let stop = findings
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["kind"] == "cpu");
    assert!(
        stop.is_some_and(|stop| stop["text"].as_str().unwrap().contains("was stopped")),
        "{findings:#}"
    );
    let report = run.trace().report("holder-method");
    let mut holders = report.rows.iter().filter(|row| row.key[0] != "[cpu]");
    assert!(holders.all(|row| row.max_ns < 1_000_000_000), "{report:#?}");
}
