//! The agent's options. The agent and the command share this parser, so the command can refuse a
//! bad option before it touches a JVM.

mod groups;
pub mod labels;
mod syntax;
#[cfg(test)]
mod tests;
mod units;

use std::time::Duration;

pub use groups::{Group, Groups};
pub use syntax::escape;
pub use units::{ValueError, parse_size, parse_time};

use labels::{Label, MOST_LABELS};
use units::{GIB, KIB, MIB};

const NAMES: &str =
    "out, depth, events, holders, memory, delay, duration, maxsize, roll, recompile, label";
const MAX_DEPTH: u32 = 4096;
const MIN_MEMORY: u64 = MIB;
const MAX_MEMORY: u64 = 64 * GIB;
const MIN_FILE: u64 = KIB;

/// The settings of one recording.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The trace file, with `%p` and `%t` still in it.
    pub out: String,
    /// Frames per stack; 0 turns stacks off.
    pub depth: u32,
    /// The event groups that are on.
    pub groups: Groups,
    /// How far the agent may go to find holders.
    pub holders: Holders,
    /// The cap on buffers and caches together, in bytes.
    pub memory: u64,
    /// How long to wait before recording.
    pub delay: Option<Duration>,
    /// How long to record.
    pub duration: Option<Duration>,
    /// The cap on the recording's files together, in bytes.
    pub maxsize: u64,
    /// The size at which to begin the next numbered file.
    pub roll: Option<u64>,
    /// Whether an attach may patch classes even if the JVM then discards all compiled code.
    pub recompile: bool,
    /// The labels that were given, in order.
    pub labels: Vec<Label>,
}

/// How far the agent may go to find holders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holders {
    /// Every mechanism that passes its self-check.
    Full,
    /// No signals, import hooks or VM memory.
    Safe,
}

/// Why options were refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum OptionError {
    /// No option has this name.
    #[error("unknown option {name:?}; the options are {NAMES}")]
    Unknown { name: String },
    /// The option has no `=`. `jcmd` cuts its argument there, so that is the likely cause.
    #[error(
        "option {name} needs a value, as in {name}=VALUE; jcmd needs the options quoted twice: '\"{name}=VALUE\"'"
    )]
    NoValue { name: String },
    /// Something else stands between two options, so that the second would become part of a value.
    #[error(
        "the value of {name:?} runs on into {next}=; did you mean a comma before {next}? If not, write {next}\\="
    )]
    NoComma { name: String, next: String },
    /// A comma stands between two groups of events.
    #[error(
        "{name:?} is a group of events, not an option; join groups with + or -, as in events=monitor+park"
    )]
    StrayGroup { name: String },
    /// The option does not take this value.
    #[error("bad value {value:?} for option {name}: {reason}")]
    BadValue {
        name: String,
        value: String,
        reason: ValueError,
    },
    /// One rolled file would be larger than all of them may be.
    #[error(
        "roll ({roll} bytes) is larger than maxsize ({maxsize} bytes); lower roll or raise maxsize"
    )]
    RollAboveMaxsize { roll: u64, maxsize: u64 },
}

impl Default for Options {
    fn default() -> Self {
        Self {
            out: "evtrace-%p.bin".to_owned(),
            depth: 128,
            groups: Groups::default(),
            holders: Holders::Full,
            memory: 32 * MIB,
            delay: None,
            duration: None,
            maxsize: GIB,
            roll: None,
            recompile: false,
            labels: Vec::new(),
        }
    }
}

impl Options {
    /// Parses `KEY=VALUE,...` as it follows `-agentpath:libevtrace.so=`.
    pub fn parse(text: &str) -> Result<Self, OptionError> {
        let mut options = Self::default();
        for item in syntax::split(text) {
            let (name, value) = item.name_and_value();
            if let Some(next) = item.inner_names().find(|word| is_option(word)) {
                return Err(OptionError::NoComma { name, next });
            }
            options.set(&name, &value.ok_or_else(|| without_value(&name))?)?;
        }
        options.checked()
    }

