//! The JVM's own events, against its own logs and against what the scenario did.

mod classes;
mod markers;
mod pauses;
mod spans;

use evtrace_tests::{Dump, Jvm, evtrace};
use serde_json::Value;

/// The events called `event` that have this `value` under `key`.
fn having<'a>(dump: &'a Dump, event: &str, key: &str, value: &str) -> Vec<&'a Value> {
    dump.events(event)
        .into_iter()
        .filter(|line| line[key] == value)
        .collect()
}

fn number(line: &Value, key: &str) -> u64 {
    line[key]
        .as_u64()
        .unwrap_or_else(|| panic!("no {key} in {line}"))
}

/// Records the run of a gated scenario, but not its warm-up, and leaves the JVM at its last gate.
fn record_run(jvm: &mut Jvm, flags: &[&str]) {
    jvm.expect("ready");
    let (pid, out) = (jvm.pid().to_string(), jvm.trace());
    let attach = [
        "attach",
        &pid,
        "--detach",
        "-o",
        out.path().to_str().unwrap(),
    ];
    evtrace([&attach, flags].concat()).success();
    jvm.send("go");
    jvm.expect("done");
    evtrace(["stop", &pid]).success();
}
