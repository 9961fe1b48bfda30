//! Prints the true blame in a scenario's log, and how close a trace of the same run comes to it.
//!
//! `cargo run --release --example truth -- truth.log [trace.bin]`

use std::path::PathBuf;
use std::process::ExitCode;

use evtrace_tests::{Accuracy, Trace, Truth};

fn main() -> ExitCode {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let Some(log) = paths.next() else {
        eprintln!("usage: truth LOG [TRACE]");
        return ExitCode::from(2);
    };
    let truth = Truth::read(&log);
    println!(
        "{:>14} blocked, in {} acquisitions",
        truth.blocked_ns,
        truth.holds.len()
    );
    println!("{:>14} [hand-off]", truth.handoff_ns);
    for (site, caused) in &truth.by_site {
        println!("{caused:>14} {site}");
    }
    if let Some(trace) = paths.next() {
        let report = Trace::at(trace).report("waiter-method,holder-method");
        println!("{}", Accuracy::compare(&truth, &report));
    }
    ExitCode::SUCCESS
}
