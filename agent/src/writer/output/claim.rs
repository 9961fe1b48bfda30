//! Opens a file for one writer alone. Nothing is ever truncated: the file is new, or was empty.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

use evtrace_control::files::{self, OWNER_ONLY, Occupied};

use super::Problem;

pub(super) struct Claimed {
    pub file: File,
    /// Keeps the lock after `file` is closed. A pipe has none, or its reader would see no end.
    pub lock: Option<File>,
}

/// Opens `path`, readable only by its owner. A pipe or a device is taken as it is.
pub(super) fn file(path: &Path) -> Result<Claimed, Problem> {
    let missing = path.parent().filter(|folder| !folder.exists());
    missing.map(fs::create_dir_all).transpose()?;
    let existing = path.symlink_metadata().ok();
    // Being a reader too, we neither wait for a pipe's reader nor get SIGPIPE when it leaves.
    let is_pipe = existing
        .as_ref()
        .is_some_and(|found| found.file_type().is_fifo());
    let opened = files::careful()
        .read(is_pipe)
        .write(true)
        .create(true)
        .open(path);
    let file = opened.map_err(|error| match error.raw_os_error() {
        Some(libc::EISDIR) => Problem::Folder,
        Some(libc::ELOOP) if path.is_symlink() => Problem::Link,
        _ => Problem::Io(error),
    })?;
    block_on_writes(&file)?;
    if !file.metadata()?.is_file() {
        return Ok(Claimed { file, lock: None });
    }
    files::lock(&file)?;
    // Another JVM has come and gone since the name was free.
    if file.metadata()?.len() > 0 || !files::is_at(&file, path) {
        return Err(Occupied::Busy.into());
    }
    if existing.is_some_and(|found| found.permissions().mode() & 0o777 != OWNER_ONLY) {
        file.set_permissions(Permissions::from_mode(OWNER_ONLY))?;
    }
    Ok(Claimed {
        lock: Some(file.try_clone()?),
        file,
    })
}

/// The number and the name of the first rolled file, after those that earlier runs have left.
pub(super) fn first_part(base: &Path) -> Result<(u32, PathBuf), Problem> {
    if base.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(Problem::CannotRoll);
    }
    files::ensure_no_other_file(base)?;
    // A live recording may have dropped its first file long ago. The list is made twice in case
    // it rolls while we look.
    let earlier = files::parts_of(base);
    if earlier.iter().any(|(_, path)| files::is_live(path))
        || files::parts_of(base).last() != earlier.last()
    {
        return Err(Occupied::Busy.into());
    }
    let number = files::next_part(base);
    Ok((number, files::part(base, number)))
}

fn block_on_writes(file: &File) -> io::Result<()> {
    // SAFETY: the descriptor is open, and `F_SETFL` takes an integer.
    match unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFL, 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
