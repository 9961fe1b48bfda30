//! A JVM that runs a scenario, and what it leaves behind.

use std::fmt::{self, Debug};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::str::FromStr;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::command::{spawn, wait_or_kill};
use crate::folder::Folder;
use crate::scenario::{TRACE_FILE, TRUTH_FILE};
use crate::{Claim, Scenario, Trace, Truth, machine};

const STDERR_FILE: &str = "stderr.txt";

/// How `-Xcheck:jni` complains.
const JNI_COMPLAINTS: [&str; 5] = [
    "WARNING in native method",
    "FATAL ERROR in native method",
    "WARNING: JNI",
    "Warning: Calling other JNI functions",
    "Warning: SIG",
];

impl Scenario {
    /// Starts the JVM.
    #[track_caller]
    pub fn start(&self) -> Jvm {
        self.start_under(&[])
    }

    /// Starts the JVM through a wrapper, such as `unshare` and its arguments.
    #[track_caller]
    pub fn start_under(&self, wrapper: &[&str]) -> Jvm {
        Jvm::start(self, self.command(wrapper))
    }

    /// Runs the scenario to its end, which must be an exit with status 0.
    #[track_caller]
    pub fn run(&self) -> Finished {
        self.start().finish()
    }
}

/// A running JVM. Dropping it kills it.
pub struct Jvm {
    child: Child,
    lines: Receiver<Vec<u8>>,
    stdout: String,
    folder: Arc<Folder>,
    scenario: Scenario,
    _claim: Claim,
}

impl Jvm {
    #[track_caller]
    fn start(scenario: &Scenario, mut command: Command) -> Self {
        let claim = machine::shared();
        let folder = TempDir::with_prefix("evtrace-test-").expect("a temporary folder");
        let stderr = File::create(folder.path().join(STDERR_FILE)).expect("a writable folder");
        command.current_dir(&folder).stdin(Stdio::piped());
        let mut child = spawn(command.stdout(Stdio::piped()).stderr(stderr));

        let mut stdout = BufReader::new(child.stdout.take().expect("stdout is piped"));
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            let mut line = Vec::new();
            while stdout
                .read_until(b'\n', &mut line)
                .is_ok_and(|length| length > 0)
            {
                let _ = sender.send(std::mem::take(&mut line));
            }
        });
        Self {
            child,
            lines,
            stdout: String::new(),
            folder: Arc::new(Folder(folder)),
            scenario: scenario.clone(),
            _claim: claim,
        }
    }

    /// Its process id.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Its working folder.
    pub fn folder(&self) -> &Path {
        self.folder.0.path()
    }

    /// `trace.bin` in its folder: where a traced scenario writes, and a good place for an attach.
    pub fn trace(&self) -> Trace {
        Trace::within(&self.folder, self.folder().join(TRACE_FILE))
    }

    /// What it has written to stderr so far.
    pub fn stderr(&self) -> String {
        let bytes = fs::read(self.folder().join(STDERR_FILE)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Writes a line to its stdin.
    #[track_caller]
    pub fn send(&mut self, line: &str) {
        let stdin = self.child.stdin.as_mut().expect("stdin is open");
        if let Err(error) = stdin.write_all(format!("{line}\n").as_bytes()) {
            panic!(
                "cannot send {line:?} ({error}): {}",
                self.ended(Duration::ZERO).0
            );
        }
    }

    /// Waits for its next line of stdout.
    #[track_caller]
    pub fn read_line(&mut self) -> String {
        match self.next_line(self.scenario.time_limit) {
            Some(line) => line,
            None => panic!(
                "no further line came: {}",
                self.ended(Duration::from_secs(1)).0
            ),
        }
    }

    /// Reads stdout up to this line.
    #[track_caller]
    pub fn expect(&mut self, line: &str) {
        while self.read_line() != line {}
    }

    /// Reads stdout up to the next `key=VALUE`, and returns the value.
    #[track_caller]
    pub fn fact<T: FromStr<Err: Debug>>(&mut self, key: &str) -> T {
        loop {
            if let Some(value) = parse_fact(&self.read_line(), key) {
                return value;
            }
        }
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).expect("the JVM is our child");
    }

    /// Closes its stdin and waits for its end, which must be an exit with status 0.
    #[track_caller]
    pub fn finish(self) -> Finished {
        let finished = self.wait();
        assert!(finished.status.success(), "{finished}");
        finished
    }

    /// Closes its stdin and waits for any end but a hang, a crash or a complaint about JNI.
    #[track_caller]
    pub fn wait(mut self) -> Finished {
        drop(self.child.stdin.take());
        self.wait_with_stdin_open()
    }

    /// As [`Self::wait`], for a scenario that would take the end of its stdin as a cue.
    #[track_caller]
    pub fn wait_with_stdin_open(mut self) -> Finished {
        let (finished, in_time) = self.ended(self.scenario.time_limit);
        assert!(in_time, "the JVM hung: {finished}");
        let said = |text: &str| finished.stdout.contains(text) || finished.stderr.contains(text);
        assert!(
            !said("A fatal error has been detected"),
            "the JVM crashed: {finished}"
        );
        let complaints = jni_complaints(&finished.stdout) + jni_complaints(&finished.stderr);
        assert!(
            complaints == 0 || complaints == jni_complaints(&self.scenario.launch_only().stdout),
            "-Xcheck:jni complained of more than the launcher: {finished}"
        );
        finished
    }

    fn next_line(&mut self, limit: Duration) -> Option<String> {
        let bytes = self.lines.recv_timeout(limit).ok()?;
        let line = String::from_utf8_lossy(&bytes);
        self.stdout.push_str(&line);
        Some(line.trim_end_matches('\n').to_owned())
    }

    fn ended(&mut self, limit: Duration) -> (Finished, bool) {
        let (status, in_time) = wait_or_kill(&mut self.child, Instant::now() + limit);
        // The pipe closes with the JVM, unless a child of its own lives on.
        while self.next_line(Duration::from_secs(5)).is_some() {}
        let finished = Finished {
            status,
            stdout: self.stdout.clone(),
            stderr: self.stderr(),
            pid: self.pid(),
            folder: Arc::clone(&self.folder),
            description: self.scenario.to_string(),
        };
        (finished, in_time)
    }
}

