//! Files as another process sees them, reached through its `/proc/PID/root`.
//!
//! That process's user may be hostile, and we may be root. So everything here is done with that
//! user's rights and relative to open folders, and paths are walked one name at a time. That needs
//! no recent kernel, keeps `..` and absolute links inside the process's root, and lets us follow
//! the system's own links while refusing any that another user made.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, AtFlags, FileType, Mode, OFlags, StatVfsMountFlags};
use rustix::io::Errno;

use super::user::User;

/// The kernel's own limit on the links in one path.
const MAX_LINKS: u32 = 40;

/// The start of the name of each private folder.
const PRIVATE_PREFIX: &str = "evtrace-";

/// An open folder in the process's view.
pub struct Folder {
    handle: OwnedFd,
    user: User,
    /// The name under which the process finds it.
    pub path: PathBuf,
}

impl Folder {
    pub fn root(handle: OwnedFd, user: User) -> Self {
        Self {
            handle,
            user,
            path: "/".into(),
        }
    }

    /// The folder at `path`, taking this one as the root.
    pub fn folder(&self, path: &Path) -> io::Result<Self> {
        let handle = self.user.act(|| self.walk(path))?;
        if kind(&handle)? != FileType::Directory {
            return Err(Errno::NOTDIR.into());
        }
        Ok(Self {
            handle,
            user: self.user.clone(),
            path: self.path.join(path),
        })
    }

    /// At most `limit` bytes of the file at `path`, taking this folder as the root.
    pub fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.user
            .act(|| reopen(&self.walk(path)?))?
            .take(limit)
            .read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Opens a plain file of this folder for reading; never a link.
    pub fn open(&self, name: impl AsRef<OsStr>) -> io::Result<File> {
        let name = name.as_ref();
        self.user.act(|| reopen(&look_up(&self.handle, name)?))
    }

