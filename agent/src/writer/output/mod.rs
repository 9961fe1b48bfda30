//! The files of a recording: their names, who may write them, and when they are full.
//!
//! [`Output::open`] runs on the thread that starts the recording, before the JVM at launch, so it
//! never waits for anybody. All else runs on the writer's thread.

mod claim;
mod names;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use evtrace_control::options::Options;

use claim::Claimed;

/// Other JVMs can have our pid too, each in its own container.
const NAMES_TO_TRY: u32 = 1000;
const CHUNK_LIMITS: (u64, u64) = (128, 1 << 20);
/// For the framing of the last chunk, and the end of the trace.
const END_RESERVE: u64 = 256;

/// Why the trace cannot be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write the trace to {}: {problem}", path.display())]
pub struct OutputError {
    path: PathBuf,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("its folder does not exist; create it, or change the option out")]
    NoFolder,
    #[error("it is a folder; give the option out a file name")]
    Folder,
    #[error("it is a symbolic link, which the agent does not follow; name the file itself")]
    Link,
    #[error("it is a pipe or a device, which cannot be rolled; drop the option roll")]
    CannotRoll,
    #[error("another process is writing it; change the option out")]
    Busy,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Problem {
    fn at(self, path: &Path) -> OutputError {
        OutputError {
            path: path.to_owned(),
            problem: self,
        }
    }
}

/// What the writer should do after a flush.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Room {
    /// Go on.
    Enough,
    /// End this file and call [`Output::roll`].
    Roll,
    /// End the recording: it has reached `maxsize`.
    Full,
}

/// Where one recording goes. Until it is dropped, no other recording overwrites its files.
#[derive(Debug)]
pub struct Output {
    /// `out` with its placeholders filled in. Rolled files add their number to it.
    base: PathBuf,
    /// The number of the current file, if files are rolled.
    part: Option<u32>,
    part_limit: u64,
    maxsize: u64,
    current: PathBuf,
    file: Option<File>,
    _lock: Option<File>,
    /// Earlier files with their sizes, oldest first.
    closed: VecDeque<(PathBuf, u64)>,
}

impl Output {
    /// Creates the first file, under another name if a live JVM is writing the one asked for.
    pub fn open(options: &Options) -> Result<Self, OutputError> {
        let pid = std::process::id();
        let expanded = PathBuf::from(names::expand(&options.out, pid, SystemTime::now()));
        let wanted =
            std::path::absolute(&expanded).map_err(|error| Problem::Io(error).at(&expanded))?;
        if wanted.is_dir() || options.out.ends_with('/') {
            return Err(Problem::Folder.at(&wanted));
        }
        match Self::open_at(&wanted, options) {
            Err(OutputError {
                problem: Problem::Busy,
                ..
            }) => Self::open_beside(&wanted, pid, options),
            result => result,
        }
    }

    fn open_beside(wanted: &Path, pid: u32, options: &Options) -> Result<Self, OutputError> {
        let bases = (1..=NAMES_TO_TRY).map(|attempt| names::with_pid(wanted, pid, attempt));
        // The user did not ask for these names, so nothing that has one is overwritten.
        let mut unused = bases
            .filter(|base| base.symlink_metadata().is_err() && names::parts_of(base).is_empty());
        let output = unused
            .find_map(|base| match Self::open_at(&base, options) {
                Err(OutputError {
                    problem: Problem::Busy,
                    ..
                }) => None,
                result => Some(result),
            })
            .unwrap_or_else(|| Err(Problem::Busy.at(wanted)))?;
        // A closed stderr is no reason to fail, and `eprintln!` would panic.
        let _ = io::stderr().write_all(
            format!(
                "evtrace: another JVM is writing {}; this one writes {}\n",
                wanted.display(),
                output.current.display()
            )
            .as_bytes(),
        );
        Ok(output)
    }

    fn open_at(base: &Path, options: &Options) -> Result<Self, OutputError> {
        let part = options.roll.map(|_| 0);
        let current = part.map_or_else(|| base.to_owned(), |part| names::part(base, part));
        let claimed = match part {
            Some(_) => claim::first_part(base, &current),
            None => claim::file(&current),
        };
        let Claimed { file, lock } = claimed.map_err(|problem| problem.at(&current))?;
        Ok(Self {
            base: base.to_owned(),
            part,
            // With room for only one file, each roll would drop all that was recorded.
            part_limit: options
                .roll
                .map_or(options.maxsize, |roll| roll.min(options.maxsize / 2)),
            maxsize: options.maxsize,
            current,
            file: Some(file),
            _lock: lock,
            closed: VecDeque::new(),
        })
    }

    /// The first file, empty and ready for writing.
    ///
    /// # Panics
    ///
    /// If it was taken before.
    pub fn take_file(&mut self) -> File {
        self.file.take().expect("the first file is taken once")
    }

    /// Whether a file that has `bytes_in_part` can take another chunk within its limit.
    pub fn after_flush(&self, bytes_in_part: u64) -> Room {
        let needed = self.chunk_limit() as u64 + END_RESERVE;
        match self.part {
            _ if bytes_in_part.saturating_add(needed) <= self.part_limit => Room::Enough,
            Some(_) => Room::Roll,
            None => Room::Full,
        }
    }

    /// Begins the next numbered file, and deletes the oldest ones that leave it no room.
    pub fn roll(&mut self, closed_part_bytes: u64) -> Result<File, OutputError> {
        let part = self.part.map_or(0, |part| part.wrapping_add(1));
        let next = names::part(&self.base, part);
        let Claimed { file, lock } = claim::file(&next).map_err(|problem| problem.at(&next))?;
        let closed = std::mem::replace(&mut self.current, next);
        self.closed.push_back((closed, closed_part_bytes));
        (self.part, self._lock) = (Some(part), lock);

        let mut total = self.part_limit + self.closed.iter().map(|(_, bytes)| bytes).sum::<u64>();
        while total > self.maxsize
            && self.closed.len() > 1
            && let Some((oldest, bytes)) = self.closed.pop_front()
        {
            total -= bytes;
            match fs::remove_file(&oldest) {
                // Somebody may be moving finished files away.
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(Problem::Io(error).at(&oldest));
                }
                _ => {}
            }
        }
        Ok(file)
    }

    /// The files that have not been dropped, oldest first.
    pub fn files(&self) -> Vec<PathBuf> {
        let closed = self.closed.iter().map(|(path, _)| path);
        closed.chain([&self.current]).cloned().collect()
    }

    /// The file being written.
    pub fn current_path(&self) -> &Path {
        &self.current
    }

    /// How many bytes may be buffered between two flushes without overshooting a limit.
    pub fn chunk_limit(&self) -> usize {
        (self.part_limit / 8).clamp(CHUNK_LIMITS.0, CHUNK_LIMITS.1) as usize
    }
}
