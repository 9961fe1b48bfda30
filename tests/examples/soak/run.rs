//! One run of the chaos load. It panics if anything is amiss.

use std::fs;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use evtrace_tests::{Archive, Jvm, Scenario, Trace, evtrace, harness_jar};
use rustix::process::Signal;

use crate::plan::{Dice, Plan, Tracing, UNLOCK};

/// A heap that is resident from the start, so that growth is native memory.
const HEAP: [&str; 3] = ["-Xms96m", "-Xmx96m", "-XX:+AlwaysPreTouch"];
/// The JVM needs scratch memory for each frame of a stack that it inspects, and keeps it. With the
/// default size, the overflowing threads make JDK 8 grow by up to 130 MiB without any agent.
const SMALL_STACKS: &str = "-Xss256k";
/// JDK 25 cannot tell the agent these threads' monitors. An attach meets some by chance, and says so.
const LIMIT_OF_ATTACH: &str = "virtual threads were blocked on a monitor when tracing began";
/// The overflowing threads make megabytes of new stacks a second at this depth, more than the plans'
/// small `memory` is meant for. Like lost events, those without room must be counted and shown.
const DEEP_STACKS: &str = "depth=2048";
const LIMIT_OF_MEMORY: &str = "stacks or names found no room";
/// `-javaagent` adds this module, and an archive must be made with the modules that it is used with.
const INSTRUMENT: &str = "--add-modules=java.instrument";
const STEP: Duration = Duration::from_millis(400);
const STRETCHES: usize = 8;
/// What a JVM that is still warming up may add, with the agent's caches as they fill.
const ALLOWED_GROWTH_MIB: i64 = 32;

#[derive(Clone, Copy)]
enum Action {
    Rest,
    ExhaustHeap,
    /// Makes the JVM print its threads, and ask the agent for a monitor dump.
    Quit,
    Command(&'static [&'static str]),
    StartOrStop,
}

pub fn run(plan: &Plan, length: Duration) -> String {
    let mut flags = [&[UNLOCK, SMALL_STACKS][..], &HEAP, &plan.flags].concat();
    flags.extend(plan.sharing.map(|_| INSTRUMENT));
    let archive = plan
        .sharing
        .map(|way| Archive::create(plan.jdk, way, &flags));
    let mut run = Run::start(plan, &flags, archive.as_ref());
    let mut dice = Dice(u64::from(plan.seed) << 32);
    let mut resident = Vec::new();
    let start = Instant::now();
    while start.elapsed() < length || resident.len() < STRETCHES {
        sleep(STEP);
        resident.push(resident_kib(&run.jvm));
        let rare = dice.pick(&[
            Action::ExhaustHeap,
            Action::Quit,
            Action::Command(&["mark", "chaos"]),
            Action::Command(&["snapshot"]),
            Action::Command(&["status"]),
        ]);
        run.act(dice.pick(&[Action::Rest, Action::StartOrStop, rare]));
    }
    run.jvm.send("end");
    run.await_word("intact");
    let finished = run.jvm.finish();
    let is_expected = |message: &str| {
        message.contains(LIMIT_OF_ATTACH)
            || (plan.options.contains(DEEP_STACKS) && message.contains(LIMIT_OF_MEMORY))
    };
    assert!(
        (finished.agent_messages().iter()).all(|message| is_expected(message)),
        "the agent complained: {finished}"
    );

    let growth = growth_mib(&resident);
    assert!(
        growth <= ALLOWED_GROWTH_MIB,
        "memory grew by {growth} MiB; in KiB: {resident:?}"
    );
    let (mut waits, mut lost) = (0, 0);
    for trace in run.traces.iter().map(Trace::at) {
        trace.command("verify", &[]).success();
        // `holders=safe` cannot see waits for classes.
        let report = trace.report_with("lock-class", &["--except-kind", "class-init"]);
        assert!(
            report.complete && report.deadlocks.is_empty(),
            "{trace:?}: {report:?}"
        );
        waits += report.waits;
        lost += report.lost_events;
    }
    assert!(waits > 0 || run.traces.is_empty(), "no trace has a wait");
    format!(
        "{} traces, {waits} waits, {lost} events lost, memory {growth:+} MiB",
        run.traces.len()
    )
}

