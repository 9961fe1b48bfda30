//! The name of a trace, which stands for one file or for numbered ones.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use evtrace_control::files::{self, Earlier};

use crate::output::note;

/// The agent's own default.
const DEFAULT: &str = "evtrace-%p.bin";
const PART_DIGITS: usize = 6;

/// The number of a rolled file; none for a trace in one file.
pub type Part = Option<u32>;

/// An absolute path such as `/a/trace.bin`, whose rolled files are `/a/trace.000007.bin`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceName(pub PathBuf);

impl TraceName {
    /// What `-o` asks for: a file, or a folder for the default name. Fails if we cannot or must not write there.
    pub fn chosen(output: Option<&Path>) -> Result<Self> {
        let mut path = std::path::absolute(output.unwrap_or(DEFAULT.as_ref()))?;
        let shown = path.display().to_string();
        let cannot_write = || format!("cannot write the trace to {shown}");
        ensure!(
            !output.is_some_and(|output| output.starts_with("~")),
            "{}: the shell has left the ~ as it is\nhelp: write $HOME",
            cannot_write()
        );
        if path.is_dir() || shown.ends_with('/') {
            path.push(DEFAULT);
        }
        let name = Self(path);
        name.prepare().map_err(|problem| {
            anyhow!(
                "{}: {problem}\nhelp: choose another place with -o",
                cannot_write()
            )
        })?;
        Ok(Self(
            fs::canonicalize(name.folder())?.join(name.file_name()),
        ))
    }

    /// Makes its folder, and finds out early what would stop a trace from going there.
    fn prepare(&self) -> Result<()> {
        if let Ok(found) = fs::symlink_metadata(&self.0) {
            ensure!(!found.is_symlink(), "it is a symbolic link");
            ensure!(found.is_file(), "it is not a plain file");
        }
        files::ensure_no_other_file(&self.0)?;
        ensure!(!self.folder().is_file(), "its folder is a file");
        let made =
            fs::create_dir_all(self.folder()).and_then(|()| tempfile::tempfile_in(self.folder()));
        made.map(drop).map_err(|error| anyhow!(error.kind()))
    }

    /// Whether a finished trace can take this name.
    pub fn is_available(&self) -> bool {
        !files::is_live(&self.0)
            && !files::parts_of(&self.0)
                .iter()
                .any(|(_, part)| files::is_live(part))
            && files::ensure_no_other_file(&self.0).is_ok()
    }

    /// Gives this name to a finished trace, as the agent would have: earlier ones move aside or
    /// keep their numbers, and go only for `maxsize`. `put` puts a part at a path.
    pub fn receive(
        &self,
        parts: &[Part],
        maxsize: Option<u64>,
        mut put: impl FnMut(Part, &Path) -> Result<()>,
    ) -> Result<Vec<PathBuf>> {
        let mut numbers = files::next_part(&self.0)..=u32::MAX;
        let mut placed = Vec::new();
        for &part in parts {
            let target = self.file(part.and_then(|_| numbers.next()));
            let aside = files::vacate(&target)
                .with_context(|| format!("cannot write {}", target.display()))?;
            aside.inspect(|aside| note(files::describe_move(aside)));
            put(part, &target)?;
            placed.push(target);
        }
        if let Some(maxsize) = maxsize {
            let own: u64 = placed
                .iter()
                .filter_map(|file| Some(file.metadata().ok()?.len()))
                .sum();
            Earlier::of(&self.0, &placed)
                .shrink_to(maxsize.saturating_sub(own))
                .iter()
                .for_each(note);
        }
        Ok(placed)
    }

    /// The trace that a file of the agent's belongs to, and its place in it.
    pub fn of_file(file: &Path) -> (Self, Part) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let mut pieces: Vec<&str> = name.split('.').collect();
        // The number comes before the extension, or last if there is none.
        let places = [pieces.len().saturating_sub(2), pieces.len() - 1];
        for place in places.into_iter().filter(|&place| place > 0) {
            if let Some(number) = part_number(pieces[place]) {
                pieces.remove(place);
                return (Self(file.with_file_name(pieces.join("."))), Some(number));
            }
        }
        (Self(file.to_owned()), None)
    }

    pub fn folder(&self) -> &Path {
        self.0.parent().unwrap_or(Path::new("/"))
    }

    pub fn file_name(&self) -> &OsStr {
        self.0.file_name().unwrap_or_default()
    }

    /// With `%p` in the file's name filled in.
    pub fn for_pid(&self, pid: u32) -> Self {
        let name = self
            .file_name()
            .to_str()
            .map(|name| name.replace("%p", &pid.to_string()));
        name.map_or_else(|| self.clone(), |name| Self(self.0.with_file_name(name)))
    }

    /// With `text` before the extension.
    pub fn with(&self, text: &str) -> Self {
        Self(files::before_extension(&self.0, text))
    }

    pub fn file(&self, part: Part) -> PathBuf {
        part.map_or_else(|| self.0.clone(), |number| files::part(&self.0, number))
    }

    /// The numbers of its rolled files among the `names` in its folder, in order.
    pub fn rolled_among(&self, names: impl IntoIterator<Item = OsString>) -> Vec<Part> {
        let files = names
            .into_iter()
            .map(|name| Self::of_file(&self.folder().join(name)));
        let mut parts: Vec<Part> = files
            .filter_map(|(trace, part)| part.filter(|_| trace == *self).map(Some))
            .collect();
        parts.sort();
        parts
    }

    /// The value of the agent's `out` that gives exactly this name.
    pub fn pattern(&self) -> Result<String> {
        let text = self
            .0
            .to_str()
            .with_context(|| format!("{:?} is not valid UTF-8", self.0))?;
        Ok(text.replace('%', "%%"))
    }
}

fn part_number(piece: &str) -> Option<u32> {
    let number = piece.parse().ok()?;
    (format!("{number:0PART_DIGITS$}") == piece).then_some(number)
}

/// Names one file, or the first and last of several.
pub fn describe(files: &[PathBuf]) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let shown = |file: &PathBuf| {
        file.strip_prefix(&here)
            .unwrap_or(file)
            .display()
            .to_string()
    };
    match files {
        [] => "gone from where it was written".to_owned(),
        [only] => shown(only),
        [first, .., last] => format!("{} files, {} to {}", files.len(), shown(first), shown(last)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rolled_file_leads_back_to_its_trace() {
        for path in [
            "/a/trace.bin",
            "/a/trace",
            "/a.000001/x.y.bin",
            "/a/.hidden",
            "/a/000001.bin",
        ] {
            let name = TraceName(path.into());
            for part in [None, Some(0), Some(1_234_567)] {
                assert_eq!(TraceName::of_file(&name.file(part)), (name.clone(), part));
            }
        }
    }

    #[test]
    fn only_its_own_numbered_files_are_its_parts() {
        let names = [
            "t.000010.bin",
            "t.000002.bin",
            "t.bin",
            "t.7.bin",
            "u.000001.bin",
            ".bashrc",
        ];
        let parts = TraceName("/a/t.bin".into()).rolled_among(names.map(OsString::from));
        assert_eq!(parts, [Some(2), Some(10)]);
    }
}
