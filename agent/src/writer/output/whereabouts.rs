//! Where a recording's files are, for whoever asks for its status. Users move and delete them.
//!
//! The writer notes what it does, and the asking thread looks at the disk. Neither does I/O with the
//! mutex held.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use evtrace_control::files;
use evtrace_control::messages::Status;

use crate::fault;
use crate::sync::locked;

/// A status tells of this many changes, the latest.
const MOST_CHANGES: usize = 10;

#[derive(Clone, Debug)]
pub struct Whereabouts(Arc<Mutex<Known>>);

#[derive(Clone, Debug, Default)]
struct Known {
    /// Oldest first.
    paths: Vec<PathBuf>,
    /// The last of them, if it is a plain file. While this is open, the file is locked.
    newest: Option<Arc<File>>,
    changes: VecDeque<String>,
    maxsize: u64,
}

impl Whereabouts {
    pub(super) fn new(maxsize: u64) -> Self {
        Self(Arc::new(Mutex::new(Known {
            maxsize,
            ..Known::default()
        })))
    }

    pub(super) fn update(&self, paths: Vec<PathBuf>, newest: Option<Arc<File>>) {
        let mut known = locked(&self.0);
        known.paths = paths;
        let _closed_later = std::mem::replace(&mut known.newest, newest);
        drop(known);
    }

    /// Tells of a change to a file, on stderr and in the status.
    pub(super) fn tell(&self, sentence: String) {
        fault::say(&sentence);
        let changes = &mut locked(&self.0).changes;
        changes.push_back(sentence);
        if changes.len() > MOST_CHANGES {
            changes.pop_front();
        }
    }

    /// Lets go of the newest file, so that the JVM's next recording can move it aside.
    pub fn release(&self) {
        self.update(self.look().0, None);
    }

    /// Fills in what `status` says about files.
    pub fn describe(&self, status: &mut Status) {
        let (paths, changes) = self.look();
        status.files = paths
            .iter()
            .map(|path| path.to_string_lossy().into_owned())
            .collect();
        status.file_changes = changes;
        status.maxsize = Some(locked(&self.0).maxsize);
    }

    fn look(&self) -> (Vec<PathBuf>, Vec<String>) {
        let Known {
            mut paths,
            newest,
            mut changes,
            ..
        } = locked(&self.0).clone();
        if let Some((file, path)) = newest.zip(paths.last().cloned())
            && !files::is_at(&file, &path)
        {
            paths.pop();
            let (handle, shown) = (file.as_raw_fd(), path.display());
            let now = fs::read_link(format!("/proc/self/fd/{handle}")).ok();
            match now.filter(|now| files::is_at(&file, now)) {
                Some(now) => {
                    changes.push_back(format!("{shown} has been moved to {}.", now.display()));
                    paths.iter_mut().for_each(|path| follow_folder(path, &now));
                    paths.push(now);
                }
                None => changes.push_back(format!(
                    "{shown} has been deleted, or moved to another disk; while the JVM keeps it open, `cp /proc/{}/fd/{handle} FILE` saves it.",
                    std::process::id()
                )),
            }
        }
        paths.retain(|path| path.exists());
        (paths, changes.into())
    }
}

/// A file that is gone has probably moved with its folder.
fn follow_folder(path: &mut PathBuf, sibling: &Path) {
    if let Some(name) = path.file_name().filter(|_| !path.exists()) {
        *path = sibling.with_file_name(name);
    }
}
