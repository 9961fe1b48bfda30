//! The `evtrace` command: picks a subcommand and turns its outcome into an exit status.
#![forbid(unsafe_code)]

mod inspect;
mod live;
mod share;
mod summary;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  evtrace run -- java -jar app.jar      Trace a program and print the report
  evtrace attach 4242 --duration 30s    Trace a JVM that is already running
  evtrace html trace.bin -o locks.html  Explore a trace in the browser";

/// Shows which code held the lock while other Java threads waited.
#[derive(Parser)]
#[command(name = "evtrace", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Live(live::Command),
    #[command(flatten)]
    Summary(summary::Command),
    #[command(flatten)]
    Share(share::Command),
    #[command(flatten)]
    Inspect(inspect::Command),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Live(command) => command.run(),
        Command::Summary(command) => command.run(),
        Command::Share(command) => command.run(),
        Command::Inspect(command) => command.run(),
    };
    match outcome {
        Ok(status) => status,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            // Nothing is left to try if stderr is closed too.
            let _ = writeln!(io::stderr(), "error: {error:#}");
            ExitCode::from(2)
        }
    }
}

/// Whether the reader of our output went away, as `head` does.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
