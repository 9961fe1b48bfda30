//! A running HotSpot JVM, seen from outside: what it is, its files, and its attach socket.

mod files;
mod launch;
mod libc;
mod listener;
mod maps;
mod perf_data;
mod process;
mod readiness;
mod resident;
mod temporary;
mod user;

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustix::fs::OFlags;

pub use self::files::{Folder, PrivateFolder, is_private, path_of};
use self::launch::Launch;
pub use self::listener::{ANSWER_PATIENCE, Loaded};
use self::maps::Maps;
use self::perf_data::PerfData;
pub use self::process::Process;
use self::user::User;

/// How long we wait for a JVM that is starting, as after `java ... & evtrace attach $!`.
const START_PATIENCE: Duration = Duration::from_secs(3);
/// How long we wait for another evtrace. Anyone can take the lock, so then we go on without it.
const TURN_PATIENCE: Duration = Duration::from_secs(30);

const MAX_SMALL_FILE: u64 = 4 << 20;

/// A process that has HotSpot loaded.
pub struct Jvm {
    pub process: Process,
    pub user: User,
    /// Its view of the file system.
    pub root: Folder,
    /// The pid that it knows itself by, which differs in a container.
    inner_pid: u32,
}

impl Jvm {
    /// The JVM with this pid, or an error that says why there is none. Does not touch it.
    pub fn open(pid: u32) -> Result<Self> {
        let no_process = || anyhow!("there is no process {pid}\nhelp: `evtrace ps` lists the JVMs");
        let process = Process::open(pid).map_err(|_| no_process())?;
        let status = process.status().map_err(|_| no_process())?;
        ensure!(!status.has_ended(), "process {pid} has ended");
        let owner = status.process_id;
        ensure!(
            owner == pid,
            "{pid} is a thread of process {owner}\nhelp: give {owner} instead"
        );
        let user = status.user.clone();
        let jvm = Self::of(process).map_err(|error| match error.kind() {
            ErrorKind::PermissionDenied => anyhow!(
                "process {pid} belongs to user {}, and cannot be inspected: {error}\n\
                 help: run evtrace as that user, or as root",
                user.name()
            ),
            _ => anyhow!("cannot inspect process {pid}: {error}"),
        })?;
        let patience = if status.name == "java" {
            START_PATIENCE
        } else {
            Duration::ZERO
        };
        if poll(patience, || jvm.is_hotspot().then_some(())).is_none() {
            let what = match jvm.maps()?.find("libj9vm") {
                Some(_) => "runs OpenJ9, and evtrace needs HotSpot",
                None => "is not a JVM",
            };
            bail!(
                "process {pid} ({:?}) {what}\nhelp: `evtrace ps` lists the JVMs",
                status.name
            );
        }
        Ok(jvm)
    }

    /// Every JVM that we may inspect, by pid.
    pub fn all() -> Result<Vec<Self>> {
        let entries = std::fs::read_dir("/proc").context("cannot list /proc")?;
        let mut found: Vec<Self> = entries
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
            .filter_map(|pid| Process::open(pid).and_then(Self::of).ok())
            .filter(Self::is_hotspot)
            .collect();
        found.sort_by_key(Self::pid);
        Ok(found)
    }

    fn of(process: Process) -> io::Result<Self> {
        let status = process.status()?;
        let open_root = |process: &Process| process.entry("root", OFlags::PATH | OFlags::DIRECTORY);
        let root = Folder::root(
            inspect(&process, &status.user, open_root)?,
            status.user.clone(),
        );
        Ok(Self {
            process,
            user: status.user,
            root,
            inner_pid: status.inner_pid,
        })
    }

    pub fn pid(&self) -> u32 {
        self.process.pid
    }

    /// Waits until no other evtrace talks to this JVM. Two at once could send two signals, of which
    /// the second prints a thread dump, or bring two agents.
    pub fn take_turn(&self) -> Option<OwnedFd> {
        poll(TURN_PATIENCE, || self.process.try_lock())
    }