    /// Takes keys and values that are already apart, so nothing in them is an escape.
    pub fn from_pairs(pairs: &[(String, String)]) -> Result<Self, OptionError> {
        let mut options = Self::default();
        for (name, value) in pairs {
            options.set(name, value)?;
        }
        options.checked()
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), OptionError> {
        let word = &value.trim().to_ascii_lowercase();
        let outcome = match name.to_ascii_lowercase().as_str() {
            "out" => path(value).map(|out| self.out = out),
            "depth" => depth(word).map(|depth| self.depth = depth),
            "events" => self.groups.edited(word).map(|groups| self.groups = groups),
            "holders" => either(word, ("full", Holders::Full), ("safe", Holders::Safe))
                .map(|holders| self.holders = holders),
            "memory" => memory(word).map(|memory| self.memory = memory),
            "delay" => unless_off(word, parse_time)
                .map(|delay| self.delay = delay.filter(|delay| !delay.is_zero())),
            "duration" => unless_off(word, duration).map(|duration| self.duration = duration),
            "maxsize" => file_size(word).map(|maxsize| self.maxsize = maxsize),
            "roll" => unless_off(word, file_size).map(|roll| self.roll = roll),
            "recompile" => either(word, ("on", true), ("off", false)).map(|on| self.recompile = on),
            "label" if self.labels.len() == MOST_LABELS => Err(ValueError::expected(format!(
                "at most {MOST_LABELS} labels"
            ))),
            "label" => value.parse().map(|label| self.labels.push(label)),
            _ => return Err(OptionError::Unknown { name: name.into() }),
        };
        outcome.map_err(|reason| OptionError::BadValue {
            name: name.into(),
            value: value.into(),
            reason,
        })
    }

    fn checked(self) -> Result<Self, OptionError> {
        match self.roll {
            Some(roll) if roll > self.maxsize => Err(OptionError::RollAboveMaxsize {
                roll,
                maxsize: self.maxsize,
            }),
            _ => Ok(self),
        }
    }
}

fn is_option(name: &str) -> bool {
    NAMES
        .split(", ")
        .any(|known| known.eq_ignore_ascii_case(name))
}

fn without_value(name: &str) -> OptionError {
    if is_option(name) {
        OptionError::NoValue { name: name.into() }
    } else if Groups::default().edited(&name.to_ascii_lowercase()).is_ok() {
        OptionError::StrayGroup { name: name.into() }
    } else {
        OptionError::Unknown { name: name.into() }
    }
}

fn path(value: &str) -> Result<String, ValueError> {
    if value.is_empty() || value.contains('\0') {
        return Err(ValueError::expected("a file name, such as trace.bin"));
    }
    // Missing folders are created, and nobody wants one that is named so.
    if value.starts_with("~/") {
        return Err(ValueError::expected(
            "a path without ~, which the shell leaves alone here; write $HOME",
        ));
    }
    Ok(value.to_owned())
}

fn depth(word: &str) -> Result<u32, ValueError> {
    let depth = word.parse().ok().filter(|&depth| depth <= MAX_DEPTH);
    depth.ok_or_else(|| ValueError::expected(format!("a number from 0 to {MAX_DEPTH}")))
}

fn memory(word: &str) -> Result<u64, ValueError> {
    match parse_size(word)? {
        bytes @ MIN_MEMORY..=MAX_MEMORY => Ok(bytes),
        _ => Err(ValueError::expected("a size from 1m to 64g")),
    }
}

fn file_size(word: &str) -> Result<u64, ValueError> {
    match parse_size(word)? {
        bytes @ MIN_FILE.. => Ok(bytes),
        _ => Err(ValueError::expected("a size of at least 1k")),
    }
}

fn duration(word: &str) -> Result<Duration, ValueError> {
    match parse_time(word)? {
        Duration::ZERO => Err(ValueError::expected("a time above zero, or none")),
        time => Ok(time),
    }
}

fn either<T>(word: &str, first: (&str, T), second: (&str, T)) -> Result<T, ValueError> {
    if word == first.0 {
        Ok(first.1)
    } else if word == second.0 {
        Ok(second.1)
    } else {
        Err(ValueError::expected(format!("{} or {}", first.0, second.0)))
    }
}

fn unless_off<T>(
    word: &str,
    parse: fn(&str) -> Result<T, ValueError>,
) -> Result<Option<T>, ValueError> {
    match word {
        "off" | "none" => Ok(None),
        _ => parse(word).map(Some),
    }
}
