//! Runs a program to its end, within a time limit.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT};
use signal_hook::flag::register_conditional_default;

use crate::{evtrace_binary, machine};

/// Far more than anything here takes on a busy machine: it only turns a hang into a failure.
pub(crate) const TIME_LIMIT: Duration = Duration::from_secs(90);

/// What a program left behind. Bytes that are not UTF-8 are replaced.
#[derive(Clone, Debug)]
pub struct Output {
    /// How it ended.
    pub status: ExitStatus,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Output {
    /// Asserts an exit with this status.
    #[track_caller]
    pub fn code(self, expected: i32) -> Self {
        assert_eq!(self.status.code(), Some(expected), "{self}");
        self
    }

    /// Asserts an exit with status 0.
    #[track_caller]
    pub fn success(self) -> Self {
        self.code(0)
    }
}

impl fmt::Display for Output {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            status,
            stdout,
            stderr,
        } = self;
        write!(
            out,
            "{status}\n--- stdout\n{stdout:.6000}\n--- stderr\n{stderr:.6000}"
        )
    }
}

/// Runs `evtrace` with these arguments, whatever its exit status.
#[track_caller]
pub fn evtrace(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Output {
    run_to_end(evtrace_command().args(args))
}

/// The `evtrace` command with an empty stdin, to be given arguments and passed to [`run_to_end`].
pub fn evtrace_command() -> Command {
    let mut command = Command::new(evtrace_binary());
    command.stdin(Stdio::null());
    command
}

/// Runs any program and collects its output, whatever its exit status.
#[track_caller]
pub fn run_to_end(command: &mut Command) -> Output {
    let _claim = machine::shared();
    // Files, unlike pipes, neither fill up nor stay open in a grandchild's hands.
    let (stdout, stderr) = (Capture::new(), Capture::new());
    let mut child = spawn(command.stdout(stdout.stdio()).stderr(stderr.stdio()));
    let (status, in_time) = wait_or_kill(&mut child, Instant::now() + TIME_LIMIT);
    let output = Output {
        status,
        stdout: stdout.text(),
        stderr: stderr.text(),
    };
    assert!(in_time, "{command:?} hung: {output}");
    output
}

/// Polls until the condition holds. `what` completes "gave up waiting until".
#[track_caller]
pub fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + TIME_LIMIT;
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub(crate) fn spawn(command: &mut Command) -> Child {
    stop_ignoring_signals();
    match command.spawn() {
        Ok(child) => child,
        Err(error) => panic!("cannot start {command:?}: {error}"),
    }
}

/// `nohup` and a shell's background jobs ignore these signals. Our children would inherit that,
/// and `-Xcheck:jni` would remark on it on stdout. A handler, unlike that, ends with `exec`.
fn stop_ignoring_signals() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        for signal in [SIGHUP, SIGINT, SIGQUIT] {
            register_conditional_default(signal, Arc::new(true.into()))
                .expect("a signal that can be handled");
        }
    });
}

/// The child's status, and whether it ended by itself.
pub(crate) fn wait_or_kill(child: &mut Child, deadline: Instant) -> (ExitStatus, bool) {
    loop {
        if let Some(status) = child.try_wait().expect("the process is our child") {
            return (status, true);
        }
        if Instant::now() >= deadline {
            let _ = child.kill();
            return (child.wait().expect("the process is our child"), false);
        }
        thread::sleep(Duration::from_millis(2));
    }
}

/// A nameless file that takes a child's output.
struct Capture(File);

impl Capture {
    fn new() -> Self {
        Self(tempfile::tempfile().expect("a temporary file"))
    }

    fn stdio(&self) -> Stdio {
        self.0.try_clone().expect("a free descriptor").into()
    }

    fn text(mut self) -> String {
        let mut bytes = Vec::new();
        self.0.rewind().expect("a seekable file");
        self.0.read_to_end(&mut bytes).expect("a readable file");
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
