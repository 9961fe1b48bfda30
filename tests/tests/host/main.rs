//! Is the application unharmed? JVMs in awkward states, with other agents, and with faults of ours.

mod archives;
mod endings;
mod faults;
mod leftovers;
mod neighbours;
mod undisturbed;

use evtrace_tests::{Jvm, Trace, evtrace};

/// The waits of the scenario `ScriptedWaits` in a trace.
#[track_caller]
fn scripted_waits(trace: &Trace) -> u64 {
    let report = trace.report("waiter-method");
    let scripted = report
        .rows
        .iter()
        .filter(|row| row.key[0].ends_with("Sites.second"));
    scripted.map(|row| row.waits).sum()
}

/// Starts a recording to a file in the JVM's folder.
#[track_caller]
fn attach(jvm: &Jvm, file: &str, flags: &[&str]) {
    let (pid, out) = (jvm.pid().to_string(), jvm.folder().join(file));
    evtrace(
        [
            &["attach", &pid, "--detach", "-o", out.to_str().unwrap()],
            flags,
        ]
        .concat(),
    )
    .success();
}

#[track_caller]
fn stop(jvm: &Jvm) {
    evtrace(["stop", &jvm.pid().to_string()]).success();
}

/// Has the scenario `OnRequest` run one round of `ScriptedWaits`.
#[track_caller]
fn contend(jvm: &mut Jvm, arguments: &str) {
    jvm.send(arguments);
    jvm.fact::<u32>("waits");
}
