//! The rows on the trace: its size, and the time and memory that a report of it takes.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use evtrace_tests::{Jdk, Scenario, Trace, Usage, evtrace_command, run_to_end};

use crate::statistics::Estimate;
use crate::subject::{Subject, Tool, load};
use crate::table;

/// An unpark, and the beginning and end of a park.
const EVENTS_PER_OPERATION: u64 = 3;

/// Prints the bytes per wait on the fair lock, and how fast each tool reads its own file.
pub fn size_and_speed(jdk: &Jdk, rounds: u32) {
    let columns = [
        "",
        "Waits",
        "Bytes per wait",
        "Million waits read per second",
        "Peak megabytes",
    ];
    table(&format!("Ten seconds of the fair lock, {jdk}"), &columns);
    let record = |tool| {
        let mut subject = Subject::launch(&load(jdk, "FairLock"), tool);
        subject.run(10_000);
        subject.finish()
    };
    let row = |label: &str, file: &Path, waits: u64, mut reader: Command| {
        let bytes = fs::metadata(file).expect("the file was just read").len() as f64 / waits as f64;
        let (seconds, megabytes) = cost(&mut reader, rounds);
        let speed = Estimate::mean(seconds.iter().map(|seconds| waits as f64 / seconds / 1e6));
        println!(
            "| {label} | {waits} | {bytes:.1} | {} | {megabytes:.0} |",
            speed.cell(2)
        );
    };

    let trace = record(Tool::Evtrace).trace();
    row(
        "`evtrace report --by holder-stack`",
        trace.path(),
        trace.report("kind").waits,
        report(&trace),
    );
    // `jfr view` came with JDK 21.
    if jdk.version >= 21 {
        let run = record(Tool::Jfr);
        let file = run.path("jfr.jfr");
        let mut view = Command::new(jdk.tool("jfr"));
        view.args(["view", "latencies-by-type"]).arg(&file);
        row(
            "`jfr view latencies-by-type`",
            &file,
            parks_in(jdk, &file),
            view,
        );
    }
}

/// Prints the cost of a report on a trace, and on one ten times as long.
pub fn scaling(jdk: &Jdk, rounds: u32) {
    let columns = [
        "Million events",
        "Events lost",
        "Seconds",
        "Nanoseconds per event",
        "Peak megabytes",
    ];
    table(
        "`evtrace report --by holder-stack` on longer traces",
        &columns,
    );
    for wanted in [10_000_000, 100_000_000] {
        let mut subject =
            Subject::launch(&load(jdk, "SelfUnpark").arg("threads", 1), Tool::Evtrace);
        let mut events = 0;
        while events < wanted {
            events += EVENTS_PER_OPERATION * subject.run(20).operations;
        }
        let trace = subject.finish().trace();
        let lost = trace.report("kind").lost_events;
        let (seconds, megabytes) = cost(&mut report(&trace), rounds);
        let mean = seconds.iter().sum::<f64>() / f64::from(rounds);
        let millions = events as f64 / 1e6;
        println!(
            "| {millions:.0} | {lost} | {mean:.2} | {:.0} | {megabytes:.0} |",
            1e3 * mean / millions
        );
    }
}

/// Prints the cost of a report on traces with very many threads, and with very many stacks.
pub fn crowds(jdk: &Jdk, rounds: u32) {
    let columns = ["Trace", "Waits", "Events lost", "Seconds", "Peak megabytes"];
    table("`evtrace report --by holder-stack` on crowds", &columns);
    let threads = [100_000, 1_000_000, 4_000_000].map(|count| ("ShortThreads", "threads", count));
    let threads = threads.into_iter().filter(|_| jdk.version >= 21);
    for (name, counted, count) in threads.chain([("ManyStacks", "stacks", 50_000)]) {
        let scenario = Scenario::new(jdk, name).arg(counted, count);
        let trace = scenario.unchecked_jni().traced().run().trace();
        let totals = trace.report("kind");
        let (seconds, megabytes) = cost(&mut report(&trace), rounds);
        let mean = seconds.iter().sum::<f64>() / f64::from(rounds);
        println!(
            "| {count} {counted} | {} | {} | {mean:.2} | {megabytes:.0} |",
            totals.waits, totals.lost_events
        );
    }
}

fn report(trace: &Trace) -> Command {
    let mut command = evtrace_command();
    command.args(["report", "--by", "holder-stack"]).arg(trace);
    command
}

fn parks_in(jdk: &Jdk, recording: &Path) -> u64 {
    let summary = run_to_end(Command::new(jdk.tool("jfr")).arg("summary").arg(recording)).success();
    let mut words = summary
        .stdout
        .split_whitespace()
        .skip_while(|&word| word != "jdk.ThreadPark");
    words
        .nth(1)
        .and_then(|count| count.parse().ok())
        .expect("a count of parks in the summary")
}

/// The seconds of each run of a command, and the most megabytes that any had in memory.
fn cost(command: &mut Command, rounds: u32) -> (Vec<f64>, f64) {
    let mut peak = 0;
    let mut run = || {
        let begin = Instant::now();
        let mut child = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("the reader starts");
        while let Some(usage) = Usage::of(child.id()) {
            peak = peak.max(usage.peak_resident);
            thread::sleep(Duration::from_millis(2));
        }
        assert!(
            child.wait().is_ok_and(|status| status.success()),
            "{command:?} failed"
        );
        begin.elapsed().as_secs_f64()
    };
    let seconds = (0..rounds).map(|_| run()).collect();
    (seconds, peak as f64 / 1e6)
}
