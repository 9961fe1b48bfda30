//! `scripts/soak`: runs the `Chaos` scenario again and again, each time in another configuration.

mod plan;
mod run;

use std::panic;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;

use plan::Plan;

/// A run passes only with no crash or hang, the application's own results intact, flat memory, and
/// traces that verify. A failed run keeps its folder, with any hs_err file in it.
#[derive(Parser)]
#[command(name = "scripts/soak")]
struct Arguments {
    /// Start runs until this many minutes have passed
    #[arg(long, default_value_t = 60)]
    minutes: u64,
    /// Do this many runs instead
    #[arg(long, conflicts_with = "minutes")]
    runs: Option<u32>,
    /// The length of each run
    #[arg(long, default_value_t = 30)]
    seconds: u64,
    /// The first run's seed. With the same JDKs, a seed gives the same configuration and load
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// Leave out the agent, to learn whether a failure is the JVM's own
    #[arg(long)]
    no_agent: bool,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    // Builds before the clock starts.
    let _ = (
        evtrace_tests::evtrace_binary(),
        evtrace_tests::harness_jar(),
    );
    let start = Instant::now();
    let goes_on = |done: u32| match arguments.runs {
        Some(runs) => done < runs,
        None => start.elapsed().as_secs() < 60 * arguments.minutes,
    };

    let (mut done, mut failed) = (0, Vec::new());
    while goes_on(done) {
        let seed = arguments.seed + done;
        let plan = Plan::new(seed, !arguments.no_agent);
        println!("seed {seed}: {plan}");
        match panic::catch_unwind(|| run::run(&plan, Duration::from_secs(arguments.seconds))) {
            Ok(summary) => println!("  ok: {summary}"),
            Err(_) => {
                println!(
                    "  FAILED: scripts/soak --runs 1 --seconds {} --seed {seed}",
                    arguments.seconds
                );
                failed.push(seed);
            }
        }
        done += 1;
    }
    let minutes = start.elapsed().as_secs_f64() / 60.0;
    println!("{done} runs in {minutes:.1} minutes; failed seeds: {failed:?}");
    if failed.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