impl Drop for Jvm {
    fn drop(&mut self) {
        wait_or_kill(&mut self.child, Instant::now());
    }
}

/// A JVM that has ended. Displays as everything that helps to explain a failure.
#[derive(Debug)]
pub struct Finished {
    /// How it ended.
    pub status: ExitStatus,
    /// All of its standard output.
    pub stdout: String,
    /// All of its standard error.
    pub stderr: String,
    /// The process id that it had.
    pub pid: u32,
    folder: Arc<Folder>,
    description: String,
}

impl Finished {
    /// A path in its working folder, which lasts as long as this or a [`Trace`] from it.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.0.path().join(name)
    }

    /// `trace.bin` in its folder.
    pub fn trace(&self) -> Trace {
        Trace::within(&self.folder, self.path(TRACE_FILE))
    }

    /// The blame that follows from the scenario's own log.
    pub fn truth(&self) -> Truth {
        Truth::read(&self.path(TRUTH_FILE))
    }

    /// The value of the first `key=VALUE` that it printed.
    #[track_caller]
    pub fn fact<T: FromStr<Err: Debug>>(&self, key: &str) -> T {
        match self.facts(key).into_iter().next() {
            Some(value) => value,
            None => panic!("no fact {key}: {self}"),
        }
    }

    /// The values of every `key=VALUE` that it printed.
    pub fn facts<T: FromStr<Err: Debug>>(&self, key: &str) -> Vec<T> {
        self.stdout
            .lines()
            .filter_map(|line| parse_fact(line, key))
            .collect()
    }

    /// The agent's lines on stderr.
    pub fn agent_messages(&self) -> Vec<&str> {
        self.stderr
            .lines()
            .filter(|line| line.starts_with("evtrace:"))
            .collect()
    }
}

impl fmt::Display for Finished {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            description,
            status,
            stdout,
            stderr,
            ..
        } = self;
        write!(
            out,
            "{description}: {status}\n--- stdout\n{stdout:.6000}\n--- stderr\n{stderr:.6000}"
        )
    }
}

fn jni_complaints(output: &str) -> usize {
    JNI_COMPLAINTS
        .iter()
        .map(|complaint| output.matches(complaint).count())
        .sum()
}

fn parse_fact<T: FromStr<Err: Debug>>(line: &str, key: &str) -> Option<T> {
    let value = line.strip_prefix(key)?.strip_prefix('=')?;
    Some(
        value
            .parse()
            .unwrap_or_else(|error| panic!("{line}: {error:?}")),
    )
}
