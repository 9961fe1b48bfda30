//! What can go wrong: errors, when nothing can be read, and warnings, when a part can.

use std::mem::discriminant;
use std::path::PathBuf;
use std::{fmt, io};

use crate::limits::Limit;
use crate::{EventKind, FORMAT_VERSION, Reference};

/// Why a path gives no recording. The text may end in a `help:` line.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot read {path}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
    #[error(
        "{path} is empty\nhelp: the agent writes a header as soon as it records; look for `evtrace:` in the JVM's stderr"
    )]
    Empty { path: PathBuf },
    #[error(
        "the folder {path} holds no traces\nhelp: name a trace file, or the folder that it is directly in"
    )]
    NoTraces { path: PathBuf },
    #[error(
        "{path} is a JFR recording, not an evtrace trace\nhelp: open it with `jfr print`, or record a trace with `evtrace run` or `evtrace attach`"
    )]
    Jfr { path: PathBuf },
    #[error(
        "{path} is not an evtrace trace\nhelp: record one with `evtrace run` or `evtrace attach`"
    )]
    NotATrace { path: PathBuf },
    #[error(
        "{path} uses format {version}; this build reads up to {FORMAT_VERSION}\nhelp: open it with the evtrace that recorded it, or a later one"
    )]
    NewerFormat { path: PathBuf, version: u32 },
    #[error("{path} is cut or damaged from its start, and no part of its {len} bytes can be read")]
    Unreadable { path: PathBuf, len: u64 },
    #[error("{path} is refused at offset {offset}: {limit}")]
    Refused {
        path: PathBuf,
        offset: u64,
        limit: Limit,
    },
}

/// Something that limits what a recording tells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    /// The file that it concerns.
    pub file: PathBuf,
    /// Where in the file; for a compressed one, in its decompressed bytes.
    pub offset: u64,
    /// What is the matter.
    pub problem: Problem,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, offset {}: {}",
            self.file.display(),
            self.offset,
            self.problem
        )
    }
}

/// What a [`Warning`] is about.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Problem {
    #[error("skipped {bytes} damaged bytes")]
    Damaged { bytes: u64 },
    #[error("chunks are missing or out of place here")]
    MissingChunks,
    #[error("the trace is cut inside a chunk; it was truncated, or is still being written")]
    Cut,
    #[error("the trace has no end; its JVM was killed, or is still writing it")]
    NoEnd,
    #[error("reading failed: {0}")]
    Io(String),
    #[error("refused to read on: {0}")]
    Refused(Limit),
    #[error("parts {first} to {last} of the recording are missing before this file")]
    MissingParts { first: u32, last: u32 },
    #[error("{0} more problems are not listed")]
    More(u64),
    #[error("the recording stopped at `maxsize`; raise it, or use `roll`")]
    MaxSize,
    #[error("the recording stopped at a fault in the agent")]
    Fault,
    #[error(
        "this is part {part} of a rolled recording; its earlier parts were dropped or not given"
    )]
    StartsLate { part: u32 },
    #[error("the recording goes on in a later file, which was not given or never written")]
    Continues,
    #[error("skipped this file, which repeats part {part} of the recording")]
    RepeatedPart { part: u32 },
    #[error("skipped this file: {0}")]
    SkippedFile(String),
    #[error("ignored the bytes after the trace's end; give separate recordings as separate files")]
    TrailingBytes,
    #[error("skipped records that this build does not know; a later evtrace reads them")]
    UnknownRecords,
    #[error("{0} is used without a definition in its epoch")]
    Undefined(Reference),
    #[error(
        "{count} events are earlier than the watermark before them, by up to {by_ns} ns for {worst:?}"
    )]
    Late {
        count: u64,
        by_ns: u64,
        worst: EventKind,
    },
}

impl Problem {
    /// Whether the bytes are at fault, and not only the choice of files or the way in which the
    /// recording ended.
    pub fn is_defect(&self) -> bool {
        !matches!(
            self,
            Self::MaxSize
                | Self::Fault
                | Self::StartsLate { .. }
                | Self::Continues
                | Self::RepeatedPart { .. }
                | Self::UnknownRecords
        )
    }
}

/// A way in which a recording, as it was read, lacks part of what happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shortfall {
    /// Its first rolled files were dropped, or not given.
    StartsLate,
    /// Its last file names a successor, which is missing.
    Continues,
    /// It stopped at `maxsize`.
    MaxSize,
    /// It stopped at a fault.
    Fault,
    /// A file has no end.
    Cut,
    /// Bytes are damaged or missing, or were refused.
    Damaged,
    /// This file in a folder may be a trace, and could not be read. It is the first such.
    Skipped(PathBuf),
}

impl Warning {
    fn shortfall(&self) -> Option<Shortfall> {
        match &self.problem {
            Problem::StartsLate { .. } => Some(Shortfall::StartsLate),
            Problem::Continues => Some(Shortfall::Continues),
            Problem::MaxSize => Some(Shortfall::MaxSize),
            Problem::Fault => Some(Shortfall::Fault),
            Problem::Cut | Problem::NoEnd => Some(Shortfall::Cut),
            Problem::SkippedFile(_) => Some(Shortfall::Skipped(self.file.clone())),
            Problem::Undefined(_) | Problem::Late { .. } => None,
            other => other.is_defect().then_some(Shortfall::Damaged),
        }
    }
}

/// The warnings of one recording, in bounded memory.
#[derive(Default)]
pub(super) struct Warnings {
    list: Vec<Warning>,
    /// One of each sort, also of the warnings that are not listed.
    pub shortfalls: Vec<Shortfall>,
}

impl Warnings {
    const LISTED: usize = 20;

    pub fn push(&mut self, warning: Warning) {
        if let Some(new) = warning.shortfall()
            && !(self.shortfalls.iter()).any(|old| discriminant(old) == discriminant(&new))
        {
            self.shortfalls.push(new);
        }
        // A refusal comes once, and is the reason why the rest is missing.
        if self.list.len() < Self::LISTED || matches!(warning.problem, Problem::Refused(_)) {
            self.list.push(warning);
        } else if let Some(Warning {
            problem: Problem::More(count),
            ..
        }) = self.list.get_mut(Self::LISTED)
        {
            *count += 1;
        } else {
            self.list.push(Warning {
                problem: Problem::More(1),
                ..warning
            });
        }
    }

    pub fn list(&self) -> &[Warning] {
        &self.list
    }
}
