//! `evtrace agent-path` and `evtrace completions`: the files that the binary carries.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;
use clap::CommandFactory;

use super::library;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  java -agentpath:$(evtrace agent-path)=out=trace.bin -jar app.jar
  evtrace agent-path --dir /opt/evtrace")]
pub struct AgentPath {
    /// The folder for the library [default: one in your cache]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

impl AgentPath {
    pub fn run(self) -> Result<()> {
        let path = match self.dir {
            Some(folder) => library::write_into(&folder)?,
            None => library::path()?,
        };
        Ok(io::stdout().write_all(&[path.as_os_str().as_bytes(), b"\n"].concat())?)
    }
}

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
    pub fn run(self) -> Result<()> {
        // The generator panics when a write fails, so it gets a buffer and not the pipe.
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut crate::Cli::command(),
            "evtrace",
            &mut script,
        );
        Ok(io::stdout().write_all(&script)?)
    }
}
