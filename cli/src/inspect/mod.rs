//! The `dump` and `verify` commands.

mod dump;
mod verify;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print every event in time order, as JSON lines
    Dump(dump::Arguments),
    /// Check a trace's checksums, references and ordering
    Verify(verify::Arguments),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Dump(arguments) => dump::run(&arguments),
            Self::Verify(arguments) => verify::run(&arguments),
        }
    }
}