    /// Makes a file that only the user can read. Fails if the name is taken.
    pub fn create(&self, name: &str, content: &[u8]) -> io::Result<()> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mode = Mode::RUSR | Mode::WUSR;
        self.user.act(|| {
            File::from(rustix::fs::openat(&self.handle, name, flags, mode)?).write_all(content)
        })
    }

    /// Connects to a socket of this folder; never through a link.
    pub fn connect(&self, name: &str) -> io::Result<UnixStream> {
        self.user.act(|| {
            let socket = look_up(&self.handle, name.as_ref())?;
            if kind(&socket)? != FileType::Socket {
                return Err(io::Error::other("it is not a socket"));
            }
            UnixStream::connect(path_of(&socket))
        })
    }

    /// The owner of an entry, if it is a plain file.
    pub fn owner_of_file(&self, name: &str) -> io::Result<Option<u32>> {
        let found = rustix::fs::fstat(self.user.act(|| look_up(&self.handle, name.as_ref()))?)?;
        Ok(FileType::from_raw_mode(found.st_mode)
            .is_file()
            .then_some(found.st_uid))
    }

    pub fn remove(&self, name: impl AsRef<OsStr>) -> io::Result<()> {
        let name = name.as_ref();
        self.user
            .act(|| Ok(rustix::fs::unlinkat(&self.handle, name, AtFlags::empty())?))
    }

    /// The names of its entries, sorted.
    pub fn names(&self) -> io::Result<Vec<OsString>> {
        let list = || {
            fs::read_dir(path_of(&self.handle))?
                .map(|e| Ok(e?.file_name()))
                .collect()
        };
        let mut names: Vec<OsString> = self.user.act(list)?;
        names.sort();
        Ok(names)
    }

    /// Whether the user could write `name` here, as a new file or over the present one.
    pub fn can_write(&self, name: &OsStr) -> bool {
        // The plain check goes by real ids, and acting as a user changes only the effective ones.
        let may = |name: &OsStr| {
            rustix::fs::accessat(&self.handle, name, Access::WRITE_OK, AtFlags::EACCESS)
        };
        let check =
            || Ok(may(".".as_ref()).is_ok() && matches!(may(name), Ok(()) | Err(Errno::NOENT)));
        self.user.act(check).unwrap_or(false)
    }

    /// Whether we find this very folder under the same name.
    pub fn is_shared_with_us(&self) -> bool {
        let identity = |path: &Path| {
            fs::metadata(path)
                .map(|found| (found.dev(), found.ino()))
                .ok()
        };
        identity(&self.path).is_some_and(|ours| Some(ours) == identity(&path_of(&self.handle)))
    }

    /// A path that leads this process to the folder.
    pub fn path_for_us(&self) -> PathBuf {
        path_of(&self.handle)
    }

    pub fn is_noexec(&self) -> bool {
        rustix::fs::fstatvfs(&self.handle)
            .is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::NOEXEC))
    }

    /// Makes a new folder in this one that only the user can enter.
    pub fn private(self) -> io::Result<PrivateFolder> {
        let name = format!("{PRIVATE_PREFIX}{:016x}", RandomState::new().hash_one(()));
        self.user
            .act(|| Ok(rustix::fs::mkdirat(&self.handle, &name, Mode::RWXU)?))?;
        let mut made = self.adopt(name.as_ref())?;
        made.keep = false;
        Ok(made)
    }

    /// Takes over a folder that [`Self::private`] made earlier. It stays until told otherwise.
    pub fn adopt(self, name: &OsStr) -> io::Result<PrivateFolder> {
        let handle = self.user.act(|| look_up(&self.handle, name))?;
        if kind(&handle)? != FileType::Directory {
            return Err(Errno::NOTDIR.into());
        }
        let folder = Self {
            handle,
            user: self.user.clone(),
            path: self.path.join(name),
        };
        Ok(PrivateFolder {
            parent: self,
            folder,
            keep: true,
        })
    }

    fn walk(&self, path: &Path) -> io::Result<OwnedFd> {
        let mut ahead: Vec<OsString> = path.iter().rev().map(OsStr::to_owned).collect();
        let mut trail: Vec<OwnedFd> = Vec::new();
        let mut links = 0;
        while let Some(name) = ahead.pop() {
            match name.as_encoded_bytes() {
                b"/" => trail.clear(),
                b"." => {}
                b".." => drop(trail.pop()),
                _ => {
                    let entry = look_up(trail.last().unwrap_or(&self.handle), &name)?;
                    if kind(&entry)? != FileType::Symlink {
                        trail.push(entry);
                        continue;
                    }
                    links += 1;
                    if links > MAX_LINKS {
                        return Err(Errno::LOOP.into());
                    }
                    ahead.extend(
                        trusted_target(&entry, &name)?
                            .iter()
                            .rev()
                            .map(OsStr::to_owned),
                    );
                }
            }
        }
        trail.pop().map_or_else(|| self.handle.try_clone(), Ok)
    }
}

/// A folder of ours in the process's view, which goes with its files when dropped.
pub struct PrivateFolder {
    parent: Folder,
    pub folder: Folder,
    /// Leaves it in place instead.
    pub keep: bool,
}

impl Drop for PrivateFolder {
    fn drop(&mut self) {
        if self.keep {
            return;
        }
        // What cannot be removed is left for the cleaner of temporary files.
        for name in self.folder.names().unwrap_or_default() {
            let _ = self.folder.remove(name);
        }
        let (parent, name) = (
            &self.parent,
            self.folder.path.file_name().unwrap_or_default(),
        );
        let _ = parent.user.act(|| {
            Ok(rustix::fs::unlinkat(
                &parent.handle,
                name,
                AtFlags::REMOVEDIR,
            )?)
        });
    }
}

/// Whether a folder is named like one that [`Folder::private`] made.
pub fn is_private(folder: &Path) -> bool {
    super::maps::name_starts_with(folder, PRIVATE_PREFIX)
}

