//! The agent that lives in a JVM: how it shows from outside, and the pipe that it listens to.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use evtrace_control::messages::{Pipe, RESIDENT};
use rustix::fs::{FileType, OFlags};

use super::maps::name_starts_with;
use super::{Jvm, path_of};

const AGENT_PREFIX: &str = "libevtrace";

/// The writing end of a resident agent's pipe.
pub struct AgentPipe(File);

impl AgentPipe {
    /// Has the agent answer the request in the file that it knows by this path.
    pub fn send(mut self, request: &Path) -> io::Result<()> {
        let message = [request.as_os_str().as_encoded_bytes(), &[0]].concat();
        if message.len() > Pipe::LONGEST_PATH {
            return Err(io::ErrorKind::InvalidFilename.into());
        }
        self.0.write_all(&message)
    }
}

impl Jvm {
    /// Whether our agent is in it, recording or not.
    pub fn has_agent(&self) -> Result<bool> {
        let maps = self.maps()?;
        Ok(maps
            .find(AGENT_PREFIX)
            .or_else(|| maps.find(&claim()))
            .is_some())
    }

    /// The path under which the JVM knows our agent's library.
    pub fn agent_library(&self) -> Result<Option<PathBuf>> {
        let maps = self.maps()?;
        Ok(maps.find(AGENT_PREFIX).map(|mapped| {
            // Once the file is gone, the linker knows the library only by the name that loaded it.
            let launch = self.launch();
            let mut launched = launch.agent_paths().map(Path::new);
            let launched =
                launched.find(|path| mapped.deleted && name_starts_with(path, AGENT_PREFIX));
            launched.unwrap_or(&mapped.path).to_owned()
        }))
    }

    /// The pipe of its agent, if it has one that listens. Opening it does not touch the JVM.
    pub fn agent_pipe(&self) -> Option<AgentPipe> {
        let pipe = Pipe::announced_by(self.maps().ok()?.find(&claim())?.path.to_str()?)?;
        let entry = format!("fd/{}", pipe.descriptor);
        let handle = self
            .inspect(|process| process.entry(&entry, OFlags::PATH))
            .ok()?;
        let found = rustix::fs::fstat(&handle).ok()?;
        (FileType::from_raw_mode(found.st_mode).is_fifo() && found.st_ino == pipe.inode)
            .then_some(())?;
        // With its user's rights, since the process chose what we are about to write to.
        let mut options = File::options();
        options
            .write(true)
            .custom_flags(OFlags::NONBLOCK.bits().cast_signed());
        self.user
            .act(|| options.open(path_of(&handle)))
            .ok()
            .map(AgentPipe)
    }
}

fn claim() -> String {
    format!("memfd:{RESIDENT}")
}
