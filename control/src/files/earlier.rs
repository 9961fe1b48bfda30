//! The traces that earlier runs have left under one `out`. They count towards `maxsize`.

use std::collections::VecDeque;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{holds_trace, is_live, names, open_plain};

/// Earlier traces, oldest first.
#[derive(Debug, Default)]
pub struct Earlier {
    files: VecDeque<(PathBuf, Metadata)>,
    bytes: u64,
}

impl Earlier {
    /// Those that belong to `base`, other than the new recording's `own` files and those of a
    /// recording that is still under way.
    pub fn of(base: &Path, own: &[PathBuf]) -> Self {
        let foreign = |numbered: Vec<(u32, PathBuf)>| -> Vec<PathBuf> {
            numbered
                .into_iter()
                .map(|(_, path)| path)
                .filter(|path| !own.contains(path))
                .collect()
        };
        let mut parts = foreign(names::parts_of(base));
        // A recording holds only its newest file.
        if parts.iter().any(|part| is_live(part)) {
            parts.clear();
        }
        let paths = [
            foreign(names::numbered(base, names::aside)),
            parts,
            foreign(vec![(0, base.to_owned())]),
        ];
        let mut files: Vec<_> = paths.concat().into_iter().filter_map(ended_trace).collect();
        files.sort_by_key(|(_, found)| found.modified().ok());
        Self {
            bytes: files.iter().map(|(_, found)| found.len()).sum(),
            files: files.into(),
        }
    }

    /// Deletes the oldest until the rest take at most `room` bytes. Returns a sentence for each.
    pub fn shrink_to(&mut self, room: u64) -> Vec<String> {
        let mut sentences = Vec::new();
        while self.bytes > room
            && let Some((path, listed)) = self.files.pop_front()
        {
            self.bytes -= listed.len();
            // Days may have passed, and the name may have gone to another file.
            let identity =
                |file: &Metadata| (file.dev(), file.ino(), file.len(), file.modified().ok());
            if path
                .symlink_metadata()
                .is_ok_and(|now| identity(&now) == identity(&listed))
            {
                let shown = path.display();
                sentences.extend(match fs::remove_file(&path) {
                    Ok(()) => Some(format!("Deleted {shown}, the oldest trace of an earlier run, to stay within maxsize.")),
                    Err(error) if error.kind() == ErrorKind::NotFound => None,
                    Err(error) => Some(format!("Cannot delete {shown} to stay within maxsize: {error}.")),
                });
            }
        }
        sentences
    }
}

fn ended_trace(path: PathBuf) -> Option<(PathBuf, Metadata)> {
    let file = open_plain(&path).ok()??;
    (holds_trace(&file).ok()? && !is_live(&path)).then_some((path, file.metadata().ok()?))
}
