//! `evtrace verify`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use evtrace_format::{EndReason, EventKind, Recording};
use evtrace_report::terminal;

use crate::output::{progress_bar, warn};

const EXAMPLES: &str = "\
Exit status: 0 if every trace is sound, 1 if one has a defect, 2 if one cannot be read at all.

Examples:
  evtrace verify trace.bin
  evtrace verify traces/";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Verify {
    /// Trace files, plain or compressed; folders of them; or - for standard input
    #[arg(value_name = "TRACE", required = true)]
    traces: Vec<PathBuf>,
}

impl Verify {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let mut all_sound = true;
        for recording in evtrace_format::open(&self.traces)? {
            all_sound &= verify(recording, &mut io::stdout().lock())?;
        }
        Ok(if all_sound {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }
}

/// Prints the verdict on one recording, and returns whether it is sound.
fn verify(mut recording: Recording, out: &mut impl Write) -> anyhow::Result<bool> {
    recording.audit();
    let bar = progress_bar(recording.progress().total)?;
    let (mut events, mut lost) = (0u64, 0u64);
    while let Some(event) = recording.next_event() {
        events += 1;
        if events % (1 << 16) == 0 {
            bar.set_position(recording.progress().read);
        }
        if let EventKind::Lost { count, .. } | EventKind::VmEventsLost { count } = event.kind {
            lost = lost.saturating_add(count);
        }
    }
    bar.finish_and_clear();
    let outcome = recording.outcome();
    let is_sound = !outcome
        .warnings
        .iter()
        .any(|warning| warning.problem.is_defect());

    write!(
        out,
        "{}",
        terminal::escape(&recording.paths()[0].to_string_lossy())
    )?;
    if recording.paths().len() > 1 {
        write!(out, " and {} more", recording.paths().len() - 1)?;
    }
    let verdict = if is_sound { "ok" } else { "FAILED" };
    let completeness = if outcome.complete {
        "complete"
    } else {
        "incomplete"
    };
    let ending = match outcome.reason {
        Some(EndReason::VmExit) => "ends with the JVM's exit",
        Some(EndReason::Stopped) => "was stopped",
        Some(EndReason::Duration) => "ends at its duration",
        Some(EndReason::Rolled) => "goes on in a later file",
        Some(EndReason::MaxSize) => "ends at maxsize",
        Some(EndReason::Fault) => "ends at a fault",
        None => "has no end",
    };
    writeln!(
        out,
        ": {verdict} ({events} events, {lost} lost, {completeness}, {ending})"
    )?;
    for warning in &outcome.warnings {
        let text = warning.to_string();
        if warning.problem.is_defect() {
            writeln!(io::stderr(), "defect: {}", terminal::escape(&text))?;
        } else {
            warn(&text);
        }
    }
    Ok(is_sound)
}
