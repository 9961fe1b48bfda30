//! `evtrace agent-path`: writes out the library that the binary carries.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;

use crate::client::libc::Libc;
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
    /// The C library of the JVM that will load it [default: that of the java found here]
    #[arg(long, value_enum, value_parser = crate::values::choice::<Libc>())]
    libc: Option<Libc>,
}

impl AgentPath {
    pub fn run(self) -> Result<()> {
        let libc = self.libc.unwrap_or_else(|| Libc::expected(None));
        let path = match self.dir {
            Some(folder) => library::write_into(&folder, libc)?,
            None => library::path(libc)?,
        };
        Ok(io::stdout().write_all(&[path.as_os_str().as_bytes(), b"\n"].concat())?)
    }
}