/// A path that means this open file, whatever becomes of its name.
pub fn path_of(file: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// A handle on the entry itself, which neither follows a link nor opens a device.
fn look_up(folder: &OwnedFd, name: &OsStr) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(folder, name, flags, Mode::empty())?)
}

fn kind(handle: &impl AsFd) -> io::Result<FileType> {
    Ok(FileType::from_raw_mode(rustix::fs::fstat(handle)?.st_mode))
}

fn reopen(handle: &OwnedFd) -> io::Result<File> {
    match kind(handle)? {
        FileType::RegularFile => File::open(path_of(handle)),
        _ => Err(io::Error::other("it is not a plain file")),
    }
}

fn trusted_target(link: &OwnedFd, name: &OsStr) -> io::Result<PathBuf> {
    // The real id is still ours while we act as another user.
    let owner = rustix::fs::fstat(link)?.st_uid;
    if owner != 0 && owner != rustix::process::getuid().as_raw() {
        return Err(io::Error::other(format!(
            "{name:?} is a link that user {owner} made"
        )));
    }
    let target = rustix::fs::readlinkat(link, "", Vec::new())?;
    Ok(OsString::from_vec(target.into_bytes()).into())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::super::process::Process;
    use super::*;

    /// A root that holds `data/inside`, next to a file `outside`.
    fn jail() -> (tempfile::TempDir, PathBuf, Folder) {
        let place = tempfile::tempdir().unwrap();
        let path = place.path().join("root");
        fs::create_dir_all(path.join("data")).unwrap();
        fs::write(path.join("data/inside"), "inside").unwrap();
        fs::write(place.path().join("outside"), "outside").unwrap();
        let us = Process::open(std::process::id())
            .unwrap()
            .status()
            .unwrap()
            .user;
        let root = Folder::root(File::open(&path).unwrap().into(), us);
        (place, path, root)
    }

    #[test]
    fn links_and_dots_never_lead_out_of_the_root() {
        let (place, path, root) = jail();
        symlink("/data", path.join("absolute")).unwrap();
        symlink("../../outside", path.join("data/up")).unwrap();
        symlink(place.path().join("outside"), path.join("host")).unwrap();
        assert_eq!(
            root.read("/../absolute/inside".as_ref(), 99).unwrap(),
            b"inside"
        );
        for escape in ["/data/up", "/host", "/../outside"] {
            let error = root.read(escape.as_ref(), 99).unwrap_err();
            assert_eq!(error.kind(), io::ErrorKind::NotFound, "{escape}");
        }
    }

    #[test]
    fn a_loop_of_links_is_an_error() {
        let (_place, path, root) = jail();
        symlink("loop", path.join("loop")).unwrap();
        let error = root.read("/loop".as_ref(), 99).unwrap_err();
        assert_eq!(error.raw_os_error(), Some(Errno::LOOP.raw_os_error()));
    }

    #[test]
    fn links_and_pipes_are_neither_opened_nor_written() {
        let (_place, path, root) = jail();
        symlink("data/inside", path.join("link")).unwrap();
        rustix::fs::mkfifoat(rustix::fs::CWD, path.join("pipe"), Mode::RWXU).unwrap();
        for name in ["link", "pipe"] {
            assert_eq!(
                root.open(name).unwrap_err().to_string(),
                "it is not a plain file"
            );
            assert!(root.create(name, b"overwritten").is_err());
        }
        assert_eq!(fs::read(path.join("data/inside")).unwrap(), b"inside");
    }

    #[test]
    fn a_private_folder_goes_with_its_files() {
        let (_place, path, root) = jail();
        let private = root.folder("/data".as_ref()).unwrap().private().unwrap();
        private.folder.create("request", b"{}").unwrap();
        let on_disk = path.join(private.folder.path.strip_prefix("/").unwrap());
        assert_eq!(fs::metadata(&on_disk).unwrap().mode() & 0o777, 0o700);
        drop(private);
        assert!(!on_disk.exists());
    }
}
