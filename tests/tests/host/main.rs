//! Is the application unharmed? JVMs in awkward states, with other agents, and with faults of ours.

mod endings;
mod faults;
mod neighbours;
mod undisturbed;

use evtrace_tests::Trace;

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
