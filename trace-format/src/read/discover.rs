//! Turns paths into recordings: looks into folders, and puts rolled files together.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::file::TraceFile;
use super::problem::{Error, Problem, Warning};
use super::recording::Recording;
use crate::Header;

const USUAL_SUFFIX: &str = "bin";
/// Also of the compressors whose output we cannot read.
const PACKED_SUFFIXES: [&str; 6] = ["gz", "zst", "xz", "bz2", "lz4", "zip"];

/// A file whose header has been read.
pub(super) struct Part {
    pub path: PathBuf,
    pub header: Option<Header>,
    /// Its size, unless it is a stream.
    pub len: Option<u64>,
    /// A stream cannot be opened twice, so it stays open. A folder can hold more files than a
    /// process may have open, so those do not.
    pub stream: Option<TraceFile>,
}

impl Part {
    fn probe(path: &Path) -> Result<Self, Error> {
        if path == Path::new("-") {
            return TraceFile::new("standard input".into(), io::stdin()).map(Self::from_stream);
        }
        let file = TraceFile::open(path)?;
        Ok(match fs::metadata(path) {
            Ok(metadata) if metadata.is_file() => Self {
                path: file.path,
                header: file.header,
                len: Some(metadata.len()),
                stream: None,
            },
            _ => Self::from_stream(file),
        })
    }

    fn from_stream(file: TraceFile) -> Self {
        Self {
            path: file.path.clone(),
            header: file.header.clone(),
            len: None,
            stream: Some(file),
        }
    }

    pub fn number(&self) -> u32 {
        self.header.as_ref().map_or(0, |header| header.part)
    }

    /// What the parts of one recording share; absent if the file names no recording.
    fn recording(&self) -> Option<u64> {
        self.header
            .as_ref()
            .map(|header| header.recording)
            .filter(|&id| id != 0)
    }
}

/// Opens files, folders and `-` (standard input), plain or compressed by gzip or zstd. The result has one entry for
/// each recording, in the order of the paths, and is empty only if `paths` is.
pub fn open(paths: &[PathBuf]) -> Result<Vec<Recording>, Error> {
    open_where(paths, |_| true)
}

/// [`open`] for the files whose headers are `wanted`, which may be none.
pub fn open_where(
    paths: &[PathBuf],
    mut wanted: impl FnMut(&Header) -> bool,
) -> Result<Vec<Recording>, Error> {
    let mut parts = Vec::new();
    let mut skipped = Vec::new();
    for path in paths {
        if path != Path::new("-") && path.is_dir() {
            parts.extend(probe_folder(path, &mut skipped)?);
        } else {
            parts.push(Part::probe(path)?);
        }
    }

    parts.retain(|part| match &part.header {
        Some(header) => wanted(header),
        None if wanted(&Header::default()) => true,
        None => {
            let reason = "its header is damaged, so nothing tells whether it is wanted";
            skipped.push(Warning {
                file: part.path.clone(),
                offset: 0,
                problem: Problem::SkippedFile(reason.to_owned()),
            });
            false
        }
    });

    let mut groups: Vec<Vec<Part>> = Vec::new();
    let mut places = FxHashMap::default();
    for part in parts {
        match part
            .recording()
            .map(|id| *places.entry(id).or_insert(groups.len()))
        {
            Some(place) if place < groups.len() => groups[place].push(part),
            _ => groups.push(vec![part]),
        }
    }
    // The first recording carries the warnings that belong to none.
    let recordings = groups
        .into_iter()
        .map(|parts| Recording::new(parts, std::mem::take(&mut skipped), false));
    Ok(recordings.collect())
}

/// Opens the trace in `source`, which messages call `name`.
pub fn open_stream(
    name: impl Into<PathBuf>,
    source: impl Read + Send + 'static,
) -> Result<Recording, Error> {
    let part = Part::from_stream(TraceFile::new(name.into(), source)?);
    Ok(Recording::new(vec![part], Vec::new(), false))
}

