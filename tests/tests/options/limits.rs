//! `delay`, `duration`, `maxsize` and `roll`.

use std::fs;
use std::path::Path;

use evtrace_tests::{Trace, until};

use crate::{see_progress, steady};

fn is_complete(trace: &Trace) -> bool {
    trace.command("verify", &[]).status.success()
}

fn traces_in(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| name.ends_with(".bin")).collect();
    names.sort();
    names
}

#[test]
fn the_agent_starts_late_and_stops_early_by_itself() {
    let launch = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    let launch_ns = (launch.tv_sec * 1_000_000_000 + launch.tv_nsec) as u64;
    let mut jvm = steady("out=trace.bin,delay=1s,duration=0.5s");
    jvm.fact::<u64>("started");
    let trace = jvm.trace();
    until("the recording's end", || is_complete(&trace));
    let bytes = fs::read(trace.path()).unwrap();
    jvm.finish();
    assert!(
        fs::read(trace.path()).unwrap() == bytes,
        "nothing is written after the end"
    );

    let report = trace.report("kind");
    assert!(
        report.complete && report.duration_ns >= 500_000_000,
        "{report:?}"
    );
    let dump = trace.dump();
    assert!(
        dump.events("thread_park_begin")[0]["time_ns"]
            .as_u64()
            .unwrap()
            >= launch_ns + 1_000_000_000
    );
    assert!(dump.events("vm_end").is_empty());
}

#[test]
fn a_jvm_that_exits_during_the_delay_leaves_a_trace_without_its_events() {
    let run = steady("out=trace.bin,delay=1h").finish();
    assert!(is_complete(&run.trace()), "{run}");
    assert!(run.trace().dump().events("thread_unpark").is_empty());
}

#[test]
fn at_maxsize_the_agent_stops_and_says_so() {
    let jvm = steady("out=trace.bin,maxsize=64k");
    until("the message", || jvm.stderr().contains("maxsize"));
    let run = jvm.finish();
    assert!(
        matches!(run.agent_messages()[..], [message] if message.contains("trace.bin")),
        "{run}"
    );
    let size = run.trace().path().metadata().unwrap().len();
    assert!((32 << 10..=64 << 10).contains(&size), "{size}");
    assert!(!run.trace().report("kind").complete);
}

#[test]
fn rolled_files_together_hold_every_event() {
    let mut jvm = steady("out=t.bin,roll=32k");
    see_progress(&mut jvm, 30_000);
    let run = jvm.finish();
    assert!(traces_in(&run.path("")).len() >= 3, "{run}");
    let all = Trace::at(run.path(""));
    let report = all.report("kind");
    assert!(report.complete && report.lost_events == 0, "{report:?}");
    let dump = all.dump();
    let unparks = dump
        .events("thread_unpark")
        .into_iter()
        .filter(|line| line["target"] == "main");
    assert_eq!(unparks.count(), run.fact::<usize>("total"));
}

#[test]
fn rolling_keeps_within_maxsize_and_each_file_opens_alone() {
    let jvm = steady("out=t.bin,roll=32k,maxsize=100k");
    until("the sixth file", || {
        traces_in(jvm.folder())
            .last()
            .is_some_and(|name| name.as_str() >= "t.000005.bin")
    });
    let run = jvm.finish();
    let files: Vec<_> = traces_in(&run.path(""))
        .iter()
        .map(|name| run.path(name))
        .collect();
    let sizes: Vec<_> = files
        .iter()
        .map(|file| file.metadata().unwrap().len())
        .collect();
    assert!(
        sizes.iter().all(|&size| size <= 32 << 10) && sizes.iter().sum::<u64>() <= 100 << 10,
        "{sizes:?}"
    );
    assert!(
        files.len() >= 3 && !run.path("t.000000.bin").exists(),
        "{files:?}"
    );
    assert!(
        matches!(run.agent_messages()[..], [message] if message.contains("Deleted")),
        "{run}"
    );
    let verdict = Trace::at(run.path("")).command("check", &[]).code(1).stdout;
    let remains = verdict.split('`').nth(1).unwrap().split(' ');
    Trace::at(run.path(""))
        .command("check", &remains.collect::<Vec<_>>())
        .success();
    for file in &files[..files.len() - 1] {
        let trace = Trace::at(file);
        // This class is in no stack, so each file has to list it.
        trace
            .command("report", &["--include", "harness.Args.number"])
            .success();
        assert!(is_complete(&trace), "{file:?}");
        let dump = trace.dump();
        let park = dump.events("thread_park_begin")[0];
        assert!(
            park["thread"] == "main" && park["stack"].to_string().contains("SteadyParks.run"),
            "{park}"
        );
    }
}
