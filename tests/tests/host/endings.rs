//! However the JVM ends, it does so promptly and leaves a trace that can be read.

use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use evtrace_tests::{
    Finished, Jdk, Jvm, Scenario, evtrace, evtrace_command, exclusive, jdk, jdks, matrix,
};
use rustix::process::Signal;

use crate::scripted_waits;

/// The ways to end, with their exit status.
const ENDINGS: [(&str, i32); 4] = [("return", 0), ("exit", 7), ("halt", 7), ("sigterm", 143)];

fn contending(jdk: &Jdk, how: &str) -> Jvm {
    let mut jvm = Scenario::new(jdk, "Exits").arg("how", how).traced().start();
    jvm.expect("contending");
    jvm
}

#[track_caller]
fn assert_ends(mut jvm: Jvm, how: &str, status: i32) -> Finished {
    let begin = Instant::now();
    match how {
        "sigterm" => jvm.signal(Signal::TERM),
        _ => jvm.send("go"),
    }
    let run = jvm.wait_with_stdin_open();
    assert!(
        begin.elapsed() < Duration::from_secs(2),
        "it took {:?}: {run}",
        begin.elapsed()
    );
    assert_eq!(run.status.code(), Some(status), "{run}");
    let report = run.trace().report("kind");
    assert!(report.complete && report.waits > 20, "{report:#?}\n{run}");
    run
}

#[test]
fn a_jvm_ends_with_its_own_status_while_daemons_contend() {
    for jdk in matrix(8) {
        for (how, status) in ENDINGS {
            let _machine = exclusive();
            assert_ends(contending(jdk, how), how, status)
                .trace()
                .command("verify", &[])
                .success();
        }
    }
}

#[test]
fn a_jvm_ends_with_its_own_status_while_a_stop_is_under_way() {
    for (place, jdk) in jdks().iter().enumerate() {
        for (turn, (how, status)) in ENDINGS.into_iter().enumerate() {
            let _machine = exclusive();
            let jvm = contending(jdk, how);
            let pid = jvm.pid().to_string();
            // With the attach listener already up, the stop reaches the agent within milliseconds.
            evtrace(["status", &pid]).success();
            let mut stop = evtrace_command();
            let mut stop = stop
                .args(["stop", &pid])
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            // Each run lets the end fall at another point of the stop.
            thread::sleep(Duration::from_millis((1 + place + 4 * turn) as u64));
            assert_ends(jvm, how, status);
            let stopped = stop.wait().unwrap();
            assert!(
                matches!(stopped.code(), Some(0 | 2)),
                "stop ended with {stopped}"
            );
        }
    }
}

#[test]
fn a_killed_jvm_leaves_all_but_its_last_second_with_names() {
    let _machine = exclusive();
    let mut jvm = Scenario::new(jdk(), "ScriptedWaits")
        .arg("waits", 30)
        .gated()
        .traced()
        .start();
    jvm.expect("ready");
    jvm.send("go");
    jvm.expect("done");
    // The second that may be lost, and a little for the writer to be scheduled.
    thread::sleep(Duration::from_millis(1200));
    jvm.signal(Signal::KILL);

    let trace = jvm.wait().trace();
    assert_eq!(scripted_waits(&trace), 30);
    let report = trace.report("waiter-thread,holder-thread,holder-method");
    assert!(!report.complete);
    // A waiter that loses its processor as it blocks can find the hold over, so not all are the holder's.
    assert!(
        report
            .row(&["waiter", "main", "harness.sites.BlockSites.first"])
            .waits
            > 0
    );
}
