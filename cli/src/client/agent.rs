//! Requests to the agent in a running JVM, which is loaded first if it is not there.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use evtrace_control::messages::{self, Command, Reply, Request, Status};
use evtrace_report::terminal;

use super::jvm::{self, Folder, Jvm, Loaded, PrivateFolder};
use super::library;

const CONTROL_FILE: &str = "control.json";
const MAX_REPLY: u64 = 64 << 20;

/// The arguments that say which JVM a command is for.
#[derive(clap::Args)]
pub struct Target {
    /// The JVM's process id, as `evtrace ps` shows it
    pid: u32,
    /// A folder, as the JVM sees it, for the agent and for traces on their way out
    #[arg(long, value_name = "DIR", default_value = "/tmp", display_order = 100)]
    tmp_dir: PathBuf,
}

impl Target {
    pub fn open(&self) -> Result<Agent> {
        ensure!(
            self.tmp_dir.is_absolute(),
            "--tmp-dir needs an absolute path, as the JVM sees it"
        );
        Ok(Agent {
            jvm: Jvm::open(self.pid)?,
            tmp_dir: self.tmp_dir.clone(),
        })
    }
}

/// The agent of one JVM.
pub struct Agent {
    pub jvm: Jvm,
    tmp_dir: PathBuf,
}

impl Agent {
    /// The recording under way or last ended. A JVM without the agent is left untouched.
    pub fn status(&self) -> Result<Option<Status>> {
        if self.jvm.agent_copies()?.is_empty() {
            return Ok(None);
        }
        self.ask(Command::Status)
    }

    /// The recording under way, if there is one.
    pub fn recording(&self) -> Result<Option<Status>> {
        Ok(self.status()?.filter(|status| status.ended.is_none()))
    }

    /// The error for a command that needs a recording.
    pub fn not_recording(&self) -> anyhow::Error {
        let (jvm, pid) = (&self.jvm, self.jvm.pid());
        anyhow!("{jvm} is not recording\nhelp: begin with `evtrace attach {pid} --detach`")
    }

    pub fn ask(&self, command: Command) -> Result<Option<Status>> {
        let jvm = &self.jvm;
        let _turn = jvm.take_turn();
        let private = self.private_folder()?;
        let folder = &private.folder;
        let request = serde_json::to_vec(&Request {
            version: messages::VERSION,
            command,
        })?;
        let mut copies = jvm.agent_copies()?.into_iter();
        let library = copies
            .next()
            .map_or_else(|| self.bring_library(folder), Ok)?;
        let mut reply = self.exchange(&library, folder, &request)?;
        // A copy that is not the one at work refuses everything, and knows of no recording.
        let may_be_spare = |reply: &Reply| reply.error.is_some() && reply.status.is_none();
        if may_be_spare(&reply) {
            let mut others = copies.filter_map(|copy| self.exchange(&copy, folder, &request).ok());
            reply = others.find(|other| !may_be_spare(other)).unwrap_or(reply);
        }
        match reply.error {
            Some(error) => bail!("{jvm}: {}", terminal::escape(&error)),
            None => Ok(reply.status),
        }
    }

    fn exchange(&self, library: &Path, folder: &Folder, request: &[u8]) -> Result<Reply> {
        let jvm = &self.jvm;
        let _ = folder.remove(CONTROL_FILE);
        self.put(folder, CONTROL_FILE, request)?;
        let control = folder.path.join(CONTROL_FILE);
        // No option follows this one, so the agent takes the rest as it stands.
        let options = format!("control={}", control.display());
        let loaded = jvm.connect()?.load(library, &options);
        match loaded.with_context(|| format!("{jvm} did not answer"))? {
            Loaded::Refused(reason) => Err(self.refusal(&reason)),
            Loaded::Returned(code) => read_reply(folder).with_context(|| {
                format!(
                    "the agent in {jvm} returned {code} and no reply\n\
                     help: look for a line that starts with `evtrace:` on the JVM's stderr"
                )
            }),
        }
    }

    /// A new folder that the JVM can write to.
    pub fn private_folder(&self) -> Result<PrivateFolder> {
        self.jvm
            .folder(&self.tmp_dir)?
            .private()
            .map_err(|error| self.cannot_write(&error))
    }

    /// The file goes with its folder after the load: the JVM keeps the mapping, and the linker
    /// still knows the library by this name.
    fn bring_library(&self, folder: &Folder) -> Result<PathBuf> {
        let bytes = library::bytes()?;
        jvm::libc::check(&self.jvm, &bytes)?;
        ensure!(
            !folder.is_noexec(),
            "{} of {} is mounted noexec, so the agent cannot be loaded from there\n\
             help: name another folder that the JVM can write to, as in --tmp-dir /var/tmp",
            self.tmp_dir.display(),
            self.jvm
        );
        self.put(folder, library::FILE_NAME, &bytes)?;
        Ok(folder.path.join(library::FILE_NAME))
    }

    fn put(&self, folder: &Folder, name: &str, content: &[u8]) -> Result<()> {
        folder
            .create(name, content)
            .map_err(|error| self.cannot_write(&error))
    }

    fn cannot_write(&self, error: &std::io::Error) -> anyhow::Error {
        anyhow!(
            "cannot write to {} of {}: {error}\n\
             help: name another folder that the JVM can write to with --tmp-dir",
            self.tmp_dir.display(),
            self.jvm
        )
    }

    fn refusal(&self, reason: &str) -> anyhow::Error {
        let help = if reason.contains("EnableDynamicAgentLoading") {
            "restart it with that option, or with -agentpath:$(evtrace agent-path)"
        } else {
            "check that the JVM is for the same processor as evtrace, and that no security policy \
             forbids libraries from the --tmp-dir"
        };
        let reason = if reason.is_empty() {
            "it gave no reason"
        } else {
            reason
        };
        anyhow!(
            "{} did not load the agent: {}\nhelp: {help}",
            self.jvm,
            terminal::escape(reason)
        )
    }
}

/// Nothing if the file still holds our request.
fn read_reply(folder: &Folder) -> Option<Reply> {
    let mut bytes = Vec::new();
    folder
        .open(CONTROL_FILE)
        .ok()?
        .take(MAX_REPLY)
        .read_to_end(&mut bytes)
        .ok()?;
    let is_request = serde_json::from_slice::<Request>(&bytes).is_ok();
    serde_json::from_slice(&bytes).ok().filter(|_| !is_request)
}
