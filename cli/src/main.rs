//! The `evtrace` command: runs a subcommand and turns its outcome into an exit status.
//!
//! Each command has a file in `commands`. They share the attach `client`, the reading of `inputs`
//! and the `output`, none of which knows of a command. The client and its commands exist only on
//! Linux; elsewhere traces can be read.
#![forbid(unsafe_code)]

#[cfg(target_os = "linux")]
mod client;
mod commands;
mod inputs;
mod interrupt;
mod output;
mod rereading;
mod values;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    match commands::Cli::parse().run() {
        Ok(status) => status,
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::say(&format!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}
