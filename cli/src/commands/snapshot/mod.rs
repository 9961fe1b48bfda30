//! `evtrace snapshot`: who holds and who waits for each lock at this moment.

mod findings;
mod text;

use std::io;

use anyhow::{Context, Result};
use evtrace_analysis::{Analyzer, Filter};
use evtrace_control::messages::Command;
use evtrace_report::terminal::Style;

use self::findings::Findings;
use crate::client::agent::Target;
use crate::client::remote_trace::staged_name;
use crate::output::{Format, print_json};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evtrace snapshot 4242
  evtrace snapshot 4242 --format json | jq .deadlocks")]
pub struct Snapshot {
    #[command(flatten)]
    target: Target,
    /// The form of the output
    #[arg(long, value_enum, default_value_t, value_parser = crate::values::choice::<Format>())]
    format: Format,
    /// How many frames of each stack the text shows
    #[arg(long, value_name = "N", default_value_t = 12)]
    frames: usize,
}

impl Snapshot {
    pub fn run(self) -> Result<()> {
        let agent = self.target.open()?;
        let private = agent.private_folder()?;
        let name = staged_name(&private);
        agent.ask(Command::Snapshot {
            out: name.pattern()?,
        })?;
        let file = private
            .folder
            .open(name.file_name())
            .context("the agent wrote no snapshot")?;
        let mut recording = evtrace_format::open_stream("the snapshot", file)?;

        let mut analyzer = Analyzer::new(Filter::default(), ());
        analyzer.begin(recording.header());
        while let Some(event) = recording.next_event() {
            analyzer.feed(&event, recording.definitions());
        }
        let (waits, deadlocks) = (analyzer.open_waits(), analyzer.deadlocks());
        let hangs = analyzer.hangs();
        analyzer.end(&recording.outcome());
        let (analysis, ()) = analyzer.finish()?;
        let findings = Findings::new(agent.jvm.pid(), &waits, &deadlocks, &hangs, &analysis);
        match self.format {
            Format::Json => print_json(&findings),
            Format::Text => {
                let style = Style::of(&io::stdout());
                Ok(text::write(
                    &findings,
                    self.frames,
                    style,
                    &mut io::stdout().lock(),
                )?)
            }
        }
    }
}
