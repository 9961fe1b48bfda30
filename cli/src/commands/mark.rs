//! `evtrace mark`: puts a marker into a JVM's recording.

use anyhow::Result;
use evtrace_control::messages::Command;

use crate::client::agent::Target;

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
        agent.recording()?.ok_or_else(|| agent.not_recording())?;
        agent.ask(Command::Mark { text: self.text }).map(drop)
    }
}
