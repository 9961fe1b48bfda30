//! A JVM that runs the `Throughput` scenario, and the profilers that can be put on it.

use clap::ValueEnum;
use evtrace_tests::{
    Finished, Jdk, Jvm, Scenario, Trace, async_profiler, evtrace_command, run_to_end,
};
use rustix::process::Signal;

/// async-profiler's Java API, which carries its library.
pub const PEER_JAR: &str = "async-profiler.jar";

/// What is compared with no profiler.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Tool {
    /// No profiler again, to show the noise
    Control,
    /// evtrace with its defaults
    Evtrace,
    /// evtrace with holders=safe
    Safe,
    /// JFR's monitor and park events, without a threshold
    Jfr,
    /// async-profiler with lock=0
    AsyncProfiler,
}

impl Tool {
    pub fn title(self) -> &'static str {
        match self {
            Self::Control => "Control",
            Self::Evtrace => "evtrace",
            Self::Safe => "`holders=safe`",
            Self::Jfr => "JFR",
            Self::AsyncProfiler => "async-profiler",
        }
    }

    /// How long a load runs before the tool has its lasting cost. The sampler of evtrace slows down
    /// after a recording's first second.
    pub fn settling_millis(self) -> u32 {
        if self.holders().is_some() { 1300 } else { 100 }
    }

    /// The value of the agent's option, if this is evtrace.
    fn holders(self) -> Option<&'static str> {
        match self {
            Self::Evtrace => Some("full"),
            Self::Safe => Some("safe"),
            _ => None,
        }
    }

    /// The name by which the scenario starts it, if this is another profiler.
    fn peer(self) -> Option<&'static str> {
        match self {
            Self::Jfr => Some("jfr"),
            Self::AsyncProfiler => Some("async-profiler"),
            _ => None,
        }
    }
}

/// The `Throughput` scenario on a class of `harness.loads`.
pub fn load(jdk: &Jdk, name: &str) -> Scenario {
    Scenario::new(jdk, "Throughput").arg("load", name)
}

/// What was done in some time.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub operations: u64,
    nanos: u64,
}

impl Work {
    pub fn millis(self) -> u32 {
        (self.nanos / 1_000_000) as u32
    }

    pub fn nanos_each(self) -> f64 {
        self.nanos as f64 / self.operations as f64
    }
}

impl std::ops::AddAssign for Work {
    fn add_assign(&mut self, more: Self) {
        self.operations += more.operations;
        self.nanos += more.nanos;
    }
}

/// A JVM whose workers rest until they are told to run.
pub struct Subject {
    pub jvm: Jvm,
    tool: Tool,
}

impl Subject {
    /// Starts a JVM that has the tool on from the beginning.
    pub fn launch(scenario: &Scenario, tool: Tool) -> Self {
        let mut subject = match tool.holders() {
            Some(holders) => Self::ready_for(
                &scenario.clone().traced_with(&format!("holders={holders}")),
                &[],
            ),
            None => Self::ready_for(scenario, &[tool]),
        };
        if tool.peer().is_some() {
            subject.switch_on(tool);
        }
        subject.tool = tool;
        subject
    }

    /// Starts a JVM in which the tools are off, but can be switched on.
    pub fn ready_for(scenario: &Scenario, tools: &[Tool]) -> Self {
        let jar = (tools.contains(&Tool::AsyncProfiler))
            .then(|| async_profiler(PEER_JAR))
            .flatten();
        // A fixed heap keeps its growth out of the comparison.
        let scenario = scenario
            .clone()
            .unchecked_jni()
            .flags(&["-Xms256m", "-Xmx256m"]);
        let mut jvm = scenario.class_path(jar).start();
        jvm.expect("ready");
        Self {
            jvm,
            tool: Tool::Control,
        }
    }

    pub fn switch_on(&mut self, tool: Tool) {
        self.tool = tool;
        if let Some(peer) = tool.peer() {
            self.command(&format!("start {peer}"));
        } else if let Some(holders) = tool.holders() {
            let mut attach = evtrace_command();
            attach.args([
                "attach",
                &self.jvm.pid().to_string(),
                "--detach",
                "--holders",
                holders,
                "-o",
            ]);
            run_to_end(attach.arg(self.jvm.trace())).success();
        }
    }

    /// Returns the trace, if the tool was evtrace.
    pub fn switch_off(&mut self) -> Option<Trace> {
        let tool = std::mem::replace(&mut self.tool, Tool::Control);
        if tool.peer().is_some() {
            self.command("stop");
        }
        tool.holders().map(|_| {
            run_to_end(evtrace_command().args(["stop", &self.jvm.pid().to_string()])).success();
            self.jvm.trace()
        })
    }

    /// Stops the whole process.
    pub fn freeze(&self) {
        self.jvm.signal(Signal::STOP);
    }

    pub fn thaw(&self) {
        self.jvm.signal(Signal::CONT);
    }

    pub fn run(&mut self, millis: u32) -> Work {
        self.jvm.send(&format!("run {millis}"));
        Work {
            operations: self.jvm.fact("operations"),
            nanos: self.jvm.fact("nanos"),
        }
    }

    /// Runs in several slices, so that the JIT also sees how a slice ends.
    pub fn warm_up(&mut self, millis: u32) {
        let mut work = Work::default();
        while work.millis() < millis {
            work += self.run(millis / 5);
        }
    }

    /// Sends a command that the scenario answers with `ok`.
    pub fn command(&mut self, line: &str) {
        self.jvm.send(line);
        self.jvm.expect("ok");
    }

    /// Ends the JVM, with its tool's file complete.
    pub fn finish(mut self) -> Finished {
        if self.tool.peer().is_some() {
            self.switch_off();
        }
        self.jvm.finish()
    }
}
