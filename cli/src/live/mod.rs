//! Commands that start or talk to a JVM.

mod agent;
mod attach;
mod control;
mod install;
mod interrupt;
mod jvm;
mod library;
mod own_folder;
mod ps;
mod remote_trace;
mod run;
mod settings;
mod snapshot;
mod stacks;
mod top;
mod trace_name;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use evtrace_report::terminal::Style;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Trace every JVM that a command starts, and print the report
    Run(run::Run),
    /// List the JVMs that can be attached to
    Ps(ps::Ps),
    /// Trace a running JVM, and print the report
    Attach(attach::Attach),
    /// End a JVM's recording
    Stop(control::Stop),
    /// Describe a JVM's recording, and what it costs
    Status(control::Status),
    /// Put a marker into a JVM's recording
    Mark(control::Mark),
    /// Show who holds and who waits for each lock now, with deadlocks
    Snapshot(snapshot::Snapshot),
    /// Watch a JVM's worst locks and their holders live
    Top(top::Top),
    /// Write out the agent's library and print its path, for -agentpath
    #[command(display_order = 100)]
    AgentPath(install::AgentPath),
    /// Print a shell's completion script
    #[command(display_order = 101)]
    Completions(install::Completions),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Run(command) => return command.run(),
            Self::Ps(command) => command.run(),
            Self::Attach(command) => command.run(),
            Self::Stop(command) => command.run(),
            Self::Status(command) => command.run(),
            Self::Mark(command) => command.run(),
            Self::Snapshot(command) => command.run(),
            Self::Top(command) => command.run(),
            Self::AgentPath(command) => command.run(),
            Self::Completions(command) => command.run(),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

fn print_json(value: &impl serde::Serialize) -> Result<()> {
    Ok(writeln!(
        io::stdout(),
        "{}",
        serde_json::to_string_pretty(value)?
    )?)
}

fn print_report(traces: &[PathBuf]) -> Result<()> {
    let style = Style::of(&io::stdout());
    crate::summary::print_default_report(traces, &mut io::stdout().lock(), style)
}

/// Writes a line to stderr. A closed one must not keep us from stopping a recording.
fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
