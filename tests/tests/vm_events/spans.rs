//! Spans from Java, and what `explain`, the aspects and the budgets make of them.

use std::ffi::OsStr;

use evtrace_tests::{Finished, Scenario, Trace, evtrace, jdk, matrix};
use serde_json::Value;

use crate::{number, record_run};

const CLASS: &str = "harness.scenarios.Requests";
const PARTS: [&str; 3] = ["parse", "queued", "refresh"];

fn explained(trace: &Trace, args: &[&str]) -> Vec<Value> {
    let args = [args, &["--format", "json"]].concat();
    let output = trace.command("explain", &args).success();
    let document: Value = serde_json::from_str(&output.stdout).unwrap();
    let spans = document["spans"].as_array().unwrap().clone();
    for span in &spans {
        assert_eq!(sum(span, |_| true), number(span, "duration_ns"));
    }
    spans
}

fn sum(span: &Value, counts: impl Fn(&Value) -> bool) -> u64 {
    let parts = span["parts"].as_array().unwrap().iter();
    (parts
        .filter(|part| counts(part))
        .map(|part| number(part, "ns")))
    .sum()
}

/// Each part is within 5% of the span of what the program's own clock allows.
#[track_caller]
fn assert_truth(run: &Finished, span: &Value, id: &str, parts: &[&str]) {
    for &name in parts {
        let is = |part: &Value, kind: &str| {
            part["kind"] == kind && part["cause"] == format!("{CLASS}.{name}")
        };
        let ns = sum(span, |part| match name {
            "parse" => is(part, "sleep"),
            "refresh" => is(part, "monitor") && part["path"].as_array().unwrap().len() == 3,
            _ => part["kind"] == name,
        });
        let slack = number(span, "duration_ns") / 20;
        let fact = |end: &str| run.fact::<u64>(&format!("{id}_{name}_{end}"));
        let truth = fact("least").saturating_sub(slack)..=fact("most") + slack;
        assert!(
            truth.contains(&ns),
            "{name} of {id}: {ns} for {truth:?} in {span:#}\n{run}"
        );
    }
}

fn assert_checkouts(run: &Finished, parts: &[&str]) {
    for id in ["wrapped", "plain", "async"] {
        let [span] = &explained(&run.trace(), &["--id", id])[..] else {
            panic!("not one span {id}\n{run}");
        };
        assert_eq!(
            (&span["name"], &span["id"]),
            (&"checkout".into(), &id.into())
        );
        assert_truth(run, span, id, parts);
    }
}

#[test]
fn a_request_is_followed_through_a_pool_and_two_holders() {
    for jdk in matrix(8) {
        let scenario = Scenario::new(jdk, "Requests").arg("virtual", jdk.version >= 21);
        let run = scenario.traced().run();
        assert_eq!(run.stderr, "", "{jdk}");
        assert_checkouts(&run, &PARTS);
    }
}

#[test]
fn a_virtual_thread_sleeps_reads_and_runs_as_its_own_clock_says() {
    for jdk in matrix(21) {
        let mut attached = Scenario::new(jdk, "VirtualRequest").gated().start();
        record_run(&mut attached, &[]);
        let launched = Scenario::new(jdk, "VirtualRequest").traced().run();
        for run in [launched, attached.finish()] {
            let span = &explained(&run.trace(), &["--id", "measured"])[0];
            for (step, kind) in [
                ("ponder", "sleep"),
                ("fetch", "io"),
                ("doze", "sleep"),
                ("compute", "running"),
            ] {
                let cause = format!("harness.scenarios.VirtualRequest.{step}");
                let ns = sum(span, |part| {
                    part["kind"] == kind && (kind == "running" || part["cause"] == cause)
                });
                let error = ns.abs_diff(run.fact(&format!("measured_{step}")));
                let slack = number(span, "duration_ns") / 20;
                assert!(error <= slack, "{step} in {span:#}\n{run}");
            }
        }
    }
}

#[test]
fn spans_after_an_attach_are_found_grouped_and_budgeted() {
    let mut jvm = Scenario::new(jdk(), "Requests").gated().start();
    record_run(&mut jvm, &[]);
    let run = jvm.finish();
    let trace = run.trace();
    assert_checkouts(&run, &PARTS);

    let joining = &explained(&trace, &["--id", &"é\u{1f512}x".repeat(20)])[0];
    assert_truth(&run, joining, "joining", &["parse"]);
    let spanless = &explained(&trace, &["--thread", "request-plain", "--at", "plain"])[0];
    assert_truth(&run, spanless, "plain", &PARTS);

    let all = explained(&trace, &["--slowest", "100"]);
    assert_eq!(all.len(), 8);
    assert!(all.is_sorted_by_key(|span| std::cmp::Reverse(number(span, "duration_ns"))));
    assert_eq!(explained(&trace, &["--slowest", "2"]), all[..2]);
    assert_eq!(
        explained(&trace, &["--slowest", "9", "--span", "report"]).len(),
        3
    );
    let text = trace
        .command("explain", &["--id", "wrapped"])
        .success()
        .stdout;
    assert!(
        text.contains("held by refresher in Requests.refresh"),
        "{text}"
    );
    let error = trace.command("explain", &["--id", "wraped"]).code(2).stderr;
    assert!(error.contains("no span with the id \"wraped\""), "{error}");

    // The worker waits once for no span, since `plain` is not carried to it.
    let pairs = trace.report_with("span,holder-span", &["--kind", "monitor"]);
    let least = 285_000_000;
    assert!(pairs.blocked_under(&["checkout", "report"]) > 2 * least);
    assert!(pairs.blocked_under(&["[no span]", "report"]) > least);
    let only = trace.report_with("span,kind", &["--span", "report"]);
    assert!(only.blocked_under(&["report", "reentrant-lock"]) > 3 * least);
    assert_eq!(only.blocked_under(&["checkout"]), 0);
    trace.command("report", &["--span", "chekout"]).code(2);

    let budget = |budget| trace.command("check", &["--max-blocked", budget]);
    let failure = budget("checkout=100ms").code(1).stdout;
    assert!(failure.contains("most in checkout"), "{failure}");
    budget("span:check*=100ms").code(1);
    budget("span:joining=100s").success();
    budget("span:chekout=1s").code(2);
    let path = trace.path().as_os_str();
    let diff = evtrace([OsStr::new("diff"), path, path, OsStr::new("--format=json")]).success();
    let diff: Value = serde_json::from_str(&diff.stdout).unwrap();
    let spans = diff["spans"].as_array().unwrap();
    assert!(
        spans
            .iter()
            .any(|row| row["key"][0] == "checkout" && row["trend"] == "steady")
    );
}
