//! Which recordings a folder holds now. A file is opened only when it has changed.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use evtrace_format::{Error, Header};

use crate::output::warn;

/// Tells a recording from the others, however its files are renamed, copied or compressed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Identity {
    Recording(u64),
    /// A file whose header names no recording, by its inode and its start.
    File(u64, u64),
}

/// A trace file.
pub struct Part {
    pub path: PathBuf,
    pub header: Header,
    pub len: u64,
    pub modified: SystemTime,
}

/// The files of each recording, in order.
pub type Found = HashMap<Identity, Vec<Rc<Part>>>;

/// A file's inode, size and time of change.
type Stamp = (u64, u64, i64, i64);

#[cfg(unix)]
fn stamp_of(file: &Metadata) -> Stamp {
    use std::os::unix::fs::MetadataExt;
    (file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

/// The time of creation stands for the inode.
#[cfg(windows)]
fn stamp_of(file: &Metadata) -> Stamp {
    use std::os::windows::fs::MetadataExt;
    (
        file.creation_time(),
        file.len(),
        file.last_write_time().cast_signed(),
        0,
    )
}

enum Content {
    Trace(Identity, Rc<Part>),
    Unreadable,
    /// No trace, or none yet.
    Other,
}

pub struct Folder {
    path: PathBuf,
    files: HashMap<PathBuf, (Stamp, Content)>,
    is_unreadable: bool,
}

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        fs::read_dir(path)?;
        Ok(Self {
            path: std::path::absolute(path)?,
            files: HashMap::new(),
            is_unreadable: false,
        })
    }

    /// While the folder cannot be listed, its files are taken to be as they were.
    pub fn scan(&mut self) -> Found {
        let listed = self.list();
        if let (Err(error), false) = (&listed, self.is_unreadable) {
            warn(format!("cannot read {}: {error}", self.path.display()));
        }
        self.is_unreadable = listed.is_err();
        let mut found = Found::new();
        for (_, content) in self.files.values() {
            if let Content::Trace(identity, part) = content {
                found.entry(*identity).or_default().push(Rc::clone(part));
            }
        }
        (found.values_mut()).for_each(|parts| parts.sort_by_key(|part| part.header.part));
        found
    }

    /// How many files may be traces and cannot be read. The folder itself counts as one.
    pub fn unreadable(&self) -> usize {
        let files = self.files.values();
        let files = files.filter(|(_, content)| matches!(content, Content::Unreadable));
        files.count() + usize::from(self.is_unreadable)
    }

    fn list(&mut self) -> io::Result<()> {
        let entries: Vec<_> = fs::read_dir(&self.path)?.collect::<io::Result<_>>()?;
        let mut before = std::mem::take(&mut self.files);
        for path in entries.iter().map(fs::DirEntry::path) {
            let Some(file) = fs::metadata(&path).ok().filter(Metadata::is_file) else {
                continue;
            };
            let stamp = stamp_of(&file);
            let content = match before.remove(&path) {
                Some((known, content)) if known == stamp => content,
                known => probe(&path, &file).unwrap_or_else(|error| {
                    if !matches!(known, Some((_, Content::Unreadable))) {
                        warn(error.to_string().lines().next().unwrap_or_default());
                    }
                    Content::Unreadable
                }),
            };
            self.files.insert(path, (stamp, content));
        }
        Ok(())
    }
}

fn probe(path: &Path, file: &Metadata) -> Result<Content, Error> {
    let header = match evtrace_format::open(&[path.to_owned()]) {
        Ok(recordings) => recordings[0].header().clone(),
        // An agent that waits for its `delay` has an empty file.
        Err(Error::Empty { .. } | Error::Jfr { .. }) => return Ok(Content::Other),
        Err(Error::NotATrace { .. }) if path.extension().is_none_or(|end| end != "bin") => {
            return Ok(Content::Other);
        }
        Err(Error::Io { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => {
            return Ok(Content::Other);
        }
        Err(error) => return Err(error),
    };
    let identity = match header.recording {
        0 => Identity::File(stamp_of(file).0, header.start_ns),
        recording => Identity::Recording(recording),
    };
    let part = Part {
        path: path.to_owned(),
        header,
        len: file.len(),
        modified: file.modified().unwrap_or_else(|_| SystemTime::now()),
    };
    Ok(Content::Trace(identity, Rc::new(part)))
}
