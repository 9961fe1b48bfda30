//! The lines of `evtrace dump`.

use std::fs::File;
use std::process::{Command, Stdio};

use evtrace_tests::{evtrace_command, run_to_end};
use serde_json::{Value, json};

use crate::sample::{self, HOSTILE, Sample};

/// Asserts that `line` has all that `expected` has.
#[track_caller]
fn assert_has(line: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(line.get(key), Some(value), "{key} in {line}");
    }
}

/// The names of the events that pass these filters, without those that only describe.
fn events_with(filters: &[&str]) -> Vec<String> {
    let output = Sample::new().trace.command("dump", filters).success();
    let lines = output
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let names = lines.map(|line| line["event"].as_str().unwrap().to_owned());
    let describes = |name: &str| {
        name.ends_with("_metadata") || ["recording", "thread_state_change"].contains(&name)
    };
    names.filter(|name| !describes(name)).collect()
}

#[test]
fn lines_carry_names_and_frames_and_what_the_reader_derives() {
    let dump = Sample::new().trace.dump();
    let first = |event| dump.events(event)[0];
    let (add, clear) = (
        json!(["shop.Cart.add(Cart.java:10)"]),
        json!(["shop.Cart.clear(Cart.java:20)"]),
    );
    assert_has(first("recording"), json!({"pid": 42}));
    assert_has(
        first("thread_start"),
        json!({"name": "waiter", "virtual": true, "thread_id": 1}),
    );
    assert_has(
        first("thread_state_change"),
        json!({"thread": "waiter", "state": "BLOCKED"}),
    );
    assert_has(
        first("monitor_contended_enter"),
        json!({"time_ns": 1_000_000, "class": "shop.Cart", "owner": "holder", "stack": add}),
    );
    assert_has(
        first("monitor_contended_entered"),
        json!({"duration_ns": 4_000_000, "reentry": false, "slept": true}),
    );
    assert_has(
        first("monitor_contended_exited"),
        json!({"thread": "holder", "lock": 1, "stack": clear}),
    );
    assert_has(
        first("thread_park_begin"),
        json!({"class": "shop.Queue", "timeout_ns": 50_000_000, "absolute": false}),
    );
    assert_has(first("thread_park_end"), json!({"reason": "unparked"}));
    assert_has(
        &first("thread_park_end")["unpark"],
        json!({"time_ns": 9_000_000, "thread": "holder", "stack": clear}),
    );
    assert_has(
        first("group"),
        json!({"lock": 2, "parks": 1, "start_ns": 8_000_000, "end_ns": 10_000_000}),
    );
    assert_has(first("stack_metadata"), json!({"stack_id": 1, "cut": true}));
    assert_has(
        &first("stack_metadata")["frames"][0],
        json!({"method": "add", "line": 10, "bci": 3}),
    );

    let lock = &first("monitor_dump")["locks"][0];
    assert_has(
        lock,
        json!({"owner": "holder", "owner_stack": clear, "waiting": []}),
    );
    assert_has(
        &lock["entering"][0],
        json!({"thread": "waiter", "stack": add}),
    );
    let counts = ["class_metadata", "method_metadata", "stack_metadata"]
        .map(|event| dump.events(event).len());
    assert_eq!(counts, [1, 2, 2]);
}

#[test]
fn a_hostile_name_comes_back_whole_and_controls_no_terminal() {
    let sample = Sample::new();
    assert_has(
        sample.trace.dump().events("thread_name_change")[0],
        json!({"name": HOSTILE}),
    );
    assert_has(
        sample.trace.dump().events("thread_unpark")[0],
        json!({"target": HOSTILE}),
    );
    let text = sample.trace.command("dump", &[]).stdout;
    assert!(!text.contains(|c: char| c == '\u{2028}' || (c.is_control() && c != '\n')));
}

#[test]
fn filters_select_lines() {
    let parking = [
        "thread_park_begin",
        "thread_unpark",
        "thread_park_end",
        "group",
    ];
    assert_eq!(
        events_with(&["--from", "warm", "--to", "8ms"]),
        ["marker", "thread_park_begin"]
    );
    assert_eq!(
        events_with(&["--lock-class", "Queue", "--from", "4ms"]),
        parking
    );
    assert_eq!(
        events_with(&["--thread", "holder", "--from", "5ms"]),
        ["marker", "thread_unpark"]
    );
    assert_eq!(
        events_with(&["--include", "Cart.clear"]),
        [
            "holder_sample",
            "monitor_dump",
            "monitor_contended_exited",
            "thread_unpark"
        ]
    );
    assert_eq!(
        events_with(&["--exclude", "Cart.add", "--from", "8ms"]),
        ["thread_unpark", "vm_end"]
    );
}

#[test]
fn a_marker_that_never_comes_is_an_error() {
    let output = Sample::new()
        .trace
        .command("dump", &["--from", "cold"])
        .code(2);
    assert!(
        output.stderr.contains("no marker named \"cold\""),
        "{output}"
    );
}

#[test]
fn a_gzipped_trace_on_stdin_gives_the_same_lines() {
    let sample = Sample::new();
    let plain = sample.trace.command("dump", &[]).success();
    run_to_end(Command::new("gzip").arg(&sample.trace)).success();
    let zipped = File::open(sample.trace.path().with_extension("bin.gz")).unwrap();
    let piped = run_to_end(evtrace_command().args(["dump", "-"]).stdin(zipped)).success();
    assert_eq!(piped.stdout, plain.stdout);
}

#[test]
fn a_cut_trace_is_dumped_with_a_warning() {
    let bytes = sample::bytes();
    let output = Sample::of(&bytes[..bytes.len() - 100])
        .trace
        .command("dump", &[])
        .success();
    assert!(
        output.stdout.contains("thread_park_end") && !output.stdout.contains("vm_end"),
        "{output}"
    );
    assert!(
        output.stderr.starts_with("warning:") && output.stderr.contains("offset"),
        "{output}"
    );
}

#[test]
fn a_closed_pipe_ends_the_dump_quietly() {
    let sample = Sample::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = evtrace_command()
        .arg("dump")
        .arg(&sample.trace)
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
}
