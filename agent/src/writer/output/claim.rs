//! Opens a file for one writer alone.
//!
//! A writer holds an `flock` on its file, which the kernel releases however the JVM ends. A file is
//! emptied only once that lock is ours.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use evtrace_format::MAGIC;

use super::{Problem, names};

const OWNER_ONLY: u32 = 0o600;

pub(super) struct Claimed {
    pub file: File,
    /// Keeps the lock after `file` is closed. A pipe has none, or its reader would see no end.
    pub lock: Option<File>,
}

/// Opens `path` empty, and readable only by its owner. A pipe or a device is taken as it is.
pub(super) fn file(path: &Path) -> Result<Claimed, Problem> {
    let existing = path.symlink_metadata().ok();
    // Being a reader too, we neither wait for a pipe's reader nor get SIGPIPE when it leaves.
    let is_pipe = existing
        .as_ref()
        .is_some_and(|found| found.file_type().is_fifo());
    let opened = careful().read(is_pipe).write(true).create(true).open(path);
    let file = opened.map_err(|error| match error.raw_os_error() {
        Some(libc::ENOENT) => Problem::NoFolder,
        Some(libc::EISDIR) => Problem::Folder,
        Some(libc::ELOOP) if path.is_symlink() => Problem::Link,
        _ => Problem::Io(error),
    })?;
    block_on_writes(&file)?;
    if !file.metadata()?.is_file() {
        return Ok(Claimed { file, lock: None });
    }
    lock(&file)?;
    if let Some(existing) = existing
        && existing.permissions().mode() & 0o777 != OWNER_ONLY
    {
        file.set_permissions(Permissions::from_mode(OWNER_ONLY))?;
    }
    file.set_len(0)?;
    Ok(Claimed {
        lock: Some(file.try_clone()?),
        file,
    })
}

/// Opens `first`, and deletes what an earlier recording rolled under the same `base`, which readers
/// of the folder would take for part of this one.
pub(super) fn first_part(base: &Path, first: &Path) -> Result<Claimed, Problem> {
    if base.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(Problem::CannotRoll);
    }
    // A live recording may have dropped its first file long ago. The list is made twice in case
    // it rolls while we look.
    let is_live = |path: &_| {
        careful()
            .read(true)
            .open(path)
            .is_ok_and(|file| lock(&file).is_err())
    };
    let earlier = names::parts_of(base);
    if earlier.iter().any(is_live)
        || names::parts_of(base)
            .iter()
            .any(|path| !earlier.contains(path))
    {
        return Err(Problem::Busy);
    }
    let claimed = file(first)?;
    for path in earlier
        .iter()
        .filter(|path| *path != first && is_trace(path))
    {
        // One that stays is in nobody's way: its header names another recording.
        let _ = fs::remove_file(path);
    }
    Ok(claimed)
}

fn is_trace(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    let read = careful()
        .read(true)
        .open(path)
        .and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == MAGIC
}

/// Follows no link, waits for no device, and adopts no terminal. `std` adds close-on-exec.
fn careful() -> OpenOptions {
    let mut options = OpenOptions::new();
    options
        .mode(OWNER_ONLY)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY);
    options
}

fn block_on_writes(file: &File) -> io::Result<()> {
    // SAFETY: the descriptor is open, and `F_SETFL` takes an integer.
    match unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFL, 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// A file system without locks is no reason to refuse a recording.
fn lock(file: &File) -> Result<(), Problem> {
    // SAFETY: the descriptor is open.
    let failed = unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) } != 0;
    if failed && io::Error::last_os_error().kind() == ErrorKind::WouldBlock {
        return Err(Problem::Busy);
    }
    Ok(())
}
