//! The rows on what the agent costs apart from its probes: start-up, an attach, and memory.

use std::time::Instant;

use evtrace_tests::{Jdk, Library, Scenario, Usage, jdks};

use crate::statistics::Estimate;
use crate::subject::{Subject, Tool, load};
use crate::table;

/// Prints how much later a program's first line comes, and its exit.
pub fn start_up(jdks: &[&Jdk], rounds: u32) {
    table(
        "Start-up: milliseconds added",
        &[
            "",
            "Control",
            "evtrace, until `main`",
            "evtrace, until the exit",
        ],
    );
    for jdk in jdks {
        let bare = Scenario::new(jdk, "Hello").unchecked_jni();
        let traced = bare.clone().traced();
        let samples: Vec<[[f64; 2]; 3]> = (0..rounds)
            .map(|_| [&bare, &traced, &bare].map(life_millis))
            .collect();
        let added = |run: usize, until: usize| {
            Estimate::mean(
                samples
                    .iter()
                    .map(|round| round[run][until] - round[0][until]),
            )
        };
        let control = added(2, 0);
        let [main, exit] = [0, 1].map(|until| added(1, until).cell_beside(Some(&control), 1));
        println!("| {jdk} | {} | {main} | {exit} |", control.cell(1));
    }
}

/// The milliseconds until `main` runs, and until the JVM has ended.
fn life_millis(scenario: &Scenario) -> [f64; 2] {
    let begin = Instant::now();
    let mut jvm = scenario.start();
    jvm.expect("hello");
    let main = begin.elapsed();
    jvm.finish();
    [main, begin.elapsed()].map(|time| 1e3 * time.as_secs_f64())
}

/// Prints the longest stall of a thread during the first attach to a JVM that has run H2.
pub fn attach_pause(chosen: &[&Jdk], rounds: u32) {
    table(
        "Attach: the longest pause in milliseconds",
        &["", "Control", "evtrace", "evtrace, worst round"],
    );
    let platform = chosen.iter().map(|&jdk| (jdk, false));
    let with_virtual = jdks()
        .iter()
        .filter(|jdk| jdk.version == 21)
        .map(|jdk| (jdk, true));
    for (jdk, is_virtual) in platform.chain(with_virtual) {
        let Some(scenario) = Library::H2.scenario(jdk) else {
            return;
        };
        let scenario = scenario.arg("virtual", is_virtual);
        let (control, attach): (Vec<f64>, Vec<f64>) =
            (0..rounds).map(|_| pauses(&scenario)).unzip();
        let worst = attach.iter().copied().fold(0.0, f64::max);
        let control = Estimate::mean(control);
        let attach = Estimate::mean(attach).cell_beside(Some(&control), 1);
        let threads = if is_virtual { ", virtual threads" } else { "" };
        println!(
            "| {jdk}{threads} | {} | {attach} | {worst:.1} |",
            control.cell(1)
        );
    }
}

/// The longest stall while nothing happens, and during an attach.
fn pauses(scenario: &Scenario) -> (f64, f64) {
    let mut subject = Subject::ready_for(scenario, &[]);
    subject.warm_up(1000);
    let mut watch = |tool| {
        subject.command("watch");
        subject.switch_on(tool);
        // What an attach sets off may outlast the command.
        std::thread::sleep(std::time::Duration::from_millis(200));
        subject.jvm.send("");
        subject.jvm.fact::<f64>("pause") / 1e6
    };
    // The first watch lets the compilers finish, which would take the watcher's processor.
    watch(Tool::Control);
    (watch(Tool::Control), watch(Tool::Evtrace))
}

/// Prints how much more memory a JVM has in use with the agent, once 2,000 threads have contended.
pub fn memory(jdks: &[&Jdk], rounds: u32) {
    table(
        "2,000 threads: resident megabytes added",
        &["", "Control", "evtrace"],
    );
    for jdk in jdks {
        let scenario = load(jdk, "FairLock")
            .arg("threads", 2000)
            .flag("-XX:+AlwaysPreTouch");
        let resident = |tool| {
            let mut subject = Subject::launch(&scenario, tool);
            subject.run(700);
            let usage = Usage::of(subject.jvm.pid()).expect("the JVM is running");
            usage.resident as f64 / 1e6
        };
        let samples: Vec<[f64; 3]> = (0..rounds)
            .map(|_| [Tool::Control, Tool::Evtrace, Tool::Control].map(resident))
            .collect();
        let [agent, control] =
            [1, 2].map(|run| Estimate::mean(samples.iter().map(|round| round[run] - round[0])));
        println!(
            "| {jdk} | {} | {} |",
            control.cell(1),
            agent.cell_beside(Some(&control), 1)
        );
    }
}
