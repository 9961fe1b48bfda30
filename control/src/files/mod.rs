//! How a new trace takes its place without destroying anything. The agent and the command both
//! follow these rules. All paths are absolute.
//!
//! A writer holds an `flock` on its file, which the kernel releases however the JVM ends. Nobody
//! moves or deletes a file that is locked.

mod earlier;
mod names;

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use evtrace_format::MAGIC;
use rustix::fs::{FlockOperation, OFlags, flock};
use rustix::io::Errno;

pub use earlier::Earlier;
pub use names::{before_extension, next_part, part, parts_of};

/// Traces hold the names of threads and code, so only their owner may read them.
pub const OWNER_ONLY: u32 = 0o600;

/// Why a name cannot be given to a new trace.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Occupied {
    #[error("another process is writing it")]
    Busy,
    #[error("it holds something that is no evtrace trace")]
    NoTrace,
    #[error("the file that is there cannot be read or moved aside: {0}")]
    Io(#[from] io::Error),
}

/// Follows no link, waits for no device, and adopts no terminal. `std` adds close-on-exec.
pub fn careful() -> OpenOptions {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY;
    let mut options = OpenOptions::new();
    options
        .mode(OWNER_ONLY)
        .custom_flags(flags.bits().cast_signed());
    options
}

/// Takes the writer's lock. A file system without locks is no reason to refuse a recording.
pub fn lock(file: &File) -> Result<(), Occupied> {
    match flock(file, FlockOperation::NonBlockingLockExclusive) {
        Err(Errno::WOULDBLOCK) => Err(Occupied::Busy),
        _ => Ok(()),
    }
}

/// Whether a recording holds the file at `path`.
pub fn is_live(path: &Path) -> bool {
    let is_held =
        |file| flock(file, FlockOperation::NonBlockingLockShared) == Err(Errno::WOULDBLOCK);
    open_plain(path).is_ok_and(|file| file.is_some_and(is_held))
}

/// Whether `path` still names `file`.
pub fn is_at(file: &File, path: &Path) -> bool {
    let both = file.metadata().ok().zip(path.symlink_metadata().ok());
    both.is_some_and(|(open, named)| (open.dev(), open.ino()) == (named.dev(), named.ino()))
}

/// Fails if `path` holds something of the user's: a plain file that is neither empty nor a trace.
pub fn ensure_no_other_file(path: &Path) -> Result<(), Occupied> {
    open_plain(path)?.map_or(Ok(()), |file| holds_trace(&file).map(drop))
}

/// Moves a trace that is at `path` aside, and says where to.
pub fn vacate(path: &Path) -> Result<Option<PathBuf>, Occupied> {
    let Some(file) = open_plain(path)? else {
        return Ok(None);
    };
    // The lock also keeps two newcomers from moving it at once.
    lock(&file)?;
    if !is_at(&file, path) {
        return Err(Occupied::Busy);
    }
    if !holds_trace(&file)? {
        return Ok(None);
    }
    let last = names::numbered(path, names::aside)
        .pop()
        .map_or(0, |(last, _)| last);
    let next = last
        .checked_add(1)
        .ok_or(io::Error::from(ErrorKind::AlreadyExists))?;
    let aside = names::aside(path, next);
    fs::rename(path, &aside)?;
    Ok(Some(aside))
}

/// The sentence that tells of [`vacate`].
pub fn describe_move(aside: &Path) -> String {
    format!("The earlier trace of that name is now {}.", aside.display())
}

/// Nothing if `path` names no plain file.
fn open_plain(path: &Path) -> io::Result<Option<File>> {
    if !path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        return Ok(None);
    }
    // NFS gives an exclusive lock only to a writer.
    let opened = careful().read(true).write(true).open(path);
    match opened.or_else(|_| careful().read(true).open(path)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}

/// False if it is empty. A trace may be cut anywhere, even within its first word.
fn holds_trace(file: &File) -> Result<bool, Occupied> {
    let mut start = Vec::new();
    file.take(MAGIC.len() as u64).read_to_end(&mut start)?;
    match MAGIC.starts_with(&start) {
        true => Ok(!start.is_empty()),
        false => Err(Occupied::NoTrace),
    }
}
