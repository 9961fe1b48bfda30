//! When the machine is the cause.

use std::time::{Duration, Instant};

use evtrace_tests::{Scenario, jdk};
use rustix::process::Signal;
use rustix::thread::sched_getaffinity;
use serde_json::Value;

use crate::once;

fn length(event: &Value) -> Duration {
    Duration::from_nanos(event["until_ns"].as_u64().unwrap() - event["time_ns"].as_u64().unwrap())
}

#[test]
fn a_stop_of_the_process_is_recorded_with_its_length() {
    const STOP: Duration = Duration::from_millis(600);
    let mut jvm = Scenario::new(jdk(), "OnRequest").traced().start();
    jvm.expect("ready");
    let start = Instant::now();
    jvm.signal(Signal::STOP);
    std::thread::sleep(STOP);
    jvm.signal(Signal::CONT);
    let longest = start.elapsed();
    let dump = jvm.finish().trace().dump();
    let stopped = length(dump.one("process_stopped", &[]));
    // It counts from when the writer was due, which is up to 100 ms after it began.
    assert!(
        STOP / 2 < stopped && stopped < longest + STOP / 2,
        "{stopped:?} of {longest:?}"
    );
}

#[test]
fn threads_that_share_a_processor_are_ready_for_longer_than_they_run() {
    let allowed = sched_getaffinity(None).unwrap();
    let processor = (0..)
        .find(|&index| allowed.is_set(index))
        .unwrap()
        .to_string();
    let scenario = Scenario::new(jdk(), "Handoffs")
        .arg("computers", 4)
        .traced();
    let mut jvm = scenario.start_under(&["taskset", "-c", &processor]);
    jvm.expect("busy");
    // Of four threads, three are in line at any time.
    let is_starved = |event: &&Value| {
        let [used, ready] = ["used_ns", "ready_ns"]
            .map(|field| Duration::from_nanos(event[field].as_u64().unwrap()));
        ready > 2 * length(event) && ready > 2 * used
    };
    once(&jvm.trace(), "starvation is recorded", |dump| {
        dump.events("processor_use").iter().any(is_starved)
    });
    let dump = jvm.finish().trace().dump();
    assert_eq!(dump.events("process_stopped"), [] as [&Value; 0]);
}
