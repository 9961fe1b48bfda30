//! Measures what evtrace costs, beside JFR and async-profiler. Run it as `scripts/bench`.

mod footprint;
mod reading;
mod statistics;
mod subject;
mod throughput;
mod turns;

use clap::{Parser, ValueEnum};
use evtrace_tests::{Jdk, Library, async_profiler, jdks};

use subject::Tool;
use turns::{Method, Plan};

/// Measures what evtrace costs, beside JFR and async-profiler, and prints tables in Markdown.
#[derive(Parser)]
#[command(
    name = "scripts/bench",
    after_help = "Example: scripts/bench self-unpark --jdk 17 --rounds 3 --tools evtrace,jfr"
)]
struct Arguments {
    /// The rows to measure [default: all]
    rows: Vec<Row>,
    /// The versions of the JDKs to measure on
    #[arg(long = "jdk", value_delimiter = ',', default_value = "17,25")]
    versions: Vec<u32>,
    /// What to compare with a JVM that has no profiler [default: all]
    #[arg(long, value_delimiter = ',')]
    tools: Vec<Tool>,
    /// How often to measure each tool [default: depends on the row]
    #[arg(long, value_parser = clap::value_parser!(u32).range(2..))]
    rounds: Option<u32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Row {
    /// Time added to one unpark and park
    SelfUnpark,
    /// Throughput of 8 threads on a fair lock
    FairLock,
    /// Throughput of 8 threads on a hot monitor
    HotMonitor,
    /// Throughput of an executor hand-off
    HandOff,
    /// Throughput of 100,000 virtual threads on one monitor
    VirtualMonitor,
    /// Throughput without contention
    Uncontended,
    /// Throughput of H2, Derby, log4j, Logback and Tomcat
    Libraries,
    /// Time added to the start and exit of a JVM
    StartUp,
    /// The longest pause that an attach causes
    AttachPause,
    /// The agent's resident memory with 2,000 threads
    Memory,
    /// Trace bytes per wait, and the speed of the report
    Reading,
    /// The report on 10 and on 100 million events
    Scaling,
    /// The report on up to 4 million short virtual threads, and on 50,000 stacks
    Crowds,
}

fn main() {
    let mut arguments = Arguments::parse();
    if arguments.rows.is_empty() {
        arguments.rows = Row::value_variants().to_vec();
    }
    if arguments.tools.is_empty() {
        arguments.tools = Tool::value_variants().to_vec();
    }
    arguments
        .tools
        .retain(|&tool| tool != Tool::AsyncProfiler || async_profiler(subject::PEER_JAR).is_some());
    let chosen = jdks()
        .iter()
        .filter(|jdk| arguments.versions.contains(&jdk.version));
    let chosen: Vec<&Jdk> = chosen.collect();
    if chosen.is_empty() {
        eprintln!(
            "error: found none of the JDKs {:?}\nhelp: choose with --jdk",
            arguments.versions
        );
        std::process::exit(2);
    }

    println!("Brackets hold 95% confidence intervals. `≈` marks one that overlaps the control's.");
    for &row in &arguments.rows {
        measure(row, &chosen, &arguments);
    }
}

fn measure(row: Row, chosen: &[&Jdk], arguments: &Arguments) {
    let rounds = |usual| arguments.rounds.unwrap_or(usual);
    let plan = |method, warm_millis| Plan {
        tools: &arguments.tools,
        method,
        rounds: rounds(match method {
            Method::Launch => 4,
            Method::Rotate => 2,
        }),
        warm_millis,
    };
    let newest = chosen[chosen.len() - 1];
    match row {
        // A switched-off agent leaves its hooks behind, and these two rows would show their cost.
        Row::SelfUnpark => plan(Method::Launch, 150).added_time(chosen),
        Row::Uncontended => plan(Method::Launch, 1500).kept(chosen, "Uncontended", ""),
        Row::FairLock => plan(Method::Rotate, 500).kept(chosen, "FairLock", ""),
        Row::HotMonitor => plan(Method::Rotate, 500).kept(chosen, "HotMonitor", ""),
        Row::HandOff => plan(Method::Rotate, 500).kept(chosen, "HandOff", ""),
        Row::VirtualMonitor => {
            plan(Method::Launch, 2000).kept(&[newest], "VirtualMonitor", "threads=1")
        }
        Row::Libraries => plan(Method::Rotate, 5000).kept_by_libraries(chosen, &Library::ALL),
        Row::StartUp => footprint::start_up(chosen, rounds(30)),
        Row::AttachPause => footprint::attach_pause(chosen, rounds(3)),
        Row::Memory => footprint::memory(chosen, rounds(3)),
        Row::Reading => reading::size_and_speed(newest, rounds(3)),
        Row::Scaling => reading::scaling(newest, rounds(2)),
        Row::Crowds => reading::crowds(newest, rounds(2)),
    }
}

/// Prints a heading, and the head of a table.
fn table(title: &str, columns: &[&str]) {
    println!(
        "\n### {title}\n\n| {} |\n|{}",
        columns.join(" | "),
        "---|".repeat(columns.len())
    );
}
