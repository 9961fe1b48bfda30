//! Where a result goes: stdout, or a file that is replaced only once the result is whole.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use evtrace_format::Error;
use evtrace_report::terminal::{self, Style};
use tempfile::TempPath;

pub struct Output {
    writer: BufWriter<Box<dyn Write>>,
    /// The file being written, and the path that it gets in the end.
    draft: Option<(TempPath, PathBuf)>,
    name: String,
    style: Style,
    is_terminal: bool,
}

impl Output {
    /// Opens `path`; none, or `-`, is stdout. Call this before reading `traces`, to fail early.
    pub fn open(path: Option<&Path>, traces: &[PathBuf]) -> anyhow::Result<Self> {
        let Some(path) = path.filter(|path| *path != Path::new("-")) else {
            let stdout = io::stdout();
            return Ok(Self {
                style: Style::of(&stdout),
                is_terminal: stdout.is_terminal(),
                writer: BufWriter::new(Box::new(stdout.lock())),
                draft: None,
                name: "stdout".to_owned(),
            });
        };
        let name = terminal::escape(&path.to_string_lossy()).into_owned();
        if is_trace(path, traces) {
            bail!(
                "{name} is a trace, and writing there would destroy it\nhelp: choose another name for the output"
            );
        }
        let (file, draft) = create(path).with_context(|| format!("cannot write {name}"))?;
        Ok(Self {
            style: Style::PLAIN,
            is_terminal: file.is_terminal(),
            writer: BufWriter::new(Box::new(file)),
            draft: draft.map(|draft| (draft, path.to_owned())),
            name,
        })
    }

    pub fn style(&self) -> Style {
        self.style
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// For a result that is written while the trace is read. End it with [`Self::finish`].
    pub fn writer(&mut self) -> &mut impl Write {
        &mut self.writer
    }

    /// Writes the whole result.
    pub fn write(
        mut self,
        result: impl FnOnce(&mut BufWriter<Box<dyn Write>>) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        let written = result(&mut self.writer);
        self.finish(written)
    }

    /// Puts the file in its place, if all of it was `written`.
    pub fn finish(mut self, written: io::Result<()>) -> anyhow::Result<()> {
        written
            .and_then(|()| self.writer.flush())
            .and_then(|()| {
                self.draft
                    .map_or(Ok(()), |(draft, path)| Ok(draft.persist(path)?))
            })
            .with_context(|| format!("cannot write {}", self.name))
    }
}

/// A draft beside `path`. A link, device or pipe is written in place, since a rename would replace it.
fn create(path: &Path) -> io::Result<(File, Option<TempPath>)> {
    let existing = fs::symlink_metadata(path).ok();
    if existing
        .as_ref()
        .is_some_and(|existing| !existing.is_file())
    {
        return Ok((File::create(path)?, None));
    }
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let permissions = existing.map_or(Permissions::from_mode(0o666), |existing| {
        existing.permissions()
    });
    let draft = tempfile::Builder::new()
        .prefix(".evtrace-")
        .permissions(permissions)
        .tempfile_in(folder);
    // The library's message would name the draft, which the user has never heard of.
    let (file, draft) = draft
        .map_err(|error| io::Error::from(error.kind()))?
        .into_parts();
    Ok((file, Some(draft)))
}

/// Whether `path` is one of the inputs, however damaged, or any other trace.
fn is_trace(path: &Path, inputs: &[PathBuf]) -> bool {
    let Some(file) = fs::metadata(path).ok().filter(Metadata::is_file) else {
        return false;
    };
    let is_same = |input: &PathBuf| {
        fs::metadata(input)
            .is_ok_and(|input| (input.dev(), input.ino()) == (file.dev(), file.ino()))
    };
    inputs.iter().any(is_same)
        || matches!(
            evtrace_format::open(&[path.to_owned()]),
            Ok(_)
                | Err(Error::NewerFormat { .. } | Error::Unreadable { .. } | Error::Refused { .. })
        )
}