    pub fn folder(&self, path: &Path) -> Result<Folder> {
        self.root
            .folder(path)
            .with_context(|| format!("cannot open {path:?} of {self}"))
    }

    /// The main class, jar or module; for a JVM that `java` did not start, the process's name.
    pub fn program(&self) -> Option<String> {
        let name = self.process.status().ok()?.name;
        let launched = (name == "java").then(|| self.launch().program).flatten();
        Some(launched.unwrap_or(name))
    }

    fn launch(&self) -> Launch {
        let read = |name| {
            self.inspect(|process| process.read(name))
                .unwrap_or_default()
        };
        Launch::parse(&read("cmdline"), &read("environ"), |file| {
            let path = self.working_folder().ok()?.join(file);
            let bytes = self.root.read(&path, MAX_SMALL_FILE).ok()?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        })
    }

    /// `java.version`, from the counters or else from the `release` file of its JDK.
    pub fn java_version(&self) -> Option<String> {
        self.perf_data()
            .and_then(|counters| counters.java_version)
            .or_else(|| {
                let maps = self.maps().ok()?;
                let mut homes = maps.find("libjvm.so")?.path.ancestors().skip(3).take(3);
                let release = homes
                    .find_map(|home| self.root.read(&home.join("release"), MAX_SMALL_FILE).ok())?;
                let release = String::from_utf8(release).ok()?;
                let version = release
                    .lines()
                    .find_map(|line| line.strip_prefix("JAVA_VERSION="))?;
                Some(version.trim_matches('"').to_owned())
            })
    }

    /// 8 for `1.8.0_472`, 21 for `21.0.10`.
    fn feature_release(&self) -> Option<u32> {
        let version = self.java_version()?;
        let version = version.strip_prefix("1.").unwrap_or(&version);
        version
            .split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()
    }

    fn perf_data(&self) -> Option<PerfData> {
        let maps = self.maps().ok()?;
        PerfData::parse(
            &self
                .root
                .read(maps.perf_data(self.inner_pid)?, MAX_SMALL_FILE)
                .ok()?,
        )
    }

    fn is_hotspot(&self) -> bool {
        self.maps()
            .is_ok_and(|maps| maps.find("libjvm.so").is_some() && maps.find("libj9vm").is_none())
    }

    fn maps(&self) -> Result<Maps> {
        self.inspect(|process| Ok(Maps::parse(&process.read("maps")?, &process.link("root")?)))
            .map_err(|error| match self.process.is_alive() {
                true => anyhow!("cannot inspect {self}: {error}"),
                false => anyhow!("{self} has ended"),
            })
    }

    fn working_folder(&self) -> io::Result<PathBuf> {
        self.inspect(|process| Ok(maps::within(&process.link("root")?, &process.link("cwd")?)))
    }

    fn inspect<T: Send>(&self, look: impl Fn(&Process) -> io::Result<T> + Sync) -> io::Result<T> {
        inspect(&self.process, &self.user, look)
    }
}

impl fmt::Display for Jvm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JVM {}", self.pid())
    }
}

/// Root in a container usually lacks `CAP_SYS_PTRACE`, but may look as the process's own user.
fn inspect<T: Send>(
    process: &Process,
    user: &User,
    look: impl Fn(&Process) -> io::Result<T> + Sync,
) -> io::Result<T> {
    match look(process) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => user.act(|| look(process)),
        seen => seen,
    }
}

/// Tries `attempt`, at least once, until it gives something or the time is up.
pub fn poll<T>(patience: Duration, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let outcome = attempt();
        if outcome.is_some() || start.elapsed() >= patience {
            return outcome;
        }
        thread::sleep(
            (start.elapsed() / 4).clamp(Duration::from_millis(2), Duration::from_millis(100)),
        );
    }
}