struct Run<'a> {
    plan: &'a Plan,
    jvm: Jvm,
    /// A folder for each recording.
    traces: Vec<PathBuf>,
    is_recording: bool,
}

impl<'a> Run<'a> {
    fn start(plan: &'a Plan, flags: &[&str], archive: Option<&Archive>) -> Self {
        let mut scenario = Scenario::new(plan.jdk, "Chaos")
            .arg("seed", plan.seed)
            .flags(flags)
            .flag(format!("-javaagent:{}", harness_jar().display()))
            // Freed memory that sits in other arenas would look like growth.
            .env("MALLOC_ARENA_MAX", "2");
        if let Some(archive) = archive {
            scenario = archive.apply(scenario);
        }
        if !plan.checks_jni {
            scenario = scenario.unchecked_jni();
        }
        let is_recording = matches!(plan.tracing, Tracing::FromLaunch | Tracing::Both);
        if is_recording {
            scenario = scenario.traced_with(&plan.options);
        }
        let mut jvm = scenario.start();
        jvm.expect("running");
        let traces = is_recording
            .then(|| jvm.folder().to_owned())
            .into_iter()
            .collect();
        let mut run = Self {
            plan,
            jvm,
            traces,
            is_recording,
        };
        if plan.tracing == Tracing::AttachCycles {
            run.attach();
        }
        run
    }

    fn act(&mut self, action: Action) {
        let cycles = matches!(self.plan.tracing, Tracing::AttachCycles | Tracing::Both);
        match action {
            Action::ExhaustHeap => {
                self.jvm.send("exhaust");
                self.await_word("running");
            }
            Action::Quit => self.jvm.signal(Signal::QUIT),
            Action::Command(words) if self.is_recording => self.command(words[0], &words[1..]),
            Action::StartOrStop if cycles && self.is_recording => {
                self.command("stop", &[]);
                self.is_recording = false;
            }
            Action::StartOrStop if cycles => self.attach(),
            _ => {}
        }
    }

    /// A thread dump can leave the scenario's answer in the middle of one of its lines.
    fn await_word(&mut self, word: &str) {
        while !self.jvm.read_line().ends_with(word) {}
    }

    fn attach(&mut self) {
        let folder = self
            .jvm
            .folder()
            .join(format!("attach-{}", self.traces.len()));
        fs::create_dir(&folder).expect("a writable folder");
        let mut flags = vec![
            "--detach".to_owned(),
            format!("--output={}", folder.display()),
        ];
        flags.extend(
            self.plan
                .options
                .split(',')
                .map(|option| format!("--{option}")),
        );
        self.command(
            "attach",
            &flags.iter().map(String::as_str).collect::<Vec<_>>(),
        );
        self.traces.push(folder);
        self.is_recording = true;
    }

    fn command(&self, name: &str, rest: &[&str]) {
        evtrace([&[name, &self.jvm.pid().to_string()], rest].concat()).success();
    }
}

fn resident_kib(jvm: &Jvm) -> i64 {
    let status = fs::read_to_string(format!("/proc/{}/status", jvm.pid())).unwrap_or_default();
    let kib = status.lines().find_map(|line| {
        line.strip_prefix("RssAnon:")?
            .trim_end_matches("kB")
            .trim()
            .parse::<i64>()
            .ok()
    });
    kib.unwrap_or_else(|| panic!("the JVM has died: {}", jvm.stderr()))
}

/// The growth over the run at the median pace of its stretches. A leak shows in most of them, while
/// a large compilation or a first full collection moves the JVM's own size once.
fn growth_mib(samples_kib: &[i64]) -> i64 {
    let floor = |index| {
        let range =
            samples_kib.len() * index / STRETCHES..samples_kib.len() * (index + 1) / STRETCHES;
        samples_kib[range]
            .iter()
            .min()
            .expect("a sample for each stretch")
    };
    let mut steps: Vec<i64> = (1..STRETCHES)
        .map(|index| floor(index) - floor(index - 1))
        .collect();
    steps.sort();
    steps[steps.len() / 2] * steps.len() as i64 / 1024
}
