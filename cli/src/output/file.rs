//! Where a result goes: stdout, or a file that is replaced only once the result is whole.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use evtrace_format::Error;
use evtrace_report::terminal::{self, Style};

use super::draft::Draft;

/// A draft, and the permissions of the file that it is to replace.
type Pending = (Draft, Option<Permissions>);

pub struct Output {
    writer: BufWriter<Box<dyn Write>>,
    draft: Option<Pending>,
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
            draft,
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
                    .map_or(Ok(()), |(draft, permissions)| draft.publish(permissions))
            })
            .with_context(|| format!("cannot write {}", self.name))
    }
}

/// A draft beside `path`. A link, device or pipe is written in place, since a rename would replace it.
fn create(path: &Path) -> io::Result<(File, Option<Pending>)> {
    let existing = fs::symlink_metadata(path).ok();
    if existing
        .as_ref()
        .is_some_and(|existing| !existing.is_file())
    {
        return Ok((File::create(path)?, None));
    }
    let draft = Draft::of(path)?;
    let permissions = existing.map(|existing| existing.permissions());
    Ok((draft.file.try_clone()?, Some((draft, permissions))))
}

/// Whether `path` is one of the inputs, however damaged, or any other trace.
fn is_trace(path: &Path, inputs: &[PathBuf]) -> bool {
    if !path.is_file() {
        return false;
    }
    // The comparison opens both, which would wait for a pipe's writer.
    let is_same =
        |input: &PathBuf| input.is_file() && same_file::is_same_file(input, path).unwrap_or(false);
    inputs.iter().any(is_same)
        || matches!(
            evtrace_format::open(&[path.to_owned()]),
            Ok(_)
                | Err(Error::NewerFormat { .. } | Error::Unreadable { .. } | Error::Refused { .. })
        )
}
