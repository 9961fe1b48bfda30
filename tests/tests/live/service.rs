//! A JVM to attach to, and commands that run beside the test.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command};

use evtrace_tests::{Jdk, Jvm, Output, Scenario, Trace, evtrace_command, run_to_end, until};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

/// Where [`Service::contend`] waits.
pub const WAITER: &str = "harness.sites.BlockSites.second";

/// A JVM that contends on request.
pub struct Service {
    pub jvm: Jvm,
    /// The JVM's own, also when it runs under a wrapper.
    pub pid: u32,
    /// Where commands run, and their `TMPDIR`.
    pub folder: TempDir,
}

pub fn on_request(jdk: &Jdk) -> Scenario {
    Scenario::new(jdk, "OnRequest")
}

impl Service {
    pub fn start(jdk: &Jdk) -> Self {
        Self::ready(on_request(jdk).start())
    }

    pub fn ready(mut jvm: Jvm) -> Self {
        jvm.expect("ready");
        Self::new(jvm)
    }

    pub fn new(jvm: Jvm) -> Self {
        Self {
            pid: jvm.pid(),
            jvm,
            folder: TempDir::new().unwrap(),
        }
    }

    /// Causes exactly this many waits at [`WAITER`].
    pub fn contend(&mut self, waits: u64) {
        self.contend_with(waits, "");
    }

    pub fn contend_with(&mut self, waits: u64, arguments: &str) {
        self.jvm.send(&format!("waits={waits} {arguments}"));
        assert_eq!(self.jvm.fact::<u64>("waits"), waits);
    }

    /// `evtrace NAME PID ARGUMENTS...`, for words such as `attach --detach`.
    pub fn command(&self, words: &str) -> Command {
        let mut words = words.split_whitespace();
        let mut command = evtrace_command();
        command
            .args(words.next())
            .arg(self.pid.to_string())
            .args(words);
        command
            .current_dir(&self.folder)
            .env("TMPDIR", self.folder.path());
        command
    }

    #[track_caller]
    pub fn evtrace(&self, words: &str) -> Output {
        run_to_end(&mut self.command(words))
    }

    #[track_caller]
    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(
            &self
                .evtrace(&format!("{name} --format json"))
                .success()
                .stdout,
        )
        .unwrap()
    }

    #[track_caller]
    pub fn is_recording(&self) -> bool {
        self.json("status")["recording"] == true
    }

    /// Starts `attach` in the foreground, and waits until it records.
    pub fn attach(&self, arguments: &str) -> Background {
        let attach = Background::start(&mut self.command(&format!("attach {arguments}")));
        until("the recording begins", || {
            attach.stderr().contains("Recording")
        });
        attach
    }

    pub fn trace(&self, name: &str) -> Trace {
        Trace::at(self.folder.path().join(name))
    }

    /// Ends the JVM, which must have printed nothing but its own lines, such as no thread dump.
    #[track_caller]
    pub fn finish_undisturbed(self) {
        let finished = self.jvm.finish();
        // JDK 8's launcher trips -Xcheck:jni itself; `finish` has seen that we add nothing to it.
        let own = ["ready", "waits=", "WARNING in native method"];
        let is_own = |line: &str| own.iter().any(|start| line.starts_with(start));
        assert!(finished.stdout.lines().all(is_own), "{finished}");
    }
}

/// The waits at [`WAITER`].
#[track_caller]
pub fn scripted_waits(trace: &Trace) -> u64 {
    scripted_waits_at(trace, "BlockSites")
}

/// The waits at the second of the `sites` in a complete trace, which must blame no method but the first.
/// On a busy machine the hold can be over before the waiter runs again, so some may be all hand-off.
#[track_caller]
pub fn scripted_waits_at(trace: &Trace, sites: &str) -> u64 {
    let [holder, waiter] = ["first", "second"].map(|site| format!("harness.sites.{sites}.{site}"));
    let report = trace.report("waiter-method,holder-method");
    assert!(report.complete, "{report:#?}");
    for row in report.rows_under(&[&waiter]) {
        assert!(
            row.key[1] == holder || row.key[1].starts_with('['),
            "{report:#?}"
        );
    }
    let by_waiter = trace.report("waiter-method");
    by_waiter
        .rows_under(&[&waiter])
        .iter()
        .map(|row| row.waits)
        .sum()
}

/// Asserts a refusal that names its cause.
#[track_caller]
pub fn assert_refused(output: Output, cause: &str) {
    let output = output.code(2);
    assert!(
        output.stderr.contains(cause),
        "expected {cause:?}: {output}"
    );
    assert_eq!(output.stdout, "");
}

/// The names in a folder, sorted.
pub fn names(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<String> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

/// A command that runs beside the test. Dropping it kills it.
pub struct Background {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Background {
    pub fn start(command: &mut Command) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let writer = |file: &NamedTempFile| -> File { file.reopen().unwrap() };
        let child = command
            .stdout(writer(&stdout))
            .stderr(writer(&stderr))
            .spawn()
            .unwrap();
        Self {
            child,
            stdout,
            stderr,
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stdout).unwrap()).into_owned()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into_owned()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    #[track_caller]
    pub fn end_with(self, signal: Signal) -> Output {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self.wait()
    }

    #[track_caller]
    pub fn wait(mut self) -> Output {
        until("the command ends", || !self.is_running());
        Output {
            status: self.child.wait().unwrap(),
            stdout: self.stdout(),
            stderr: self.stderr(),
        }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
