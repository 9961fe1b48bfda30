//! Hangs that are no cycles of lock owners, in every command that tells of them.

use evtrace_tests::evtrace;
use serde_json::Value;

use crate::{Planted, each, findings, planted};

/// Each with words that its text must have.
#[rustfmt::skip]
const HANGS: [(Planted, &[&str]); 8] = [
    (planted("harness.stalls.NestedTasks", "", "deadlock", "plantedSplit"), &["Every worker", "thread-1"]),
    (planted("harness.stalls.ReadThenWrite", "", "deadlock", "plantedRefresh"), &["upgrader", "waits for itself"]),
    (planted("harness.stalls.LockAndFuture", "", "deadlock", "plantedFlush"), &["caller", "thread-1"]),
    (planted("harness.stalls.ForgottenLock", "fate=busy", "stuck", ""), &["client-2", "thread-1 has moved on"]),
    (planted("harness.stalls.ForgottenLock", "fate=idle", "stuck", ""), &["client-2", "thread-1 is idle"]),
    (planted("harness.stalls.ForgottenLock", "fate=ended", "stuck", ""), &["client-2", "departed has ended"]),
    (planted("harness.stalls.ForgottenPermits", "", "stuck", ""), &["client-2", "nothing has been given back"]),
    (planted("harness.stalls.LongRead", "read=60000", "stuck", "plantedReport"), &["reporter-0 has held"]),
];

#[track_caller]
fn assert_words(text: &str, words: &[&str]) {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        words.iter().all(|word| text.contains(word)),
        "{words:?} in {text}"
    );
}

#[test]
fn a_hang_is_explained_and_fails_a_check() {
    each(&HANGS, 8, 0, |(hang, words), jdk| {
        let run = hang.scenario(jdk).arg("millis", 1500).traced().run();
        assert_words(&hang.assert_first(&findings(&run.trace()), &run), words);
        assert_words(&run.trace().command("check", &[]).code(1).stdout, words);
        let text = run.trace().text();
        assert!(!text.contains("innocent"), "{text}");
    });
}

#[test]
fn a_hang_that_formed_before_the_agent_came_is_in_a_snapshot_and_in_top() {
    each(&HANGS, 8, 3, |(hang, words), jdk| {
        let scenario = hang.scenario(jdk).arg("early", true).gated();
        let mut jvm = scenario.start();
        jvm.expect("ready");
        let pid = jvm.pid().to_string();
        let snapshot = evtrace(["snapshot", &pid, "--format", "json"]).success();
        let snapshot: Value = serde_json::from_str(&snapshot.stdout).unwrap();
        assert_words(&hang.assert_first(&snapshot["findings"], &scenario), words);
        if hang.args == "fate=idle" || hang.kind == "deadlock" {
            assert_words(&evtrace(["top", &pid, "-n", "1"]).success().stdout, words);
        }
    });
}
