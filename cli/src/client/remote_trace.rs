//! A trace in a JVM's view of the file system, and its way out to ours.
//!
//! A JVM that can write where the user wants the trace does so. Any other writes into a private
//! folder of its own, and we copy from there. The destination of such a trace is then noted in our
//! own folder, where the JVM's user cannot change it, for whichever command ends the recording.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use evtrace_control::files::OWNER_ONLY;
use evtrace_control::messages::Status;
use evtrace_format::Recording;
use rustix::fs::FlockOperation;

use super::agent::Agent;
use super::jvm::{self, Folder, Jvm, PrivateFolder};
use super::own_folder;
use super::trace_name::{Part, TraceName};
use crate::output::Draft;

const STAGED_NAME: &str = "trace.bin";

/// The files of one recording, where the JVM writes them.
pub struct RemoteTrace {
    pub folder: Folder,
    name: TraceName,
    /// The number of its oldest rolled file. Lower ones are of earlier runs.
    first: Part,
    id: u64,
    maxsize: Option<u64>,
}

impl RemoteTrace {
    /// The trace that `status` describes. Its folder stays open, even if the JVM's container ends.
    pub fn of(jvm: &Jvm, status: &Status) -> Result<Self> {
        let newest = status
            .files
            .last()
            .with_context(|| format!("the trace of {jvm} has been deleted"))?;
        let (name, _) = TraceName::of_file(Path::new(newest));
        let mut all = status
            .files
            .iter()
            .map(|file| TraceName::of_file(Path::new(file)));
        let first = all
            .find(|(other, _)| *other == name)
            .and_then(|(_, part)| part);
        Ok(Self {
            folder: jvm.folder(name.folder())?,
            name,
            first,
            id: status.id,
            maxsize: status.maxsize,
        })
    }

    /// Whether `status` is about this trace, and not a later one.
    pub fn is_in(&self, status: &Status) -> bool {
        match status.id {
            0 => {
                (status.files.iter()).any(|file| TraceName::of_file(Path::new(file)).0 == self.name)
            }
            id => id == self.id,
        }
    }

    /// The paths of its files as the JVM sees them, oldest first.
    pub fn files(&self) -> Vec<PathBuf> {
        self.parts()
            .into_iter()
            .map(|part| self.name.file(part))
            .collect()
    }

    /// The paths under which the user finds its files while the JVM lives.
    pub fn files_for_us(&self, jvm: &Jvm) -> Vec<PathBuf> {
        if self.folder.is_shared_with_us() {
            return self.files();
        }
        let through_proc =
            |file: PathBuf| format!("/proc/{}/root{}", jvm.pid(), file.display()).into();
        self.files().into_iter().map(through_proc).collect()
    }

    pub fn open(&self, file: &Path) -> Result<File> {
        self.folder
            .open(file.file_name().unwrap_or_default())
            .with_context(|| format!("cannot read {file:?} in the JVM's view"))
    }

    /// Its newest file and that file's size, which change while the recording goes on.
    pub fn extent(&self) -> Option<(PathBuf, u64)> {
        let newest = self.files().pop()?;
        let size = self.open(&newest).ok()?.metadata().ok()?.len();
        Some((newest, size))
    }

    /// A reader that begins with its newest file, and waits for more.
    pub fn follow(&self) -> Result<Recording> {
        let newest = self.files().pop().context("the recording has no file")?;
        self.open(&newest)?;
        let name = newest.file_name().unwrap_or_default();
        Ok(evtrace_format::follow(
            &self.folder.path_for_us().join(name),
        )?)
    }

    /// Copies its files to `destination`, and gives the copies' paths.
    pub fn copy_to(&self, destination: &TraceName) -> Result<Vec<PathBuf>> {
        self.copy_within(destination, None)
    }

    /// The same for a `destination` that stands in for `out`, so that `maxsize` holds there.
    fn copy_within(&self, destination: &TraceName, maxsize: Option<u64>) -> Result<Vec<PathBuf>> {
        let parts = self.parts();
        ensure!(
            !parts.is_empty(),
            "the trace is gone from where it was written"
        );
        if *destination == self.name && self.folder.is_shared_with_us() {
            return Ok(self.files());
        }
        destination.receive(&parts, maxsize, |part, target| {
            let mut source = self.open(&self.name.file(part))?;
            let mut write = || -> io::Result<()> {
                let mut draft = Draft::of(target)?;
                io::copy(&mut source, &mut draft.file)?;
                draft.publish(Some(Permissions::from_mode(OWNER_ONLY)))
            };
            write().with_context(|| format!("cannot write {}", target.display()))
        })
    }

