//! `evtrace stop`, `status` and `mark`: control of a recording under way.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use evtrace_format::EndReason;
use evtrace_format::control::{self, Command};
use evtrace_report::terminal::escape;
use evtrace_report::units::{count, duration};
use indicatif::HumanBytes;

use super::agent::{Agent, Target};
use super::remote_trace::{RemoteTrace, Stage, Staged};
use super::trace_name::{TraceName, describe};
use super::{Format, print_json, say};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evtrace stop 4242
  evtrace stop 4242 -o trace.bin    Also bring the trace here, out of a container")]
pub struct Stop {
    #[command(flatten)]
    target: Target,
    /// Copy the trace to this file or folder
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Stop {
    pub fn run(self) -> Result<()> {
        let agent = self.target.open()?;
        let jvm = &agent.jvm;
        let wanted = self
            .output
            .map(|output| TraceName::chosen(Some(&output)))
            .transpose()?;
        let wanted = wanted.map(|name| name.for_pid(jvm.pid()));
        let status = match agent.status()? {
            Some(status) if status.ended.is_none() => agent.ask(Command::Stop)?,
            over => over,
        };
        let status = status.ok_or_else(|| not_recording(&agent))?;
        warn_of_notices(&status);
        let ending = describe_end(&status);
        let trace = match RemoteTrace::of(jvm, &status) {
            Ok(trace) => trace,
            Err(error) if wanted.is_some() => return Err(error),
            Err(_) => {
                return Ok(writeln!(
                    io::stdout(),
                    "{ending}. Its trace has been moved since."
                )?);
            }
        };
        let files = match (Stage::find(jvm, &trace)?, wanted) {
            (Staged::Waiting(mut stage), wanted) => {
                stage.destination = wanted.unwrap_or(stage.destination.clone());
                stage.fetch(&trace)?
            }
            (_, Some(wanted)) => trace.copy_to(&wanted)?,
            (Staged::Attended(destination), None) => vec![destination.0],
            (Staged::No, None) => trace.files_for_us(jvm),
        };
        Ok(writeln!(
            io::stdout(),
            "{ending}. The trace is {}.",
            escape(&describe(&files))
        )?)
    }
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evtrace mark 4242 \"load test begins\"
  evtrace report trace.bin --from \"load test begins\"")]
pub struct Mark {
    #[command(flatten)]
    target: Target,
    /// The marker's name
    #[arg(allow_hyphen_values = true)]
    text: String,
}

impl Mark {
    pub fn run(self) -> Result<()> {
        let agent = self.target.open()?;
        agent.recording()?.ok_or_else(|| not_recording(&agent))?;
        agent.ask(Command::Mark { text: self.text }).map(drop)
    }
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evtrace status 4242
  evtrace status 4242 --format json")]
pub struct Status {
    #[command(flatten)]
    target: Target,
    #[arg(long, value_enum, default_value_t, help = "The form of the output")]
    format: Format,
}

#[derive(serde::Serialize)]
struct StatusJson<'a> {
    pid: u32,
    recording: bool,
    #[serde(flatten)]
    status: Option<&'a control::Status>,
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

fn details(status: &control::Status, files: &[PathBuf]) -> Vec<(&'static str, String)> {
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
    lines
}

/// A sentence without its full stop.
pub fn describe_end(status: &control::Status) -> String {
    let how = match status.ended {
        Some(EndReason::Duration) => "The recording reached its duration",
        Some(EndReason::MaxSize) => "The recording reached its maxsize",
        Some(EndReason::Fault) => "The recording ended in a fault",
        _ => "The recording was stopped",
    };
    format!("{how} after {}", duration(status.elapsed_ns))
}

pub fn warn_of_notices(status: &control::Status) {
    for notice in &status.notices {
        say(&format!("warning: {}", escape(notice)));
    }
}

fn not_recording(agent: &Agent) -> anyhow::Error {
    let jvm = &agent.jvm;
    anyhow!(
        "{jvm} is not recording\nhelp: begin with `evtrace attach {} --detach`",
        jvm.pid()
    )
}
