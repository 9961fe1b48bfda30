//! Which class a thread waits for, and which thread initializes it.

use std::collections::HashSet;

use evtrace_tests::{Dump, Scenario, evtrace, jdk, jdks, jdks_from, matrix};
use serde_json::Value;

use crate::{glimpse, once};

/// Each thread, the class that it waits for, and the thread that initializes that.
const WAITS: [[&str; 3]; 4] = [
    ["leaf", "Base", "base"],
    ["base", "Leaf", "leaf"],
    ["east", "West", "west"],
    ["west", "East", "east"],
];

fn shows(dump: &Dump, [waiter, class, owner]: [&str; 3]) -> bool {
    let class = format!("harness.scenarios.InitDeadlocks${class}");
    let lock = [("class", &*class), ("lock_kind", "class_init")];
    let mut samples = dump.having("holder_sample", &lock);
    samples.retain(|sample| sample["owner"].is_string());
    assert!(
        samples.iter().all(|sample| sample["owner"] == owner),
        "{samples:#?}"
    );
    let waits = dump.having("monitor_wait", &lock);
    waits.iter().any(|wait| wait["thread"] == waiter)
        && samples.iter().any(|sample| sample["stack"].is_array())
}

fn circles(json: &str) -> Vec<Vec<String>> {
    let answer: Value = serde_json::from_str(json).unwrap();
    let threads = |deadlock: &Value| {
        let mut names: Vec<String> = serde_json::from_value(deadlock["threads"].clone()).unwrap();
        names.sort();
        names
    };
    let mut circles: Vec<_> = answer["deadlocks"]
        .as_array()
        .unwrap()
        .iter()
        .map(threads)
        .collect();
    circles.sort();
    circles
}

const CIRCLES: [[&str; 2]; 2] = [["base", "leaf"], ["east", "west"]];

#[test]
fn circles_of_initializers_are_deadlocks_from_launch_and_once_they_have_formed() {
    let plain = jdks().iter().map(|jdk| Scenario::new(jdk, "InitDeadlocks"));
    let newest = jdks_from(17)
        .last()
        .map(|jdk| Scenario::new(jdk, "InitDeadlocks").flag("-XX:+UseZGC"));
    for scenario in plain.chain(newest) {
        let mut jvm = scenario.clone().traced().start();
        jvm.expect("arrived");
        once(&jvm.trace(), "the subclass waits", |dump| {
            shows(dump, WAITS[0])
        });
        jvm.send("");
        jvm.expect("stuck");
        once(&jvm.trace(), "all wait", |dump| {
            WAITS.into_iter().all(|wait| shows(dump, wait))
        });
        let pid = jvm.pid().to_string();
        evtrace(["stop", &pid]).success();
        let report = jvm.trace().command("report", &["--format", "json"]).stdout;
        assert_eq!(circles(&report), CIRCLES, "{scenario}");

        let snapshot = evtrace(["snapshot", &pid, "--format", "json"]).stdout;
        assert_eq!(circles(&snapshot), CIRCLES, "{scenario}");
        let attached = glimpse(&jvm).dump();
        assert!(
            WAITS.into_iter().all(|wait| shows(&attached, wait)),
            "{scenario}"
        );
        jvm.finish();
    }
}

#[test]
fn a_wait_for_a_class_is_its_initializers_and_fails_a_budget() {
    let virtuals = jdks_from(21).iter().map(|jdk| (jdk, true));
    for (jdk, is_virtual) in matrix(8)
        .into_iter()
        .map(|jdk| (jdk, false))
        .chain(virtuals)
    {
        let scenario = Scenario::new(jdk, "SlowClass").arg("virtual", is_virtual);
        let run = scenario.traced().run();
        let (trace, waited) = (run.trace(), run.fact::<u64>("waited"));
        let report = trace.report("waiter-method,lock-class,holder-thread");
        let class = "harness.scenarios.SlowClass";
        let row = report.row(&[
            &format!("{class}.need"),
            &format!("class initialization of {class}$Slow"),
            "main",
        ]);
        assert!(
            row.blocked_ns.abs_diff(waited) < waited / 4,
            "{report:#?}\n{run}"
        );
        trace.command("check", &["--max-blocked", "50ms"]).code(1);
    }
}

/// Among this many threads, other words look like a class too. Before JDK 17 a collection can spoil the search.
#[test]
fn threads_that_need_a_class_at_the_same_moment_all_wait_for_it_by_name() {
    for jdk in jdks_from(17) {
        let mut jvm = Scenario::new(jdk, "ClassRush").traced().start();
        jvm.expect("rushed");
        once(&jvm.trace(), "all rushers wait", |dump| {
            let class = ("class", "harness.scenarios.ClassRush$Wanted");
            let waits = dump.having("monitor_wait", &[("thread", "rusher"), class]);
            let threads = waits.iter().map(|wait| wait["thread_id"].as_u64());
            threads.collect::<HashSet<_>>().len() == 200
        });
        jvm.finish();
    }
}

#[test]
fn a_recording_that_cannot_see_such_waits_passes_only_a_budget_for_other_kinds() {
    for options in ["holders=safe", "events=-idle"] {
        let run = Scenario::new(jdk(), "SlowClass").traced_with(options).run();
        let trace = run.trace();
        let refusal = trace.command("check", &["--max-blocked", "50ms"]).code(1);
        assert!(refusal.stdout.contains("--except-kind"), "{refusal}");
        let unseen = "class-init,resource,result,backpressure,carrier";
        let others = ["--max-blocked", "50ms", "--except-kind", unseen];
        trace.command("check", &others).success();
    }
}
