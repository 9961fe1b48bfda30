//! A file that has no name until it is whole, so that nothing stays behind however we end.

use std::fs::{File, Permissions};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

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
        builder.prefix(".evtrace-");
        #[cfg(unix)]
        builder.permissions(
            permissions
                .clone()
                .unwrap_or(std::os::unix::fs::PermissionsExt::from_mode(0o666)),
        );
        permissions
            .map(|wanted| self.file.set_permissions(wanted))
            .transpose()?;
        // A link cannot replace a file, so there is a passing name to rename.
        let named = match builder.make_in(&self.folder, |name| link(&self.file, name)) {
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

/// Gives an open file a name.
#[cfg(target_os = "linux")]
fn link(file: &File, name: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    use std::os::fd::AsRawFd;

    let source = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(linkat(CWD, &source, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
fn link(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
