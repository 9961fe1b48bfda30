//! Requests to the agent in a running JVM, which is loaded first if it is not there.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use evtrace_control::messages::{self, Command, Reply, Request, Status};
use evtrace_report::terminal;

use super::jvm::{self, ANSWER_PATIENCE, Folder, Jvm, Loaded, PrivateFolder};
use super::library;

const CONTROL_FILE: &str = "control.json";
const MAX_REPLY: u64 = 64 << 20;
const SEE_STDERR: &str = "look for a line that starts with `evtrace:` on the JVM's stderr";

/// The arguments that say which JVM a command is for.
#[derive(clap::Args)]
pub struct Target {
    /// The JVM's process id, as `evtrace ps` shows it
    pid: u32,
    /// A folder, as the JVM sees it, for the agent and for traces on their way out
    /// [default: /tmp, or its -XX:AltTempDir]
    #[arg(long, value_name = "DIR", display_order = 100)]
    tmp_dir: Option<PathBuf>,
}

impl Target {
    pub fn open(&self) -> Result<Agent> {
        ensure!(
            self.tmp_dir.as_deref().is_none_or(Path::is_absolute),
            "--tmp-dir needs an absolute path, as the JVM sees it"
        );
        let jvm = Jvm::open(self.pid)?;
        Ok(Agent {
            tmp_dir: (self.tmp_dir.clone()).unwrap_or_else(|| jvm.temporary_path()),
            jvm,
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
        if !self.jvm.has_agent()? {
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
        self.put(folder, CONTROL_FILE, &request)?;
        let control = folder.path.join(CONTROL_FILE);
        let reply = match jvm.agent_pipe() {
            Some(pipe) => {
                if let Some(obstacle) = jvm.not_running() {
                    bail!("{jvm} {obstacle}");
                }
                (pipe.send(&control))
                    .with_context(|| format!("cannot reach the agent in {jvm}"))?;
                self.await_reply(folder)?
            }
            None => self.load(folder, &control)?,
        };
        match reply.error {
            Some(error) => bail!("{jvm}: {}", terminal::escape(&error)),
            None => Ok(reply.status),
        }
    }

    fn await_reply(&self, folder: &Folder) -> Result<Reply> {
        let jvm = &self.jvm;
        let outcome = jvm::poll(ANSWER_PATIENCE, || {
            let has_ended = !jvm.process.is_alive();
            read_reply(folder)
                .map(Ok)
                .or_else(|| has_ended.then(|| Err(anyhow!("{jvm} has ended"))))
        });
        outcome.with_context(|| {
            let seconds = ANSWER_PATIENCE.as_secs();
            format!("the agent in {jvm} did not answer within {seconds} s\nhelp: {SEE_STDERR}")
        })?
    }

    /// Hands over the request in an attach, which loads the agent unless it is there.
    fn load(&self, folder: &Folder, control: &Path) -> Result<Reply> {
        let jvm = &self.jvm;
        let resident = jvm.agent_library()?;
        let is_resident = resident.is_some();
        let library = resident.map_or_else(|| self.bring_library(folder), Ok)?;
        // No option follows this one, so the agent takes the rest as it stands.
        let options = format!("control={}", control.display());
        let loaded = jvm.connect()?.load(&library, &options);
        match loaded.with_context(|| format!("{jvm} did not answer"))? {
            Loaded::Refused(reason) => Err(self.refusal(&reason, is_resident)),
            Loaded::Returned(code) => read_reply(folder).with_context(|| {
                format!("the agent in {jvm} returned {code} and no reply\nhelp: {SEE_STDERR}")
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
        let bytes = library::bytes(self.jvm.libc()?)?;
        self.jvm.check_libc(&bytes)?;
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

    fn refusal(&self, reason: &str, is_resident: bool) -> anyhow::Error {
        let help = match (reason.contains("EnableDynamicAgentLoading"), is_resident) {
            (true, false) => {
                "restart it with that option, or with -agentpath:$(evtrace agent-path)"
            }
            (true, true) => {
                "its agent takes commands only by an attach, as an older evtrace's does; restart it \
                 with that option, or with the agent of this evtrace"
            }
            (false, _) => {
                "check that the JVM is for the same processor as evtrace, and that no security \
                 policy forbids libraries from the --tmp-dir"
            }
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
