//! `evtrace status`: describes a JVM's recording.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use evtrace_control::messages;
use evtrace_report::terminal::escape;
use evtrace_report::units::{count, duration};
use indicatif::HumanBytes;

use crate::client::agent::Target;
use crate::client::remote_trace::RemoteTrace;
use crate::client::trace_name::describe;
use crate::output::recording::describe_end;
use crate::output::{Format, print_json};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evtrace status 4242
  evtrace status 4242 --format json")]
pub struct Status {
    #[command(flatten)]
    target: Target,
    /// The form of the output
    #[arg(long, value_enum, default_value_t, value_parser = crate::values::choice::<Format>())]
    format: Format,
}

#[derive(serde::Serialize)]
struct StatusJson<'a> {
    pid: u32,
    recording: bool,
    #[serde(flatten)]
    status: Option<&'a messages::Status>,
}

impl Status {
    pub fn run(self) -> Result<()> {
        let agent = self.target.open()?;
        let jvm = &agent.jvm;
        let status = agent.status()?;
        if self.format == Format::Json {
            let recording = status.as_ref().is_some_and(|status| status.ended.is_none());
            return print_json(&StatusJson {
                pid: jvm.pid(),
                recording,
                status: status.as_ref(),
            });
        }
        let mut out = io::stdout().lock();
        let Some(status) = status else {
            return Ok(writeln!(out, "{jvm} is not recording.")?);
        };
        let limit = status
            .duration_ns
            .map(|limit| format!(" of {}", duration(limit)))
            .unwrap_or_default();
        match status.ended {
            Some(_) => writeln!(out, "{jvm} is not recording. {}.", describe_end(&status))?,
            None if status.delayed => {
                writeln!(out, "{jvm} will be recording once its delay is over.")?
            }
            None => writeln!(
                out,
                "{jvm} is recording: {}{limit}.",
                duration(status.elapsed_ns)
            )?,
        }
        let files = RemoteTrace::of(jvm, &status).map(|trace| trace.files_for_us(jvm));
        for (label, text) in details(&status, &files.unwrap_or_default()) {
            writeln!(out, "  {label:<12} {}", escape(&text))?;
        }
        Ok(())
    }
}

fn details(status: &messages::Status, files: &[PathBuf]) -> Vec<(&'static str, String)> {
    let (events, lost) = (count(status.events), count(status.lost_events));
    let (background, probes) = (duration(status.background_ns), duration(status.probes_ns));
    let mut lines = vec![
        (
            "Trace",
            format!("{} ({})", describe(files), HumanBytes(status.bytes)),
        ),
        ("Events", format!("{events} written, {lost} lost")),
        (
            "Cost",
            format!("{background} in the agent's threads, {probes} in the application's"),
        ),
        ("Memory", HumanBytes(status.memory_bytes).to_string()),
    ];
    let stacks = status.stack_hits.saturating_add(status.stack_misses);
    if stacks > 0 {
        let rate = 100.0 * status.stack_hits as f64 / stacks as f64;
        lines.push((
            "Stack cache",
            format!("{rate:.1}% hits in {} stacks", count(stacks)),
        ));
    }
    for mechanism in &status.mechanisms {
        lines.extend(
            mechanism
                .off
                .iter()
                .map(|why| ("Off", format!("{}: {why}", mechanism.name))),
        );
    }
    lines.extend(
        status
            .notices
            .iter()
            .map(|notice| ("Notice", notice.clone())),
    );
    lines.extend(
        status
            .file_changes
            .iter()
            .map(|change| ("Files", change.clone())),
    );
    lines
}
