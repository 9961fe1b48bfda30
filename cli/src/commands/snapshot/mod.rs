//! `evtrace snapshot`: who holds and who waits for each lock at this moment.

mod findings;
mod look;
mod text;

use std::io;

use anyhow::Result;
use evtrace_report::terminal::Style;

use self::findings::Findings;
use self::look::Look;
use crate::client::agent::Target;
use crate::output::{Format, print_json};

/// One look cannot tell a stuck thread from one that waits its turn. This is long enough to.
const WATCH_MS: u64 = 1100;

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
        let mut look = Look::take(&agent, 0)?;
        if !look.waits.is_empty() && look.deadlocks.is_empty() {
            look = Look::take(&agent, WATCH_MS)?.after(&look);
        }
        let findings = Findings::new(agent.jvm.pid(), &look);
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
