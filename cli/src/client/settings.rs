//! The agent's options, as flags of the commands that start a recording.

use anyhow::Result;
use evtrace_control::options::Options;

use crate::values::one_of;

#[derive(clap::Args)]
#[command(next_help_heading = "Recording")]
pub struct Settings {
    /// Stop after this long, such as 30s or 5min
    #[arg(long, short = 'd', value_name = "TIME")]
    duration: Option<String>,
    /// Begin only after this long
    #[arg(long, value_name = "TIME")]
    delay: Option<String>,
    /// Stop at this size; with --roll, drop the oldest file instead [default: 1g]
    #[arg(long, value_name = "SIZE")]
    maxsize: Option<String>,
    /// Write numbered files of this size, each of which opens alone
    #[arg(long, value_name = "SIZE")]
    roll: Option<String>,
    /// Groups of events to add or drop, such as +compile-idle
    #[arg(long, value_name = "GROUPS", allow_hyphen_values = true)]
    events: Option<String>,
    /// Frames per stack; 0 turns stacks off [default: 128]
    #[arg(long, value_name = "N")]
    depth: Option<String>,
    /// With `safe`, use no signals, import hooks or VM memory [default: full]
    #[arg(long, value_name = "MODE", value_parser = one_of(["full", "safe"]))]
    holders: Option<String>,
    /// Cap on the agent's buffers and caches [default: 32m]
    #[arg(long, value_name = "SIZE")]
    memory: Option<String>,
    /// After an attach, patch classes even if the JVM then discards all compiled code
    #[arg(long, value_name = "SWITCH", value_parser = one_of(["on", "off"]))]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "on")]
    recompile: Option<String>,
    /// Label the trace, as in service:shop; may be repeated
    #[arg(long, value_name = "NAME:VALUE")]
    label: Vec<String>,
}

/// Options that the agent's own parser has accepted.
pub struct Checked {
    /// What the user gave, without `out`. Defaults are left to the agent, which may be older.
    pairs: Vec<(String, String)>,
    pub options: Options,
}

impl Settings {
    /// `defaults` are the command's own, where they differ from the agent's.
    pub fn check(&self, defaults: &[(&str, &str)]) -> Result<Checked> {
        let flags = [
            ("duration", &self.duration),
            ("delay", &self.delay),
            ("maxsize", &self.maxsize),
            ("roll", &self.roll),
            ("events", &self.events),
            ("depth", &self.depth),
            ("holders", &self.holders),
            ("memory", &self.memory),
            ("recompile", &self.recompile),
        ];
        let given = flags
            .into_iter()
            .filter_map(|(name, value)| Some((name, value.as_deref()?)));
        let labels = self.label.iter().map(|label| ("label", label.as_str()));
        let pairs = defaults.iter().copied().chain(given).chain(labels);
        let pairs: Vec<_> = pairs
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        Ok(Checked {
            options: Options::from_pairs(&pairs)?,
            pairs,
        })
    }
}

impl Checked {
    /// The keys and values for the agent.
    pub fn with_out(&self, pattern: String) -> Vec<(String, String)> {
        [vec![("out".to_owned(), pattern)], self.pairs.clone()].concat()
    }
}
