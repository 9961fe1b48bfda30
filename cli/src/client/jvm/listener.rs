//! HotSpot's attach protocol: having the JVM open its socket, and asking it to load a library.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use evtrace_report::terminal;
use rustix::process::Signal;

use super::readiness::Obstacle;
use super::{Folder, Jvm, START_PATIENCE, poll};

/// How long the JVM may take to open its socket, and to answer. Both wait for any GC pause.
const SOCKET_PATIENCE: Duration = Duration::from_secs(20);
pub const ANSWER_PATIENCE: Duration = Duration::from_secs(60);

/// The protocol's limit on one argument.
const MAX_ARGUMENT: usize = 1024;
const MAX_ANSWER: u64 = 64 << 10;

/// What came of a load.
#[derive(Debug, PartialEq, Eq)]
pub enum Loaded {
    /// `Agent_OnAttach` ran and returned this.
    Returned(i32),
    /// The JVM did not get that far, and gave this reason. JDK 8 gives none.
    Refused(String),
}

/// A connection to a JVM, good for one command.
pub struct Connection(UnixStream);

impl Jvm {
    /// Connects, after asking the JVM for its socket if it has none and it is safe to ask.
    pub fn connect(&self) -> Result<Connection> {
        let folder = self.folder(&self.temporary_path())?;
        let mut obstacle = None;
        let early = poll(START_PATIENCE, || {
            obstacle = self.not_running();
            if obstacle.is_none() {
                if let Some(outcome) = self.try_socket(&folder).transpose() {
                    return Some(Some(outcome));
                }
                obstacle = self.obstacle_to_signal();
            }
            (obstacle != Some(Obstacle::Starting)).then_some(None)
        });
        match (early.flatten(), obstacle) {
            (Some(outcome), _) => outcome,
            (None, Some(obstacle)) => bail!("{self} {obstacle}"),
            (None, None) => self.ask_for_socket(folder),
        }
    }

    pub(super) fn socket_name(&self) -> String {
        format!(".java_pid{}", self.inner_pid)
    }

    fn try_socket(&self, folder: &Folder) -> Result<Option<Connection>> {
        let name = self.socket_name();
        let path = folder.path.join(&name);
        let socket = match folder.connect(&name) {
            Ok(socket) => socket,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            // The file of an earlier JVM with the same pid, which this one will replace.
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => return Ok(None),
            Err(error) => bail!(
                "cannot connect to {path:?} of {self}: {error}\n\
                 help: if the JVM did not make that file, remove it"
            ),
        };
        let peer = rustix::net::sockopt::socket_peercred(&socket).ok();
        ensure!(
            peer.is_some_and(|peer| peer.pid.as_raw_pid().cast_unsigned() == self.pid()),
            "{path:?} of {self} is the socket of another process\n\
             help: give each container a /tmp of its own"
        );
        Ok(Some(Connection(socket)))
    }

    fn ask_for_socket(&self, folder: Folder) -> Result<Connection> {
        let trigger = format!(".attach_pid{}", self.inner_pid);
        // A JVM that cannot create its socket prints a thread dump. It can if this works.
        if let Err(error) = folder.create(&trigger, b"") {
            ensure!(
                error.kind() == ErrorKind::AlreadyExists,
                "cannot write to {place} of {self}, where it would open its attach socket: {error}\n\
                 help: give it a writable {place}",
                place = terminal::escape(&folder.path.to_string_lossy())
            );
        }
        // It also prints one if the first trigger that it finds is not its user's.
        let working = self
            .working_folder()
            .and_then(|path| self.root.folder(&path));
        for place in working.iter().chain([&folder]) {
            if place
                .owner_of_file(&trigger)
                .is_ok_and(|owner| owner != Some(self.user.uid))
            {
                let _ = folder.remove(&trigger);
                bail!(
                    "{:?} of {self} is not a plain file of its user, and would spoil the attach\n\
                     help: remove it",
                    place.path.join(&trigger)
                );
            }
        }
        let signalled = self.process.signal(Signal::QUIT);
        let outcome = match signalled.with_context(|| format!("cannot signal {self}")) {
            Err(error) => Some(Err(error)),
            Ok(()) => poll(SOCKET_PATIENCE, || match self.process.is_alive() {
                true => self.try_socket(&folder).transpose(),
                false => Some(Err(anyhow!("{self} has ended"))),
            }),
        };
        // Without an answer the trigger stays, or a late look at the signal would print a dump.
        let Some(outcome) = outcome else {
            bail!(
                "{self} did not open its attach socket within {} s\n\
                 help: it may be in a long pause; try again",
                SOCKET_PATIENCE.as_secs()
            );
        };
        let _ = folder.remove(&trigger);
        outcome
    }
}

impl Connection {
    /// Has the JVM load `library`, or call it again if it is loaded.
    pub fn load(mut self, library: &Path, options: &str) -> io::Result<Loaded> {
        let library = library.as_os_str().as_encoded_bytes();
        if library.len().max(options.len()) > MAX_ARGUMENT {
            return Err(io::Error::other(format!(
                "a path is longer than {MAX_ARGUMENT} bytes"
            )));
        }
        let request = [
            b"1",
            &b"load"[..],
            library,
            b"true",
            options.as_bytes(),
            b"",
        ]
        .join(&0);
        self.0.set_read_timeout(Some(ANSWER_PATIENCE))?;
        self.0.write_all(&request)?;
        let mut answer = Vec::new();
        match self.0.take(MAX_ANSWER).read_to_end(&mut answer) {
            Ok(0) => Err(io::Error::other("it closed the connection")),
            Ok(_) => Ok(Loaded::parse(&String::from_utf8_lossy(&answer))),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Err(io::Error::other(format!(
                "it was silent for {} s",
                ANSWER_PATIENCE.as_secs()
            ))),
            Err(error) => Err(error),
        }
    }
}

impl Loaded {
    /// The first line is the command's status, which JDK 21 and later leave at 0 when the load
    /// fails. Only the agent's own return code shows that it ran.
    fn parse(answer: &str) -> Self {
        let (status, text) = answer.split_once('\n').unwrap_or((answer, ""));
        let text = text.trim();
        match text.strip_prefix("return code: ").unwrap_or(text).parse() {
            Ok(code) if status == "0" => Self::Returned(code),
            _ => Self::Refused(text.lines().collect::<Vec<_>>().join(" ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_agents_return_code_is_read_in_both_forms() {
        assert_eq!(Loaded::parse("0\n0\n"), Loaded::Returned(0));
        assert_eq!(Loaded::parse("0\nreturn code: -1\n"), Loaded::Returned(-1));
    }

    #[test]
    fn status_zero_without_a_return_code_is_a_refusal() {
        let answer = "0\n/x.so was not loaded.\nfile too short\n";
        let reason = "/x.so was not loaded. file too short".to_owned();
        assert_eq!(Loaded::parse(answer), Loaded::Refused(reason));
        assert_eq!(Loaded::parse("-1\n"), Loaded::Refused(String::new()));
    }
}
