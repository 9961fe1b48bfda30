//! A file that has no name until it is whole, so that nothing stays behind however we end.

use std::fs::{File, Permissions};
use std::io::{self, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD};

pub struct Draft {
    pub file: File,
    folder: PathBuf,
    path: PathBuf,
}

impl Draft {
    /// A draft of `path`, on the same file system.
    pub fn of(path: &Path) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path).to_owned();
        // The library's message would name a file that the user has never heard of.
        let file = tempfile::tempfile_in(&folder).map_err(|error| io::Error::from(error.kind()))?;
        Ok(Self { file, folder, path })
    }

    /// Puts it in the place of whatever has its name. Without `permissions`, the umask decides.
    pub fn publish(mut self, permissions: Option<Permissions>) -> io::Result<()> {
        let mut builder = tempfile::Builder::new();
        let mode = permissions.clone().unwrap_or(Permissions::from_mode(0o666));
        builder.prefix(".evtrace-").permissions(mode);
        permissions
            .map(|wanted| self.file.set_permissions(wanted))
            .transpose()?;
        // A link cannot replace a file, so there is a passing name to rename.
        let source = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        let link = |name: &Path| {
            Ok(rustix::fs::linkat(
                CWD,
                &source,
                CWD,
                name,
                AtFlags::SYMLINK_FOLLOW,
            )?)
        };
        let named = match builder.make_in(&self.folder, link) {
            Ok(linked) => linked.into_temp_path(),
            // Without `O_TMPFILE`, as on NFS, a file that has lost its name cannot get one again.
            Err(_) => {
                let mut copy = builder.tempfile_in(&self.folder)?;
                self.file.rewind()?;
                io::copy(&mut self.file, copy.as_file_mut())?;
                copy.into_temp_path()
            }
        };
        Ok(named.persist(&self.path)?)
    }
}
