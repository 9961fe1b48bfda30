//! A real trace of each format version, which every later build must still read whole.
//!
//! `format-1.bin` is the `Chaos` scenario on JDK 25, with `depth=10,events=+class-load+inflation`.

use evtrace_tests::{Trace, repository};

#[test]
fn a_trace_in_format_1_opens_whole() {
    let trace = Trace::at(repository().join("tests/fixtures/format-1.bin"));
    let verdict = trace.command("verify", &[]).success();
    assert!(
        verdict
            .stdout
            .contains("ok (22531 events, 0 lost, complete"),
        "{verdict}"
    );
    assert_eq!(verdict.stderr, "", "no record may have become unknown");

    let dump = trace.dump();
    let counts = [
        ("thread_start", 656),
        ("thread_park_begin", 5660),
        ("thread_unpark", 3552),
        ("condition_signal", 261),
        ("monitor_contended_exited", 1129),
        ("monitor_wait", 537),
        ("holder_sample", 1687),
        ("safepoint_end", 6),
        ("gc_finish", 3),
        ("class_load", 391),
        ("vm_end", 1),
    ];
    assert_eq!(
        counts.map(|(event, _)| (event, dump.events(event).len())),
        counts
    );

    let report = trace.report("lock-class,holder-method");
    report.row(&[
        "harness.chaos.Account",
        "harness.chaos.Account.addSynchronized",
    ]);
    assert!(report.complete && report.deadlocks.is_empty(), "{report:?}");
}
