//! One process, read through an open `/proc/PID`, which never comes to mean another process.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::time::Duration;

use rustix::fs::{Dir, FlockOperation, Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Pid, Signal};

use super::user::User;

/// A process, which may have ended since.
pub struct Process {
    pub pid: u32,
    folder: OwnedFd,
}

/// The parts of `/proc/PID/status` that matter for an attach.
pub struct Status {
    pub name: String,
    /// `R`, `S`, `T`, `Z` and so on.
    pub state: char,
    /// Differs from the id that was asked for if that was a thread's.
    pub process_id: u32,
    /// The id inside the process's own pid namespace.
    pub inner_pid: u32,
    pub user: User,
    caught: u64,
    ignored: u64,
}

impl Process {
    pub fn open(pid: u32) -> io::Result<Self> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let folder = rustix::fs::open(format!("/proc/{pid}"), flags, Mode::empty())?;
        Ok(Self { pid, folder })
    }

    /// Opens an entry of the process's folder.
    pub fn entry(&self, name: &str, flags: OFlags) -> io::Result<OwnedFd> {
        Ok(rustix::fs::openat(
            &self.folder,
            name,
            flags | OFlags::CLOEXEC,
            Mode::empty(),
        )?)
    }

    pub fn read(&self, name: &str) -> io::Result<String> {
        let mut bytes = Vec::new();
        File::from(self.entry(name, OFlags::RDONLY)?).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn link(&self, name: &str) -> io::Result<PathBuf> {
        let target = rustix::fs::readlinkat(&self.folder, name, Vec::new())?;
        Ok(OsString::from_vec(target.into_bytes()).into())
    }

    /// The numbered entries of `task` or `fd`, as paths within the process's folder.
    pub fn numbered(&self, folder: &str) -> io::Result<Vec<String>> {
        let entries = Dir::new(self.entry(folder, OFlags::RDONLY | OFlags::DIRECTORY)?)?;
        let numbers =
            entries.filter_map(|entry| entry.ok()?.file_name().to_str().ok()?.parse().ok());
        Ok(numbers
            .map(|number: u32| format!("{folder}/{number}"))
            .collect())
    }

    pub fn status(&self) -> io::Result<Status> {
        Status::parse(&self.read("status")?)
            .ok_or_else(|| io::Error::other("its status in /proc has an unknown form"))
    }

    pub fn is_alive(&self) -> bool {
        self.status().is_ok_and(|status| !status.has_ended())
    }

    /// When the process began, counted from the machine's start.
    pub fn started(&self) -> io::Result<Duration> {
        // Linux reports hundredths of a second here, whatever the kernel's own tick.
        const TICK: u64 = 10;
        let stat = self.read("stat")?;
        let after_name = stat.rsplit(')').next().unwrap_or_default();
        let ticks = after_name
            .split_whitespace()
            .nth(19)
            .and_then(|n| n.parse::<u64>().ok());
        ticks
            .map(|ticks| Duration::from_millis(ticks * TICK))
            .ok_or_else(|| io::Error::other("its start time in /proc has an unknown form"))
    }

    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        match rustix::process::pidfd_send_signal(&self.folder, signal) {
            // Linux before 5.1 lacks the call, and older seccomp profiles forbid it.
            Err(Errno::NOSYS | Errno::PERM) if self.is_alive() => {
                let pid = Pid::from_raw(self.pid.cast_signed()).ok_or(Errno::SRCH)?;
                Ok(rustix::process::kill_process(pid, signal)?)
            }
            sent => Ok(sent?),
        }
    }

    /// Takes the lock that evtrace commands hold while they talk to this process, if it is free.
    pub fn try_lock(&self) -> Option<OwnedFd> {
        let held = self.entry(".", OFlags::RDONLY).ok()?;
        rustix::fs::flock(&held, FlockOperation::NonBlockingLockExclusive).ok()?;
        Some(held)
    }
}

impl Status {
    fn parse(text: &str) -> Option<Self> {
        let field = |name: &str| {
            let value = |line| str::strip_prefix(line, name)?.strip_prefix(':');
            text.lines().find_map(value).map(str::trim)
        };
        let numbers = |name| -> Vec<u32> {
            let words = field(name).unwrap_or_default().split_whitespace();
            words.filter_map(|word| word.parse().ok()).collect()
        };
        let mask = |name| u64::from_str_radix(field(name)?, 16).ok();
        let process_id = *numbers("Tgid").first()?;
        Some(Self {
            name: field("Name")?.to_owned(),
            state: field("State")?.chars().next()?,
            process_id,
            inner_pid: numbers("NSpid").last().copied().unwrap_or(process_id),
            user: User {
                uid: *numbers("Uid").get(1)?,
                gid: *numbers("Gid").get(1)?,
                groups: numbers("Groups"),
            },
            caught: mask("SigCgt")?,
            ignored: mask("SigIgn")?,
        })
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state, 'Z' | 'X')
    }

    pub fn catches(&self, signal: Signal) -> bool {
        self.caught >> (signal.as_raw() - 1) & 1 == 1
    }

    pub fn ignores(&self, signal: Signal) -> bool {
        self.ignored >> (signal.as_raw() - 1) & 1 == 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STATUS: &str = "Name:\tjava\nState:\tS (sleeping)\nTgid:\t900\n\
        Uid:\t0\t1000\t0\t1000\nGid:\t0\t50\t0\t50\nGroups:\t4 27\n\
        SigIgn:\t0000000000000001\nSigCgt:\t2000000101005cce\n";

    #[test]
    fn status_gives_effective_ids_and_signal_dispositions() {
        let status = Status::parse(STATUS).unwrap();
        assert_eq!((status.user.uid, status.user.gid), (1000, 50));
        assert_eq!(status.user.groups, [4, 27]);
        assert!(status.catches(Signal::QUIT) && !status.catches(Signal::HUP));
        assert!(status.ignores(Signal::HUP) && !status.ignores(Signal::QUIT));
    }

    #[test]
    fn inner_pid_is_that_of_the_innermost_namespace() {
        assert_eq!(Status::parse(STATUS).unwrap().inner_pid, 900);
        let nested = format!("{STATUS}NSpid:\t900\t31\t1\n");
        assert_eq!(Status::parse(&nested).unwrap().inner_pid, 1);
    }
}
