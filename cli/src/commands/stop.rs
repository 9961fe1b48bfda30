//! `evtrace stop`: ends a JVM's recording, and fetches its trace.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use evtrace_control::messages::Command;
use evtrace_report::terminal::escape;

use crate::client::agent::Target;
use crate::client::remote_trace::{RemoteTrace, Stage, Staged};
use crate::client::trace_name::{TraceName, describe};
use crate::output::recording::{describe_end, note_file_changes, warn_of_notices};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evtrace stop 4242
  evtrace stop 4242 -o trace.bin    Also bring the trace here, out of a container")]
pub struct Stop {
    #[command(flatten)]
    target: Target,
    /// Copy the trace to this file or folder
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Stop {
    pub fn run(self) -> Result<()> {
        let agent = self.target.open()?;
        let jvm = &agent.jvm;
        let wanted = self
            .output
            .map(|output| TraceName::chosen(Some(&output)))
            .transpose()?;
        let wanted = wanted.map(|name| name.for_pid(jvm.pid()));
        let status = match agent.status()? {
            Some(status) if status.ended.is_none() => agent.ask(Command::Stop)?,
            over => over,
        };
        let status = status.ok_or_else(|| agent.not_recording())?;
        warn_of_notices(&status);
        note_file_changes(&status, None);
        let ending = describe_end(&status);
        let trace = match RemoteTrace::of(jvm, &status) {
            Ok(trace) => trace,
            Err(error) if wanted.is_some() => return Err(error),
            Err(_) => {
                return Ok(writeln!(
                    io::stdout(),
                    "{ending}. Its trace has been moved or deleted."
                )?);
            }
        };
        let files = match (Stage::find(jvm, &trace)?, wanted) {
            (Staged::Waiting(mut stage), wanted) => {
                stage.destination = wanted.unwrap_or(stage.destination.clone());
                stage.fetch(&trace)?
            }
            (_, Some(wanted)) => trace.copy_to(&wanted)?,
            (Staged::Attended(destination), None) => vec![destination.0],
            (Staged::No, None) => trace.files_for_us(jvm),
        };
        Ok(writeln!(
            io::stdout(),
            "{ending}. The trace is {}.",
            escape(&describe(&files))
        )?)
    }
}
