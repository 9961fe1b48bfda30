//! Whether a JVM may be sent the SIGQUIT that opens its attach socket.
//!
//! The signal kills a process that does not catch it, and makes a JVM that cannot answer print a
//! thread dump on its stdout. So it takes evidence that the JVM will answer, and doubt is a no.

use std::path::{Path, PathBuf};

use rustix::process::Signal;

use super::{Folder, Jvm};

/// From here on, a JVM whose socket file is gone makes a new one (JDK-8225690, JDK-8235211).
const REOPENS_SOCKET_SINCE: u32 = 17;

const AT_LAUNCH: &str = "start it with -agentpath:$(evtrace agent-path)";

/// Why a JVM cannot be attached to.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("has ended")]
    Ended,
    #[error("is suspended\nhelp: resume it first, with `kill -CONT` or in its debugger")]
    Suspended,
    #[error("is still starting\nhelp: try again once it is up, or {AT_LAUNCH}")]
    Starting,
    #[error(
        "has attach disabled (-XX:+DisableAttachMechanism)\nhelp: drop that option, or {AT_LAUNCH}"
    )]
    Disabled,
    #[error(
        "runs with -Xrs and has no attach socket, so it cannot be asked for one\n\
         help: restart it without -Xrs, and keep cleaners away from /tmp/.java_pid*"
    )]
    NoSignals,
    #[error(
        "has lost its attach socket: the file {0:?} was deleted\n\
         help: restart it, and keep cleaners away from .java_pid*; or try \
         `jcmd PID VM.version`, after which a recent update has a new socket and an old one has \
         printed a thread dump"
    )]
    SocketDeleted(PathBuf),
    #[error(
        "cannot open an attach socket, because the path in its -XX:AltTempDir is too long for one\n\
         help: restart it with a path of at most 85 bytes, or {AT_LAUNCH}"
    )]
    LongFolder,
    #[error(
        "does not show whether it accepts an attach: it has no performance counters, and {0}\n\
         help: if you know that it does, run `jcmd PID VM.version` once and try again"
    )]
    Unknown(String),
}

impl Jvm {
    /// What keeps this JVM from being attached to, if anything. Does not touch the JVM.
    pub fn obstacle(&self) -> Option<Obstacle> {
        let has_file = |folder: Folder| folder.owner_of_file(&self.socket_name()).is_ok();
        self.not_running()
            .or_else(|| match self.folder(&self.temporary_path()).map(has_file) {
                _ if self.agent_pipe().is_some() => None,
                Ok(true) if self.is_listening() => None,
                _ => self.obstacle_to_signal(),
            })
    }

    pub fn not_running(&self) -> Option<Obstacle> {
        match self.process.status() {
            Ok(status) if matches!(status.state, 'T' | 't') => Some(Obstacle::Suspended),
            Ok(status) if !status.has_ended() => None,
            _ => Some(Obstacle::Ended),
        }
    }

    pub(super) fn obstacle_to_signal(&self) -> Option<Obstacle> {
        let (Ok(status), Ok(maps)) = (self.process.status(), self.maps()) else {
            return Some(Obstacle::Ended);
        };
        let (launch, counters) = (self.launch(), self.perf_data());
        let disabled = match &counters {
            Some(counters) => !counters.accepts_attach,
            None => launch.flag("DisableAttachMechanism") == Some(true),
        };
        if disabled {
            return Some(Obstacle::Disabled);
        }
        let listening = self.is_listening();
        if launch.flag("ReduceSignalUsage") == Some(true) {
            // Such a JVM opens its socket unasked, as soon as it is up.
            let is_up = listening || counters.is_some();
            return Some(if is_up {
                Obstacle::NoSignals
            } else {
                Obstacle::Starting
            });
        }
        if !status.catches(Signal::QUIT) {
            return Some(if counters.is_some() {
                Obstacle::NoSignals
            } else {
                Obstacle::Starting
            });
        }
        if listening
            && self
                .feature_release()
                .is_none_or(|release| release < REOPENS_SOCKET_SINCE)
        {
            return Some(Obstacle::SocketDeleted(
                self.temporary_path().join(self.socket_name()),
            ));
        }
        if self.has_no_room_for_socket() {
            return Some(Obstacle::LongFolder);
        }
        if counters.is_some() {
            return None;
        }
        if maps.find("libjli.so").is_none() {
            return Some(Obstacle::Unknown(
                "the java launcher did not start it".to_owned(),
            ));
        }
        if let Some(file) = launch.unread_file {
            return Some(Obstacle::Unknown(format!(
                "its options in {file:?} cannot be read"
            )));
        }
        (!self.dispatches_signals()).then_some(Obstacle::Starting)
    }

    /// Newer JVMs catch SIGQUIT early in their start, and drop it until this thread runs
    /// (JDK-8279124). Some builds of JDK 8 name no threads, but none catches the signal early.
    fn dispatches_signals(&self) -> bool {
        let threads = self.process.numbered("task").unwrap_or_default();
        let name = |thread: &String| self.process.read(&format!("{thread}/comm")).ok();
        let names: Vec<String> = threads.iter().filter_map(name).collect();
        // Linux cuts the end of "Signal Dispatcher", and JDK 27 its middle.
        names.iter().any(|name| name.starts_with("Signal "))
            || (names.len() > 1 && names.iter().all(|name| *name == names[0]))
    }

    /// Whether the JVM has an attach socket open, with or without its file.
    fn is_listening(&self) -> bool {
        let name = self.socket_name();
        let sockets = self.process.read("net/unix").unwrap_or_default();
        // Containers that share a network list each other's sockets under the same name.
        let candidates: Vec<String> = sockets
            .lines()
            .filter(|line| line.trim_end_matches(".tmp").ends_with(&name))
            .filter_map(|line| Some(format!("socket:[{}]", line.split_whitespace().nth(6)?)))
            .collect();
        let is_candidate = |file: &Path| candidates.iter().any(|socket| file == Path::new(socket));
        let search = |process: &super::Process| {
            let open = process.numbered("fd")?;
            Ok(open
                .iter()
                .any(|fd| process.link(fd).is_ok_and(|file| is_candidate(&file))))
        };
        !candidates.is_empty() && self.inspect(search).unwrap_or(true)
    }
}
