//! The `html`, `export`, `diff` and `check` commands.

mod check;
mod diff;
mod export;
mod html;
mod output;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a report as one interactive page that works offline
    Html(html::Args),
    /// Convert a trace for flame graph tools, pprof or Perfetto
    Export(export::Args),
    /// Show what grew and what shrank between two runs
    Diff(diff::Args),
    /// Fail on a deadlock, a damaged trace, or more waiting than a budget allows
    Check(check::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Html(args) => args.run().map(|()| ExitCode::SUCCESS),
            Self::Export(args) => args.run().map(|()| ExitCode::SUCCESS),
            Self::Diff(args) => args.run().map(|()| ExitCode::SUCCESS),
            Self::Check(args) => args.run(),
        }
    }
}
