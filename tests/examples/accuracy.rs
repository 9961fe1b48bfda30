//! Measures each site's share of the blame against the scenarios' own logs, and prints the tables
//! of docs/reference/accuracy.md.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use evtrace_tests::{Accuracy, CASES, Case, Contention, Finished, Jdk, evtrace, jdks};

/// Prints how close blame comes to the truth. Exits with 1 if a case misses its target.
#[derive(Parser)]
#[command(name = "scripts/accuracy")]
struct Args {
    /// Only the cases whose title contains one of these
    cases: Vec<String>,
    /// Only these JDK versions
    #[arg(long, value_delimiter = ',')]
    jdk: Vec<u32>,
    /// How to trace
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        default_value = "launch,attach,safe"
    )]
    mode: Vec<Mode>,
    /// Print every site's share on stderr
    #[arg(long)]
    verbose: bool,
    /// Copy each run's trace and log into this folder
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Mode {
    /// From launch, with the default options
    Launch,
    /// From launch, with holders=safe, which has no target
    Safe,
    /// By attaching once the sites are compiled
    Attach,
}

struct Measurement {
    mode: Mode,
    accuracy: Accuracy,
    missed: bool,
}

/// One case: its measurements on each JDK.
type Row = (&'static Case, Vec<Vec<Measurement>>);

fn main() -> std::io::Result<ExitCode> {
    let args = Args::parse();
    let jdks: Vec<&Jdk> = jdks()
        .iter()
        .filter(|jdk| args.jdk.is_empty() || args.jdk.contains(&jdk.version))
        .collect();
    let wanted = |case: &&Case| {
        args.cases.is_empty() || args.cases.iter().any(|word| case.title.contains(word))
    };
    let mut rows: Vec<Row> = Vec::new();
    for case in CASES.iter().filter(wanted) {
        let on = |jdk: &&Jdk| {
            let modes = args
                .mode
                .iter()
                .filter(|_| jdk.version >= case.contention.since());
            modes.map(|&mode| measure(case, jdk, mode, &args)).collect()
        };
        rows.push((case, jdks.iter().map(on).collect::<Result<_, _>>()?));
    }
    if rows.is_empty() || jdks.is_empty() {
        eprintln!("error: no case or no JDK matches");
        return Ok(ExitCode::from(2));
    }

    let modes: Vec<String> = args
        .mode
        .iter()
        .map(|mode| format!("{mode:?}").to_lowercase())
        .collect();
    println!(
        "Largest error in a site's share, in points ({}). Unknown time above 1% is in brackets,",
        modes.join(" / ")
    );
    println!("and a miss of the target is bold.\n");
    print_table(&jdks, &rows, |each| {
        each.iter().map(error_cell).collect::<Vec<_>>().join(" / ")
    });
    if args.mode.contains(&Mode::Launch) {
        let launch = |each: &[Measurement], cell: fn(&Accuracy) -> String| {
            each.iter()
                .filter(|one| one.mode == Mode::Launch)
                .map(|one| cell(&one.accuracy))
                .collect()
        };
        println!("\nPercent of the true waiting that the JVM does not report.\n");
        print_table(&jdks, &rows, |each| {
            launch(each, |accuracy| {
                format!("{:.0}", (100.0 - accuracy.seen).max(0.0))
            })
        });
        println!("\nHand-off in percent of the waiting (reported / true).\n");
        print_table(&jdks, &rows, |each| {
            launch(each, |accuracy| {
                format!("{:.0} / {:.0}", accuracy.handoff.1, accuracy.handoff.0)
            })
        });
    }
    let missed = rows
        .iter()
        .flat_map(|(_, cells)| cells)
        .flatten()
        .any(|one| one.missed);
    Ok(ExitCode::from(u8::from(missed)))
}

fn measure(case: &Case, jdk: &Jdk, mode: Mode, args: &Args) -> std::io::Result<Measurement> {
    let run = trace(case, jdk, mode);
    let accuracy = Accuracy::of(&run);
    let name = format!("{}, JDK {}, {mode:?}", case.title, jdk.version);
    let details = accuracy.to_string();
    eprintln!(
        "{name}: {}",
        if args.verbose {
            &details
        } else {
            details.lines().next().unwrap_or_default()
        }
    );
    if let Some(folder) = &args.keep {
        let words: Vec<&str> = name
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let stem = folder.join(words.join("-").to_lowercase());
        fs::create_dir_all(folder)?;
        fs::copy(run.trace().path(), stem.with_extension("bin"))?;
        fs::copy(run.path("truth.log"), stem.with_extension("log"))?;
    }
    let missed = mode != Mode::Safe && !accuracy.is_on_target(case.contention.target());
    Ok(Measurement {
        mode,
        accuracy,
        missed,
    })
}

fn trace(case: &Case, jdk: &Jdk, mode: Mode) -> Finished {
    let mut scenario = case.scenario(jdk).unchecked_jni();
    if matches!(
        case.contention,
        Contention::HotMonitor | Contention::HotLock
    ) {
        // Each run is judged alone here, so it needs more samples than in the tests.
        scenario = scenario.arg("millis", 8000);
    }
    match mode {
        Mode::Launch => scenario.traced().run(),
        Mode::Safe => scenario.traced_with("holders=safe").run(),
        Mode::Attach => {
            let mut jvm = scenario.gated().start();
            jvm.expect("ready");
            let (pid, out) = (
                jvm.pid().to_string(),
                jvm.trace().path().display().to_string(),
            );
            evtrace(["attach", &pid, "--detach", "-o", &out]).success();
            jvm.send("go");
            jvm.expect("done");
            evtrace(["stop", &pid]).success();
            jvm.finish()
        }
    }
}

fn error_cell(measurement: &Measurement) -> String {
    let mut cell = format!("{:.1}", measurement.accuracy.worst_error());
    if measurement.accuracy.unknown > 1.0 {
        cell += &format!(" ({:.0}%)", measurement.accuracy.unknown);
    }
    if measurement.missed {
        format!("**{cell}**")
    } else {
        cell
    }
}

fn print_table(jdks: &[&Jdk], rows: &[Row], cell: impl Fn(&[Measurement]) -> String) {
    let versions: Vec<String> = jdks
        .iter()
        .map(|jdk| format!("JDK {}", jdk.version))
        .collect();
    println!("| Case | {} |", versions.join(" | "));
    println!("|---|{}", "---|".repeat(jdks.len()));
    for (case, cells) in rows {
        let cells: Vec<String> = cells.iter().map(|each| cell(each)).collect();
        println!("| {} | {} |", case.title, cells.join(" | "));
    }
}
