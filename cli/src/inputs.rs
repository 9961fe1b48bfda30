//! The arguments and the reading that all commands which analyse traces share.

use std::path::PathBuf;

use evtrace_analysis::{Analysis, Analyzer, Filter, Moment, Pattern, Sink};

use crate::output::{progress_bar, warn};

/// Traces, and which of their waits to look at.
#[derive(clap::Args)]
pub struct Inputs {
    /// Trace files, folders of them, or - for stdin
    #[arg(required = true, value_name = "TRACE")]
    pub traces: Vec<PathBuf>,
    #[command(flatten)]
    pub filter: FilterArgs,
}

impl Inputs {
    /// Reads the traces into `sink`.
    pub fn analyze<S: Sink>(&self, sink: S) -> anyhow::Result<(Analysis, S)> {
        read_traces(&self.traces, self.filter.filter(), sink)
    }
}

/// Which waits to look at.
#[derive(Clone, clap::Args)]
pub struct FilterArgs {
    /// Start at an offset (1.5s), a wall time (2025-03-01T14:03:20Z) or a marker's name
    #[arg(long, value_name = "WHEN", help_heading = "Filters")]
    from: Option<Moment>,
    /// End at an offset, a wall time or a marker's name
    #[arg(long, value_name = "WHEN", help_heading = "Filters")]
    to: Option<Moment>,
    /// Only the waits of these threads. A pattern matches whole words, and * any text
    #[arg(long, value_name = "PATTERN", help_heading = "Filters")]
    thread: Vec<Pattern>,
    /// Only the waits for locks of these classes
    #[arg(long, value_name = "PATTERN", help_heading = "Filters")]
    lock_class: Vec<Pattern>,
    /// Only time for which the waiter's or the holder's stack has such a frame
    #[arg(long, value_name = "PATTERN", help_heading = "Filters")]
    include: Vec<Pattern>,
    /// Leave out time for which the waiter's or the holder's stack has such a frame
    #[arg(long, value_name = "PATTERN", help_heading = "Filters")]
    exclude: Vec<Pattern>,
}

impl FilterArgs {
    /// The filter that the arguments ask for.
    pub fn filter(&self) -> Filter {
        let Self {
            from,
            to,
            thread,
            lock_class,
            include,
            exclude,
        } = self.clone();
        Filter {
            idle: false,
            from,
            to,
            threads: thread,
            lock_classes: lock_class,
            include,
            exclude,
        }
    }
}

/// Analyses `paths`, with a progress bar and the reader's warnings on stderr.
pub fn read_traces<S: Sink>(
    paths: &[PathBuf],
    filter: Filter,
    sink: S,
) -> anyhow::Result<(Analysis, S)> {
    let recordings = evtrace_format::open(paths)?;
    let total: Option<u64> = recordings
        .iter()
        .map(|recording| recording.progress().total)
        .sum();
    let bar = progress_bar(total)?;
    let mut analyzer = Analyzer::new(filter, sink);
    let mut done = 0;
    for mut recording in recordings {
        analyzer.read(&mut recording, |progress| {
            bar.set_position(done + progress.read)
        });
        done += recording.progress().read;
    }
    bar.finish_and_clear();
    let recordings = &analyzer.summary().recordings;
    recordings
        .iter()
        .flat_map(|recording| &recording.warnings)
        .for_each(warn);
    Ok(analyzer.finish()?)
}
