//! The `html`, `export`, `diff` and `check` commands.

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {}
    }
}
