//! What a trace file says about itself at its start and at its end.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Values by name, which tell one JVM from the others of a fleet.
pub type Labels = BTreeMap<String, String>;

/// The start of every trace file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    /// A random number that the rolled files of one recording share.
    pub recording: u64,
    /// The file's place among them, from 0.
    pub part: u32,
    /// The JVM's process id, as it sees it.
    pub pid: u32,
    /// The main class or jar, without arguments.
    pub program: String,
    /// `java.vm.name`.
    pub vm_name: String,
    /// `java.vm.version`.
    pub vm_version: String,
    /// The version of the agent.
    pub agent_version: String,
    /// When this file begins, on the clock of the events.
    pub start_ns: u64,
    /// The same moment in nanoseconds since 1970.
    pub start_unix_ns: u64,
    /// Whether the agent came into a JVM that was already running.
    pub attached: bool,
    /// The event groups that are on.
    pub groups: Vec<String>,
    /// What each mechanism beyond plain JVMTI can do in this JVM.
    pub mechanisms: Vec<Mechanism>,
    /// The recording's labels.
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
}

/// More mechanisms than any agent has.
const MOST_MECHANISMS: usize = 64;

impl Header {
    /// The Java release, such as 21, unless the header does not say.
    pub fn java_release(&self) -> Option<u32> {
        let number = self.vm_version.split(['-', '+']).next()?;
        match number.split('.').collect::<Vec<_>>()[..] {
            // JDK 8 calls its VM 25.472. JDK 25 has one number or at least three (JEP 322).
            ["25", _] => Some(8),
            ref parts => parts.first()?.parse().ok(),
        }
    }

    /// Notes that a mechanism has failed since the recording began. The first reason stands.
    pub fn switch_off(&mut self, name: &str, why: &str) {
        let has_room = self.mechanisms.len() < MOST_MECHANISMS;
        match self.mechanisms.iter_mut().find(|each| each.name == name) {
            Some(known) => _ = known.off.get_or_insert_with(|| why.to_owned()),
            None if has_room => self.mechanisms.push(Mechanism {
                name: name.to_owned(),
                off: Some(why.to_owned()),
                blind_to: String::new(),
            }),
            None => {}
        }
    }
}

/// One way in which the agent learns what JVMTI does not tell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mechanism {
    /// `stack-key`, `owner-read`, `release-hook`, `signal-sampler`, `parks`, `condition-signals`,
    /// `virtual-threads`, `safepoints` and so on.
    pub name: String,
    /// Absent while it works. Otherwise why it is off.
    pub off: Option<String>,
    /// What the report cannot see without it, as a noun phrase; empty if only speed suffers.
    pub blind_to: String,
}

/// Why a trace file ends. A file without one was cut, or is still being written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EndReason {
    /// The JVM exited.
    VmExit,
    /// The user stopped the recording.
    Stopped,
    /// The `duration` was up.
    Duration,
    /// The recording goes on in the next file.
    Rolled,
    /// The file reached `maxsize`. The trace is not complete.
    MaxSize,
    /// The agent met a fault, which a `Notice` names. The trace is not complete.
    Fault,
}
