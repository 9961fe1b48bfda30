//! Traces that are read more than once, as explaining a request needs.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use evtrace_analysis::explain::{Explanation, Found, Target, explain, find};
use evtrace_analysis::{Analysis, Filter};
use evtrace_format::Recording;
use tempfile::NamedTempFile;

use crate::inputs;

/// The paths of traces, with a copy in the place of each pipe.
pub struct Rereadable {
    pub paths: Vec<PathBuf>,
    _copies: Vec<Option<NamedTempFile>>,
}

impl Rereadable {
    pub fn new(traces: &[PathBuf]) -> Result<Self> {
        let copies: Vec<_> =
            (traces.iter().map(|path| copy_of_stream(path))).collect::<Result<_>>()?;
        let paths = (traces.iter().zip(&copies))
            .map(|(path, copy)| copy.as_ref().map_or(&**path, NamedTempFile::path).into())
            .collect();
        Ok(Self {
            paths,
            _copies: copies,
        })
    }

    /// Finds the requests that `target` asks for, and explains them.
    pub fn explain(
        &self,
        target: &Target,
        filter: &Filter,
    ) -> Result<(Found, Analysis, Vec<Explanation>)> {
        let identities = |recordings: &[Recording]| -> Vec<_> {
            (recordings.iter().map(|each| each.header().clone())).collect()
        };
        let first = inputs::open(&self.paths, filter)?;
        let known = identities(&first);
        let found = find(first, target, filter)?;
        let second = inputs::open(&self.paths, filter)?;
        ensure!(
            identities(&second) == known,
            "the traces changed while they were read\nhelp: copy them, or run this again"
        );
        let (analysis, explanations) = explain(second, &found.requests, filter)?;
        Ok((found, analysis, explanations))
    }
}

fn copy_of_stream(path: &Path) -> Result<Option<NamedTempFile>> {
    let is_stream = |facts: std::fs::Metadata| !facts.is_file() && !facts.is_dir();
    let mut stream: Box<dyn io::Read> = match path.as_os_str() == "-" {
        true => Box::new(io::stdin()),
        false if path.metadata().is_ok_and(is_stream) => Box::new(File::open(path)?),
        false => return Ok(None),
    };
    let mut copy = NamedTempFile::with_prefix("evtrace-piped-")?;
    io::copy(&mut stream, &mut copy)
        .with_context(|| format!("cannot copy {} to a temporary file", path.display()))?;
    Ok(Some(copy))
}