/// Opens a trace that is still being written, for [`Recording::poll_event`]. When the file is
/// rolled, reading goes on with the next part in the same folder.
pub fn follow(path: &Path) -> Result<Recording, Error> {
    let part = Part::from_stream(TraceFile::open(path)?);
    Ok(Recording::new(vec![part], Vec::new(), true))
}

/// [`follow`] for a reader that goes on for days, from the first of one recording's `paths`. Those
/// that cannot be opened are left out. Its [`definitions`](Recording::definitions) keep what the
/// latest events use, and list no loaded classes.
pub fn follow_parts(paths: &[PathBuf]) -> Option<Recording> {
    let mut parts: Vec<Part> = paths.iter().flat_map(|path| Part::probe(path)).collect();
    let recording = parts.first()?.recording();
    parts.retain(|part| part.recording() == recording);
    Some(Recording::new(parts, Vec::new(), true).forgetful())
}

/// The traces directly in `folder`. Files of other sorts are passed over in silence, unless their
/// names say that they were meant to be traces.
fn probe_folder(folder: &Path, skipped: &mut Vec<Warning>) -> Result<Vec<Part>, Error> {
    let paths = files_in(folder).map_err(|cause| Error::Io {
        path: folder.into(),
        cause,
    })?;
    let (mut parts, mut failures) = (Vec::new(), Vec::new());
    for path in paths {
        match Part::probe(&path) {
            Ok(part) => parts.push(part),
            Err(error) => failures.push((path, error)),
        }
    }
    let mut suffixes: FxHashSet<_> = parts.iter().filter_map(|part| suffix(&part.path)).collect();
    suffixes.insert(USUAL_SUFFIX);
    failures.retain(|(path, error)| match error {
        Error::Jfr { .. } => false,
        Error::Empty { .. } | Error::NotATrace { .. } => {
            suffix(path).is_some_and(|suffix| suffixes.contains(suffix))
        }
        _ => true,
    });
    if parts.is_empty() {
        let first = failures.into_iter().next().map(|(_, error)| error);
        return Err(first.unwrap_or(Error::NoTraces {
            path: folder.into(),
        }));
    }
    skipped.extend(failures.into_iter().map(|(file, error)| {
        let reason = error.to_string().lines().next().map(str::to_owned);
        Warning {
            file,
            offset: 0,
            problem: Problem::SkippedFile(reason.unwrap_or_default()),
        }
    }));
    Ok(parts)
}

/// `bin` for `trace.bin`, `trace.bin.2` and `trace.000007.bin.gz`.
fn suffix(path: &Path) -> Option<&str> {
    let (_stem, pieces) = path.file_name()?.to_str()?.split_once('.')?;
    let is_added = |piece: &str| PACKED_SUFFIXES.contains(&piece) || piece.parse::<u32>().is_ok();
    pieces.rsplit('.').find(|piece| !is_added(piece))
}

/// The earliest part after `header`'s that lies beside `path`. Only files whose names begin alike
/// are opened, since the folder may be a crowded one.
pub(super) fn next_part(path: &Path, header: &Header) -> Option<Part> {
    let stem = |path: &Path| -> Option<Vec<u8>> {
        let name = path.file_name()?.as_encoded_bytes();
        Some(
            name.iter()
                .copied()
                .take_while(u8::is_ascii_alphabetic)
                .collect(),
        )
    };
    let folder = path
        .parent()
        .filter(|parent| parent != &Path::new(""))
        .unwrap_or(Path::new("."));
    (files_in(folder).ok()?.iter())
        .filter(|other| stem(other) == stem(path))
        .filter_map(|other| Part::probe(other).ok())
        .filter(|part| part.recording() == Some(header.recording) && part.number() > header.part)
        .min_by_key(Part::number)
}

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        paths.push(entry?.path());
    }
    paths.retain(|path| path.is_file());
    paths.sort();
    Ok(paths)
}
