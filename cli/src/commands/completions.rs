//! `evtrace completions`.

use std::io::{self, Write};

use anyhow::Result;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(evtrace completions bash)
  evtrace completions fish > ~/.config/fish/completions/evtrace.fish")]
pub struct Completions {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, mut cli: clap::Command) -> Result<()> {
        // The generator panics when a write fails, so it gets a buffer and not the pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, "evtrace", &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}
