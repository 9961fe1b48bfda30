//! The arguments and the reading that all commands which analyse traces share.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::bail;
use evtrace_analysis::{
    Analysis, Analyzer, Filter, Kinds, Moment, Pattern, Search, Sink, WaitKind,
};
use evtrace_control::options::labels::Label;
use evtrace_format::Recording;

use crate::output::{progress_bar, warn};
use crate::values;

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
        read_traces(&self.traces, self.filter.filter(false)?, sink)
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
    /// Only waits of these kinds; `lock` stands for all locks and semaphores
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = values::kinds(), help_heading = "Filters")]
    kind: Vec<Kinds>,
    /// Leave out waits of these kinds
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = values::kinds(), help_heading = "Filters")]
    except_kind: Vec<Kinds>,
    /// Only the waits of these threads. A pattern matches whole words, and * any text
    #[arg(long, value_name = "PATTERN", help_heading = "Filters")]
    thread: Vec<Pattern>,
    /// Only the waits within spans or tests of these names
    #[arg(long, value_name = "PATTERN", help_heading = "Filters")]
    span: Vec<Pattern>,
    /// Only the waits for locks of these classes
    #[arg(long, value_name = "PATTERN", help_heading = "Filters")]
    lock_class: Vec<Pattern>,
    /// Only time for which the waiter's or the holder's stack has such a frame
    #[arg(long, value_name = "PATTERN", help_heading = "Filters")]
    include: Vec<Pattern>,
    /// Leave out time for which the waiter's or the holder's stack has such a frame
    #[arg(long, value_name = "PATTERN", help_heading = "Filters")]
    exclude: Vec<Pattern>,
    /// The application's own code, which findings name. By default that is inferred
    #[arg(long, value_name = "PATTERN")]
    app: Vec<Pattern>,
    /// Only the recordings with this label, such as service:shop
    #[arg(long, value_name = "NAME:VALUE", help_heading = "Filters")]
    label: Vec<Label>,
}

impl FilterArgs {
    /// The filter that the arguments ask for, of contention or of `idle` waiting.
    pub fn filter(&self, idle: bool) -> anyhow::Result<Filter> {
        let filter = self.unchecked(idle);
        let is_shown = |kinds: &Kinds| {
            (WaitKind::ALL.iter()).any(|&kind| kinds.contains(kind) && kind.is_idle() == idle)
        };
        match filter.kinds.iter().find(|kinds| !is_shown(kinds)) {
            Some(kinds) if idle => {
                bail!("--kind {kinds} is no idle waiting\nhelp: leave out --idle")
            }
            Some(kinds) => bail!(
                "--kind {kinds} is idle waiting, not contention\nhelp: `evtrace report --idle` shows it"
            ),
            None if !WaitKind::ALL.iter().any(|&kind| filter.selects(kind)) => {
                bail!("--except-kind leaves no kind of wait")
            }
            None => Ok(filter),
        }
    }

    /// The same for single events, which are neither contention nor idle waiting.
    pub fn unchecked(&self, idle: bool) -> Filter {
        let Self {
            from,
            to,
            kind,
            except_kind,
            thread,
            span,
            lock_class,
            include,
            exclude,
            app,
            label,
        } = self.clone();
        Filter {
            idle,
            from,
            to,
            kinds: kind,
            except_kinds: except_kind,
            threads: thread,
            spans: span,
            lock_classes: lock_class,
            include,
            exclude,
            app,
            labels: label,
        }
    }
}

/// The recordings in `paths` that have the filter's labels. It is an error if one of those labels
/// is on none of them.
pub fn open(paths: &[PathBuf], filter: &Filter) -> anyhow::Result<Vec<Recording>> {
    /// A fleet has more hosts than a message should list.
    const LISTED: usize = 20;
    let mut known = BTreeSet::new();
    let recordings = evtrace_format::open_where(paths, |header| {
        known.extend(header.labels.clone());
        filter.opens(&header.labels)
    })?;
    let is_used = |label: &Label| {
        let mut values = recordings
            .iter()
            .map(|each| each.header().labels.get(&label.name));
        values.any(|value| value.map_or("", |value| value) == label.value)
    };
    let Some(unused) = filter.labels.iter().find(|label| !is_used(label)) else {
        return Ok(recordings);
    };
    let mut known: Vec<_> = known.iter().collect();
    known.sort_by_key(|(name, _)| *name != unused.name);
    let known: Vec<_> = (known.iter().take(LISTED))
        .map(|(name, value)| format!("{name}:{value}"))
        .collect();
    let others = if filter.labels.len() > 1 {
        " together with the other labels"
    } else {
        ""
    };
    bail!(
        "--label {:?} matches no trace{others}\nhelp: the labels in the traces include {known:?}",
        unused.to_string()
    )
}

/// Analyses `paths`, and fails if one of the filter's patterns names nothing in them.
pub fn read_traces<S: Sink>(
    paths: &[PathBuf],
    filter: Filter,
    sink: S,
) -> anyhow::Result<(Analysis, S)> {
    let mut search = Search::new(&filter);
    let result = read_searching(paths, filter, sink, &mut search)?;
    search.finish()?;
    Ok(result)
}

/// Analyses `paths` and lets `search` look through them, with a progress bar and the reader's
/// warnings on stderr.
pub fn read_searching<S: Sink>(
    paths: &[PathBuf],
    filter: Filter,
    sink: S,
    search: &mut Search,
) -> anyhow::Result<(Analysis, S)> {
    let recordings = open(paths, &filter)?;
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
        search.look_in(recording.definitions());
    }
    bar.finish_and_clear();
    let recordings = &analyzer.summary().recordings;
    recordings
        .iter()
        .flat_map(|recording| &recording.warnings)
        .for_each(warn);
    let (analysis, sink) = analyzer.finish()?;
    search.look_at_locks(&analysis.tables);
    Ok((analysis, sink))
}
