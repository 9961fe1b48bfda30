//! `evtrace agent-path`: writes out the library that the binary carries.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;

use crate::client::library;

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
