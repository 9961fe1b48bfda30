//! Describes how to launch a scenario of the Java harness.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::command::TIME_LIMIT;
use crate::{Jdk, Output, agent_library, harness_jar, run_to_end};

/// The trace of a [`Scenario::traced`] run, in its folder.
pub(crate) const TRACE_FILE: &str = "trace.bin";
/// The scenario's own log, in its folder.
pub(crate) const TRUTH_FILE: &str = "truth.log";

/// A class of `harness.scenarios`, and the JVM to run it in. By default that has no agent, runs
/// under `-Xcheck:jni`, and works in a new temporary folder.
#[derive(Clone, Debug)]
#[must_use]
pub struct Scenario {
    jdk: Jdk,
    name: String,
    args: Vec<String>,
    flags: Vec<String>,
    class_path: Vec<PathBuf>,
    env: Vec<(String, OsString)>,
    check_jni: bool,
    pub(crate) time_limit: Duration,
}

impl Scenario {
    /// The scenario of this simple class name.
    pub fn new(jdk: &Jdk, name: &str) -> Self {
        Self {
            jdk: jdk.clone(),
            name: name.to_owned(),
            args: Vec::new(),
            flags: Vec::new(),
            class_path: vec![harness_jar().to_owned()],
            env: Vec::new(),
            check_jni: true,
            time_limit: TIME_LIMIT,
        }
    }

    /// Passes `key=value` to the scenario. Of equal keys the last counts.
    pub fn arg(mut self, key: &str, value: impl Display) -> Self {
        self.args.push(format!("{key}={value}"));
        self
    }

    /// Passes several `key=value` words, separated by spaces.
    pub fn args(mut self, words: &str) -> Self {
        self.args
            .extend(words.split_whitespace().map(str::to_owned));
        self
    }

    /// Makes the scenario print `ready` after its warm-up and `done` after its run, and each time
    /// wait for a line.
    pub fn gated(self) -> Self {
        self.arg("gated", true)
    }

    /// Passes an option to the JVM.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Passes options to the JVM.
    pub fn flags(self, flags: &[&str]) -> Self {
        flags
            .iter()
            .fold(self, |scenario, &flag| scenario.flag(flag))
    }

    /// Loads the agent with its defaults, writing to [`Finished::trace`](crate::Finished::trace).
    pub fn traced(self) -> Self {
        self.agent(&format!("out={TRACE_FILE}"))
    }

    /// As [`Self::traced`], with more options, such as `depth=8,holders=safe`.
    pub fn traced_with(self, options: &str) -> Self {
        self.agent(&format!("out={TRACE_FILE},{options}"))
    }

    /// Loads the agent with exactly these options, which may be none.
    pub fn agent(self, options: &str) -> Self {
        let separator = if options.is_empty() { "" } else { "=" };
        self.flag(format!(
            "-agentpath:{}{separator}{options}",
            agent_library().display()
        ))
    }

    /// Adds jars or folders to the class path.
    pub fn class_path(mut self, entries: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.class_path
            .extend(entries.into_iter().map(|entry| entry.as_ref().to_owned()));
        self
    }

    /// Sets a variable of the JVM's environment.
    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.env.push((name.to_owned(), value.into()));
        self
    }

    /// Leaves out `-Xcheck:jni`, for measurements and for other vendors' native code.
    pub fn unchecked_jni(mut self) -> Self {
        self.check_jni = false;
        self
    }

    /// Sets how long any one wait for the JVM may take before it counts as a hang.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    /// The program and its arguments, for running it through another command.
    pub fn command_line(&self) -> Vec<OsString> {
        let class_path = std::env::join_paths(&self.class_path).expect("paths without colons");
        let mut words = vec![self.jdk.tool("java").into(), "-cp".into(), class_path];
        words.extend(self.check_jni.then(|| "-Xcheck:jni".into()));
        words.extend(self.flags.iter().map(OsString::from));
        words.extend(["harness.Main", &self.name].map(OsString::from));
        words.extend(self.args.iter().map(OsString::from));
        words
    }

    /// The output of a launch with as many arguments, but no agent and no such scenario. The
    /// launcher of JDK 8 earns a warning from `-Xcheck:jni` for each argument.
    pub(crate) fn launch_only(&self) -> Output {
        let bare = Self {
            name: "Absent".to_owned(),
            flags: Vec::new(),
            ..self.clone()
        };
        run_to_end(bare.command(&[]).stdin(Stdio::null()))
    }

    pub(crate) fn command(&self, wrapper: &[&str]) -> Command {
        let mut words: Vec<OsString> = wrapper.iter().map(OsString::from).collect();
        words.extend(self.command_line());
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .arg(format!("truth={TRUTH_FILE}"))
            .env_remove("JAVA_TOOL_OPTIONS")
            .envs(self.env.iter().cloned());
        command
    }
}

impl Display for Scenario {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (args, flags) = (self.args.join(" "), self.flags.join(" "));
        write!(out, "{} {args} on {} {flags}", self.name, self.jdk)
    }
}