    /// Those that exist.
    fn parts(&self) -> Vec<Part> {
        if self.first.is_none() {
            let is_gone = (self.folder.open(self.name.file_name()))
                .is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
            return if is_gone { Vec::new() } else { vec![None] };
        }
        let mut parts = self
            .name
            .rolled_among(self.folder.names().unwrap_or_default());
        parts.retain(|&part| part >= self.first);
        parts
    }
}

/// A private folder from which a trace has yet to be fetched.
pub struct Stage {
    private: PrivateFolder,
    note_path: PathBuf,
    /// Locked by the command that will do the fetching.
    _note: File,
    pub destination: TraceName,
}

/// What [`Stage::find`] found.
pub enum Staged {
    /// The trace is where it was meant to go.
    No,
    /// A command that is still running will fetch it.
    Attended(TraceName),
    /// It is ours to fetch.
    Waiting(Box<Stage>),
}

impl Stage {
    /// A stage for `destination`, unless the JVM can write there itself.
    pub fn if_needed(agent: &Agent, destination: &TraceName) -> Result<Option<Self>> {
        let there = agent.jvm.root.folder(destination.folder());
        if there.is_ok_and(|there| {
            there.is_shared_with_us() && there.can_write(destination.file_name())
        }) {
            return Ok(None);
        }
        let private = agent.private_folder()?;
        let note_path =
            own_folder::path()?.join(private.folder.path.file_name().unwrap_or_default());
        let write_note = || -> io::Result<File> {
            let mut note = File::create_new(&note_path)?;
            rustix::fs::flock(&note, FlockOperation::LockExclusive)?;
            note.write_all(destination.0.as_os_str().as_encoded_bytes())?;
            Ok(note)
        };
        let _note =
            write_note().with_context(|| format!("cannot write {}", note_path.display()))?;
        Ok(Some(Self {
            private,
            note_path,
            _note,
            destination: destination.clone(),
        }))
    }

    /// The stage that an earlier command of this user made for `trace`.
    pub fn find(jvm: &Jvm, trace: &RemoteTrace) -> Result<Staged> {
        let place = &trace.folder.path;
        let name = place.file_name().filter(|_| jvm::is_private(place));
        let (Some(name), Some(parent), Some(own)) = (name, place.parent(), own_folder::existing())
        else {
            return Ok(Staged::No);
        };
        let note_path = own.join(name);
        let Ok(mut note) = File::open(&note_path) else {
            return Ok(Staged::No);
        };
        let mut destination = Vec::new();
        note.read_to_end(&mut destination)?;
        let destination = TraceName(OsString::from_vec(destination).into());
        if rustix::fs::flock(&note, FlockOperation::NonBlockingLockExclusive).is_err() {
            return Ok(Staged::Attended(destination));
        }
        let private = jvm.folder(parent)?.adopt(name)?;
        Ok(Staged::Waiting(Box::new(Self {
            private,
            note_path,
            _note: note,
            destination,
        })))
    }

    /// Where the JVM should write.
    pub fn trace_name(&self) -> TraceName {
        staged_name(&self.private)
    }

    /// From now on the stage holds a trace, and outlives us unless that is fetched.
    pub fn keep(&mut self) {
        self.private.keep = true;
    }

    /// Copies the trace out, and only then removes the stage.
    pub fn fetch(mut self, trace: &RemoteTrace) -> Result<Vec<PathBuf>> {
        let files = trace
            .copy_within(&self.destination, trace.maxsize)
            .map_err(|error| {
                anyhow::anyhow!(
                    "{error:#}\nhelp: the trace is still in the JVM's {}; \
                 `evtrace stop PID -o FILE` tries again",
                    self.private.folder.path.display()
                )
            })?;
        self.private.keep = false;
        Ok(files)
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if !self.private.keep {
            let _ = fs::remove_file(&self.note_path);
        }
    }
}

/// The name of a trace in a private folder.
pub fn staged_name(private: &PrivateFolder) -> TraceName {
    TraceName(private.folder.path.join(STAGED_NAME))
}
