//! Hangs among virtual threads: behind very many idle ones, and with owners that are unmounted.

use std::fs;

use evtrace_tests::{Jdk, Scenario, Trace, jdks_from, matrix, until};
use serde_json::Value;

use crate::service::Service;

const CROWD: usize = 100_000;

/// On JDK 21 each thread that waits at a monitor keeps a carrier.
fn with_carriers(jdk: &Jdk, scenario: &str) -> Scenario {
    Scenario::new(jdk, scenario).flag("-Djdk.virtualThreadScheduler.parallelism=4")
}

fn crowd(jdk: &Jdk) -> Scenario {
    // The smaller scenarios run the same code under -Xcheck:jni, which is slow at this size.
    with_carriers(jdk, "Crowd")
        .unchecked_jni()
        .args("virtual=true locks=mixed millis=0")
        .arg("idle", CROWD)
}

#[track_caller]
fn assert_deadlock(json: &Value, context: impl std::fmt::Display) {
    let threads = json["deadlocks"][0]["threads"].as_array();
    let mut names: Vec<_> = threads.into_iter().flatten().map(Value::as_str).collect();
    names.sort();
    assert_eq!(names, ["north", "south"].map(Some), "{context}: {json:#}");
}

fn locks_of(snapshot: &Value) -> impl Iterator<Item = &Value> {
    snapshot["locks"].as_array().unwrap().iter()
}

fn report_of(trace: &Trace) -> Value {
    serde_json::from_str(&trace.command("report", &["--format", "json"]).stdout).unwrap()
}

/// The file has the deadlock, and each idle thread's wait under its name, and lacks nothing.
#[track_caller]
fn assert_whole(trace: &Trace, jdk: &Jdk) {
    let report = report_of(trace);
    assert_deadlock(&report, jdk);
    assert_eq!(report["lost_events"], 0, "{jdk}");
    let dump = trace.command("dump", &[]).stdout;
    let parks = || {
        dump.lines()
            .filter(|line| line.contains("thread_park_begin"))
    };
    let named = |name: &str| {
        let field = format!(r#""thread":"{name}"#);
        parks().filter(|line| line.contains(&field)).count()
    };
    assert_eq!([named("idle-"), named("\"")], [CROWD / 2; 2], "{jdk}");
}

#[test]
fn a_deadlock_behind_a_crowd_is_in_a_snapshot_and_in_a_later_file() {
    for jdk in matrix(21) {
        // With this memory the caches are reset, but nothing is lost however late the writer is.
        let scenario = crowd(jdk).agent("out=rolled.bin,roll=1m,memory=64m");
        let mut service = Service::ready(scenario.start());
        assert_deadlock(&service.json("snapshot"), jdk);
        let folder = service.jvm.folder().to_owned();
        let files = || {
            let files = fs::read_dir(&folder).unwrap();
            let mut files: Vec<_> = files.map(|file| file.unwrap().path()).collect();
            files.retain(|file| file.extension().is_some_and(|it| it == "bin"));
            files.sort();
            files
        };
        let earlier = files().len();
        until("a file begins", || {
            service.jvm.send("park");
            service.jvm.expect("ready");
            files().len() > earlier
        });
        service.evtrace("stop").success();
        assert_whole(&Trace::at(files().pop().unwrap()), jdk);
    }
}

#[test]
fn a_deadlock_behind_a_crowd_is_found_by_an_attach() {
    for jdk in matrix(21) {
        let service = Service::ready(crowd(jdk).start());
        service.evtrace("attach --duration 1ms -o a.bin").success();
        assert_whole(&service.trace("a.bin"), jdk);
        service.jvm.finish();
    }
}

#[test]
fn a_deadlock_on_monitors_names_its_virtual_owners() {
    for jdk in matrix(21) {
        let scenario = with_carriers(jdk, "Deadlock").args("virtual=true locks=monitors millis=0");
        let run = scenario.clone().traced().run();
        assert_deadlock(&report_of(&run.trace()), &run);
        // With the last two the JVM's monitors and objects are found by other means.
        let mut variants = vec!["-XX:+UseG1GC", "-XX:+UseZGC"];
        variants.extend((jdk.version >= 25).then_some("-XX:+UseCompactObjectHeaders"));
        for flag in variants {
            let early = scenario.clone().arg("early", true).flag(flag);
            let service = Service::ready(early.gated().start());
            assert_deadlock(&service.json("snapshot"), format!("{jdk} {flag}"));
            service.jvm.finish();
        }
    }
}

#[test]
fn waits_from_before_an_attach_have_their_holders_and_their_ends() {
    for jdk in matrix(21) {
        let mut service = Service::ready(with_carriers(jdk, "SleepingHolder").start());
        service.evtrace("attach --detach -o a.bin").success();
        let snapshot = service.json("snapshot");
        let monitor = locks_of(&snapshot).find(|lock| lock["waiters"][0]["thread"] == "waiter");
        let monitor = monitor.unwrap_or_else(|| panic!("{jdk}: {snapshot:#}"));
        assert_eq!(monitor["holder"]["thread"], "holder", "{jdk}: {monitor:#}");
        for text in ["harness.Guard", "SleepingHolder.sleepWithin"] {
            assert!(monitor.to_string().contains(text), "{jdk}: {monitor:#}");
        }
        let of_platform =
            locks_of(&snapshot).find(|lock| lock["waiters"][0]["thread"] == "platform");
        assert_eq!(
            of_platform.unwrap()["holder"]["thread"],
            "other",
            "{jdk}: {snapshot:#}"
        );
        service.jvm.send("go");
        service.jvm.expect("ready");
        service.evtrace("stop").success();
        let dump = service.trace("a.bin").dump();
        for (event, thread) in [
            ("monitor_contended_entered", "waiter"),
            ("thread_park_end", "impatient"),
        ] {
            let ends = dump.having(event, &[("thread", thread)]);
            assert!(!ends.is_empty(), "{jdk}: no {event}");
        }
        service.jvm.finish();
    }
}

#[test]
fn an_attach_that_cannot_list_virtual_threads_passes_no_check() {
    for jdk in jdks_from(21).iter().take(1) {
        let scenario = with_carriers(jdk, "SleepingHolder").flag("-Djdk.trackAllThreads=false");
        let service = Service::ready(scenario.start());
        service.evtrace("attach --duration 1ms -o a.bin").success();
        let trace = service.trace("a.bin");
        trace.command("check", &["--max-wait", "1h"]).code(1);
        assert!(trace.text().contains("jdk.trackAllThreads"));
    }
}
