//! `evtrace ps`: the JVMs on this machine, found without touching any of them.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use evtrace_report::terminal::escape;
use rustix::time::{ClockId, clock_gettime};

use crate::client::jvm::Jvm;
use crate::output::{Format, print_json, say};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evtrace ps
  sudo evtrace ps --all    Those of every user and container, and why some cannot be attached to")]
pub struct Ps {
    /// Also list the JVMs that cannot be attached to, with the reason
    #[arg(long, short)]
    all: bool,
    /// The form of the output
    #[arg(long, value_enum, default_value_t, value_parser = crate::values::choice::<Format>())]
    format: Format,
}

#[derive(serde::Serialize)]
struct Entry {
    pid: u32,
    user: String,
    java_version: Option<String>,
    uptime_s: u64,
    /// Whether our agent is in it, recording or not.
    agent: bool,
    /// Never with its arguments, which may hold secrets.
    program: String,
    obstacle: Option<String>,
}

impl Ps {
    pub fn run(self) -> Result<()> {
        let mut entries: Vec<Entry> = Jvm::all()?.iter().filter_map(Entry::of).collect();
        let found = entries.len();
        entries.retain(|entry| self.all || entry.obstacle.is_none());
        if self.format == Format::Json {
            return print_json(&entries);
        }
        print_table(&entries)?;
        if entries.len() < found {
            say(&format!(
                "{} more cannot be attached to; --all says why.",
                found - entries.len()
            ));
        } else if found == 0 && !rustix::process::geteuid().is_root() {
            say("Only root sees the JVMs of other users.");
        }
        Ok(())
    }
}

impl Entry {
    /// Nothing if the JVM has ended meanwhile.
    fn of(jvm: &Jvm) -> Option<Self> {
        let now = Duration::try_from(clock_gettime(ClockId::Boottime)).ok()?;
        let first_line = |text: String| text.lines().next().unwrap_or_default().to_owned();
        Some(Self {
            pid: jvm.pid(),
            user: jvm.user.name(),
            java_version: jvm.java_version(),
            uptime_s: now.saturating_sub(jvm.process.started().ok()?).as_secs(),
            agent: jvm.has_agent().ok()?,
            program: jvm.program()?,
            obstacle: jvm
                .obstacle()
                .map(|obstacle| first_line(obstacle.to_string())),
        })
    }

    fn cells(&self) -> [String; 6] {
        let obstacle = self
            .obstacle
            .as_ref()
            .map(|why| format!("  [{why}]"))
            .unwrap_or_default();
        [
            self.pid.to_string(),
            self.user.clone(),
            self.java_version.clone().unwrap_or_else(|| "?".to_owned()),
            uptime(self.uptime_s),
            if self.agent { "loaded" } else { "-" }.to_owned(),
            format!("{}{obstacle}", self.program),
        ]
        .map(|cell| escape(&cell).to_string())
    }
}

fn print_table(entries: &[Entry]) -> io::Result<()> {
    let heading = ["PID", "USER", "JAVA", "UP", "AGENT", "PROGRAM"].map(str::to_owned);
    let rows: Vec<[String; 6]> = [heading]
        .into_iter()
        .chain(entries.iter().map(Entry::cells))
        .collect();
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: [usize; 5] = std::array::from_fn(width);
    let mut out = io::stdout().lock();
    for [padded @ .., last] in &rows {
        for (cell, width) in padded.iter().zip(widths) {
            write!(out, "{cell:<width$}  ")?;
        }
        writeln!(out, "{last}")?;
    }
    Ok(())
}

fn uptime(seconds: u64) -> String {
    let units = [(86_400, "d"), (3_600, "h"), (60, "min")];
    let (length, unit) = units
        .into_iter()
        .find(|(length, _)| seconds >= 2 * length)
        .unwrap_or((1, "s"));
    format!("{}{unit}", seconds / length)
}
