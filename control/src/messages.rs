//! How the command talks to a resident agent.
//!
//! The command puts a [`Request`] into a file that the JVM's user owns, and tells the agent its path:
//! through the agent's [`Pipe`], or as `control=PATH` in the attach that loads it. The agent replaces
//! the file's content with a [`Reply`]. Both are JSON, so that either side may be newer.
//! Paths are as the JVM sees them.

use evtrace_format::{EndReason, Mechanism};
use serde::{Deserialize, Serialize};

/// The version of these messages. It changes only when an older agent would misread a request.
pub const VERSION: u32 = 1;

/// How the name of the mapping starts that a resident agent leaves in its process.
pub const RESIDENT: &str = "evtrace-resident-agent";

/// The nameless pipe from which a resident agent reads the paths of requests, each ended by a zero.
/// From outside it is reached only as `/proc/PID/fd/N`, which Linux keeps to the process's user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pipe {
    /// Its number in the JVM.
    pub descriptor: i32,
    /// Tells it from a file that has since got that number.
    pub inode: u64,
}

impl Pipe {
    /// The most bytes of a path, with its zero, that Linux writes in one piece.
    pub const LONGEST_PATH: usize = 4096;

    /// The name for the resident agent's mapping that makes this pipe known.
    pub fn announcement(self) -> String {
        format!("{RESIDENT}:{}:{}", self.descriptor, self.inode)
    }

    /// The pipe that a mapping's name tells of.
    pub fn announced_by(name: &str) -> Option<Self> {
        let numbers = name.split_once(RESIDENT)?.1.strip_prefix(':')?;
        let (descriptor, inode) = numbers.split_once(':')?;
        Some(Self {
            descriptor: descriptor.parse().ok()?,
            inode: inode.parse().ok()?,
        })
    }
}

/// What the command asks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// The sender's [`VERSION`].
    pub version: u32,
    /// What to do.
    #[serde(flatten)]
    pub command: Command,
}

/// The things that an agent can be asked to do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum Command {
    /// Begin a recording. Fails if one is under way.
    Start {
        /// Agent options as keys and values, so that values may hold commas.
        options: Vec<(String, String)>,
    },
    /// End the recording. The reply comes once the trace is closed.
    Stop,
    /// Describe the recording under way, or else the last one.
    Status,
    /// Put a marker into the recording.
    Mark {
        /// The marker's name.
        text: String,
    },
    /// Write a short trace of the waits open now and their owners, ending in a `MonitorDump`.
    /// It works with or without a recording under way.
    Snapshot {
        /// The file to write.
        out: String,
        /// How long to let pass first. Without a recording under way, the trace covers that time.
        #[serde(default)]
        watch_ms: u64,
    },
}

/// What the agent answers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    /// The agent's [`VERSION`].
    pub version: u32,
    /// Why the command failed, if it did.
    pub error: Option<String>,
    /// The recording under way or last ended, after the command; absent if there never was one.
    pub status: Option<Status>,
}

/// The state of one recording.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    /// Tells it from the JVM's other recordings; 0 if the agent is too old to say.
    pub id: u64,
    /// Whether it still waits for its `delay`.
    pub delayed: bool,
    /// Why it ended; absent while it is under way.
    pub ended: Option<EndReason>,
    /// The absolute paths of its files that still exist, oldest first.
    pub files: Vec<String>,
    /// How long it has recorded.
    pub elapsed_ns: u64,
    /// Its `duration`, if it has one.
    pub duration_ns: Option<u64>,
    /// Its `maxsize`.
    pub maxsize: Option<u64>,
    /// Events written.
    pub events: u64,
    /// Events dropped.
    pub lost_events: u64,
    /// Bytes written.
    pub bytes: u64,
    /// Bytes in buffers and caches.
    pub memory_bytes: u64,
    /// Processor time of the agent's own threads.
    pub background_ns: u64,
    /// Estimated time in probes on application threads.
    pub probes_ns: u64,
    /// Stacks found by their raw frame key.
    pub stack_hits: u64,
    /// Stacks that had to be decoded.
    pub stack_misses: u64,
    /// As in the trace's header.
    pub mechanisms: Vec<Mechanism>,
    /// The notices so far.
    pub notices: Vec<String>,
    /// What has become of files: those of earlier runs that were moved aside or deleted, and its own
    /// if somebody moved or deleted it. A sentence each.
    pub file_changes: Vec<String>,
}
