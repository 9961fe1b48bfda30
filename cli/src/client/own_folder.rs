//! A temporary folder that only this user can enter, and that later commands find again.

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// The folder, which is made if it is missing.
pub fn path() -> Result<PathBuf> {
    let folder = location();
    match DirBuilder::new().mode(0o700).create(&folder) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
            return Err(error).with_context(|| format!("cannot create {}", folder.display()));
        }
        _ => {}
    }
    ensure!(
        is_private(&folder),
        "{} is not a private folder of this user\nhelp: remove it, or set TMPDIR to another place",
        folder.display()
    );
    Ok(folder)
}

/// The folder, if it exists and can be trusted.
pub fn existing() -> Option<PathBuf> {
    Some(location()).filter(|folder| is_private(folder))
}

fn location() -> PathBuf {
    std::env::temp_dir().join(format!(
        "evtrace-user-{}",
        rustix::process::geteuid().as_raw()
    ))
}

fn is_private(folder: &Path) -> bool {
    fs::symlink_metadata(folder).is_ok_and(|found| {
        found.is_dir()
            && found.uid() == rustix::process::geteuid().as_raw()
            && found.mode() & 0o077 == 0
    })
}
