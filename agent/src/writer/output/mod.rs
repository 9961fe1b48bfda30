//! The files of a recording: their names, who may write them, and when they are full.
//!
//! [`Output::open`] runs on the thread that starts the recording, before the JVM at launch, so it
//! never waits for anybody. All else runs on the writer's thread.

mod claim;
mod names;
#[cfg(test)]
mod tests;
mod whereabouts;

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use evtrace_control::files::{self, Earlier, Occupied};
use evtrace_control::options::Options;

use claim::Claimed;
pub use whereabouts::Whereabouts;

/// Other JVMs can have our pid too, each in its own container.
const NAMES_TO_TRY: u32 = 1000;
const CHUNK_LIMITS: (u64, u64) = (128, 1 << 20);
/// For the framing of the last chunk, and the end of the trace.
const END_RESERVE: u64 = 256;
/// By default 2 MiB, which hold the classes and methods of a large service several times over.
const CODE_PARTS_OF_MEMORY: u64 = 16;
/// Each rolled file repeats the list, and most of a file is to be for events.
const CODE_PARTS_OF_FILE: u64 = 4;

/// Why the trace cannot be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write the trace to {}: {problem}", path.display())]
pub struct OutputError {
    path: PathBuf,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("it is a folder; give the option out a file name")]
    Folder,
    #[error("it is a symbolic link, which the agent does not follow; name the file itself")]
    Link,
    #[error("it is a pipe or a device, which cannot be rolled; drop the option roll")]
    CannotRoll,
    #[error("{0}; change the option out")]
    Occupied(#[from] Occupied),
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

/// Where one recording goes. While it lives, no other recording moves or deletes its files.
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
    lock: Option<Arc<File>>,
    code_room: usize,
    /// This recording's other files with their sizes, oldest first.
    closed: VecDeque<(PathBuf, u64)>,
    has_dropped: bool,
    earlier: Earlier,
    whereabouts: Whereabouts,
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
                problem: Problem::Occupied(Occupied::Busy),
                ..
            }) => Self::open_beside(&wanted, pid, options),
            result => result,
        }
    }

    fn open_beside(wanted: &Path, pid: u32, options: &Options) -> Result<Self, OutputError> {
        let bases = (1..=NAMES_TO_TRY).map(|attempt| names::with_pid(wanted, pid, attempt));
        // The user did not ask for these names, so nothing that has one is overwritten.
        let mut unused = bases
            .filter(|base| base.symlink_metadata().is_err() && files::parts_of(base).is_empty());
        let output = unused
            .find_map(|base| match Self::open_at(&base, options) {
                Err(OutputError {
                    problem: Problem::Occupied(Occupied::Busy),
                    ..
                }) => None,
                result => Some(result),
            })
            .unwrap_or_else(|| Err(Problem::from(Occupied::Busy).at(wanted)))?;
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
        let whereabouts = Whereabouts::new(options.maxsize);
        let (part, current) = if options.roll.is_some() {
            let (number, first) = claim::first_part(base).map_err(|problem| problem.at(base))?;
            (Some(number), first)
        } else {
            let aside = files::vacate(base).map_err(|why| Problem::from(why).at(base))?;
            aside.inspect(|aside| whereabouts.tell(files::describe_move(aside)));
            (None, base.to_owned())
        };
        let Claimed { file, lock } =
            claim::file(&current).map_err(|problem| problem.at(&current))?;
        // With room for only one file, each roll would drop all that was recorded.
        let part_limit = options
            .roll
            .map_or(options.maxsize, |roll| roll.min(options.maxsize / 2));
        let output = Self {
            base: base.to_owned(),
            part,
            part_limit,
            maxsize: options.maxsize,
            code_room: (options.memory / CODE_PARTS_OF_MEMORY).min(part_limit / CODE_PARTS_OF_FILE)
                as usize,
            // What goes into a pipe takes no room beside it.
            earlier: (lock.as_ref()).map_or_else(Earlier::default, |_| {
                Earlier::of(base, std::slice::from_ref(&current))
            }),
            current,
            file: Some(file),
            lock: lock.map(Arc::new),
            closed: VecDeque::new(),
            has_dropped: false,
            whereabouts,
        };
        output.publish();
        Ok(output)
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
        match self.part {
            _ if self.can_end(bytes_in_part.saturating_add(self.chunk_limit() as u64)) => {
                Room::Enough
            }
            Some(_) => Room::Roll,
            None => Room::Full,
        }
    }

    /// Begins the next numbered file. After a failure the current one is still current.
    pub fn roll(&mut self) -> Result<File, OutputError> {
        let mut numbers = self.part.unwrap_or(0).saturating_add(1)..u32::MAX;
        let is_free = |&number: &u32| files::part(&self.base, number).symlink_metadata().is_err();
        let part = numbers.find(is_free).unwrap_or(u32::MAX);
        let next = files::part(&self.base, part);
        let Claimed { file, lock } = claim::file(&next).map_err(|problem| problem.at(&next))?;
        let bytes = self
            .lock
            .as_ref()
            .and_then(|file| file.metadata().ok())
            .map_or(0, |found| found.len());
        // Its end is still to be written.
        self.closed.push_back((
            std::mem::replace(&mut self.current, next),
            bytes + END_RESERVE,
        ));
        (self.part, self.lock) = (Some(part), lock.map(Arc::new));
        self.publish();
        Ok(file)
    }

    /// Deletes the oldest files, of earlier runs and then its own, until the current one can grow
    /// to `bytes_in_part` and end within `maxsize`.
    pub fn make_room(&mut self, bytes_in_part: u64) -> Result<(), OutputError> {
        let closed: u64 = self.closed.iter().map(|(_, bytes)| bytes).sum();
        let mut own = closed
            + bytes_in_part
                .saturating_add(END_RESERVE)
                .min(self.part_limit);
        for sentence in self.earlier.shrink_to(self.maxsize.saturating_sub(own)) {
            self.whereabouts.tell(sentence);
        }
        while own > self.maxsize
            && self.closed.len() > 1
            && let Some((oldest, bytes)) = self.closed.pop_front()
        {
            own -= bytes;
            self.publish();
            match fs::remove_file(&oldest) {
                // Somebody may be moving finished files away.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(Problem::Io(error).at(&oldest)),
                Ok(()) if std::mem::replace(&mut self.has_dropped, true) => {}
                Ok(()) => self.whereabouts.tell(format!(
                    "Deleted {} to stay within maxsize; from now on the oldest file goes whenever room is needed.",
                    oldest.display()
                )),
            }
        }
        Ok(())
    }

    fn publish(&self) {
        self.whereabouts.update(self.files(), self.lock.clone());
    }

    /// Tells where the files are, and keeps the newest locked, even after this is dropped.
    pub fn whereabouts(&self) -> Whereabouts {
        self.whereabouts.clone()
    }

    /// How many bytes the list of loaded code may take, in memory and in each file.
    pub fn code_room(&self) -> usize {
        self.code_room
    }

    /// For a trace to which no pattern will be applied.
    pub fn without_code(self) -> Self {
        Self {
            code_room: 0,
            ..self
        }
    }

    /// Whether a file of `bytes_in_part` can still end within its limit.
    pub fn can_end(&self, bytes_in_part: u64) -> bool {
        bytes_in_part.saturating_add(END_RESERVE) <= self.part_limit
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
