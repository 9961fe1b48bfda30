//! The agent's evidence of stalls other than locks, as `evtrace dump` shows it.

mod class_init;
mod hangs;
mod machine;
mod threads;

use evtrace_tests::{Dump, Jvm, Trace, evtrace, methods, until};
use serde_json::Value;

/// Waits until a trace that is still being written has what `is_there` looks for.
#[track_caller]
fn once(trace: &Trace, what: &str, is_there: impl Fn(&Dump) -> bool) -> Dump {
    let mut dump = Dump(Vec::new());
    until(what, || {
        let text = trace.command("dump", &[]).stdout;
        dump = Dump(
            text.lines()
                .map(|line| serde_json::from_str(line).unwrap())
                .collect(),
        );
        is_there(&dump)
    });
    dump
}

/// Whether the line's stack has a method whose name ends like this.
fn passes(line: &Value, method: &str) -> bool {
    methods(&line["stack"])
        .iter()
        .any(|name| name.ends_with(method))
}

/// The shortest recording that an attach can make, which has only what was found at its start and end.
#[track_caller]
fn glimpse(jvm: &Jvm) -> Trace {
    let (pid, path) = (jvm.pid().to_string(), jvm.folder().join("attached.bin"));
    evtrace([
        "attach",
        &pid,
        "--duration",
        "1ms",
        "-o",
        path.to_str().unwrap(),
    ])
    .success();
    Trace::at(path)
}
