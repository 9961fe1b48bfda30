//! `evtrace explain`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use evtrace_analysis::explain::{Found, MOST_REQUESTS, Target};
use evtrace_analysis::{Filter, Moment, Pattern};
use evtrace_report::explain::{write_json, write_text};
use evtrace_report::terminal::Style;

use crate::output::{Format, warn};
use crate::rereading::Rereadable;
use crate::values;

const EXAMPLES: &str = "\
Examples:
  evtrace explain trace.bin --slowest 3                  The three longest spans
  evtrace explain trace.bin --id 4bf92f3577b34da6        One request, by its id or its trace id
  evtrace explain trace.bin --slowest 1 --span checkout --from warm
  evtrace explain trace.bin --thread exec-7 --at 2025-03-01T14:03:20.5Z    Without spans";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Explain {
    /// Trace files, folders of them, or - for stdin
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// Explain the spans with this id
    #[arg(long, conflicts_with_all = ["slowest", "thread"], allow_hyphen_values = true)]
    id: Option<String>,
    /// Explain the N longest spans [default: 1]
    #[arg(long, value_name = "N", conflicts_with = "thread", value_parser = clap::value_parser!(u16).range(1..=MOST_REQUESTS as i64))]
    slowest: Option<u16>,
    /// Explain these threads' time: from --from to --to, or their piece of work --at a moment
    #[arg(long, value_name = "PATTERN")]
    thread: Vec<Pattern>,
    /// An offset (1.5s), a wall time (2025-03-01T14:03:20Z) or a marker's name
    #[arg(long, value_name = "WHEN", requires = "thread", conflicts_with_all = ["from", "to"])]
    at: Option<Moment>,
    /// Only spans that begin after an offset, a wall time or a marker's name
    #[arg(long, value_name = "WHEN")]
    from: Option<Moment>,
    /// Only spans that begin before this
    #[arg(long, value_name = "WHEN")]
    to: Option<Moment>,
    /// Only spans of this name. A pattern matches whole words, and * any text
    #[arg(long, value_name = "PATTERN", conflicts_with = "thread")]
    span: Vec<Pattern>,
    /// The application's own code, which causes name. By default that is inferred
    #[arg(long, value_name = "PATTERN")]
    app: Vec<Pattern>,
    /// How to write the result
    #[arg(long, value_enum, default_value_t = Format::Text, value_parser = values::choice::<Format>())]
    format: Format,
    /// Show every part, however small
    #[arg(long)]
    all: bool,
}

impl Explain {
    pub fn run(self) -> Result<()> {
        let target = match (&self.id, &self.thread[..]) {
            (Some(id), _) => Target::Id(id.clone()),
            (None, []) => Target::Slowest(self.slowest.map_or(1, usize::from)),
            (None, _) => Target::Thread(self.at.clone()),
        };
        let filter = Filter {
            from: self.from.clone(),
            to: self.to.clone(),
            threads: self.thread.clone(),
            spans: self.span.clone(),
            app: self.app.clone(),
            ..Filter::default()
        };
        let traces = Rereadable::new(&self.traces)?;
        let (found, analysis, explanations) = traces.explain(&target, &filter)?;
        check(&found, &target)?;
        let recordings = analysis.summary.recordings.iter();
        recordings.flat_map(|each| &each.warnings).for_each(warn);

        let mut out = BufWriter::new(io::stdout().lock());
        match self.format {
            Format::Json => write_json(&mut out, &analysis, &explanations)?,
            Format::Text => {
                let style = Style::of(&io::stdout());
                write_text(&mut out, &analysis, &explanations, (style, self.all))?
            }
        }
        Ok(out.flush()?)
    }
}

/// Fails if nothing was found, and warns of what was left out.
fn check(found: &Found, target: &Target) -> Result<()> {
    if found.forgotten > 0 {
        warn(format!(
            "{} spans were left out, since so many were open at once",
            found.forgotten
        ));
    }
    if found.matches > MOST_REQUESTS as u64 && !matches!(target, Target::Slowest(_)) {
        warn(format!(
            "{} match; these are the {MOST_REQUESTS} longest",
            found.matches
        ));
    }
    match (target, &found.example) {
        _ if !found.requests.is_empty() => Ok(()),
        (Target::Thread(_), _) => bail!(
            "no thread that --thread matches was alive at that time\n\
             help: `evtrace report --idle --by waiter-thread` lists threads; offsets count from \
             the start of the trace, and wall times are UTC unless they name a zone"
        ),
        (_, None) => bail!(
            "the trace has no spans\n\
             help: open them with evtrace.Trace.span or the OpenTelemetry extension, or give \
             --thread with --at, or with --from and --to"
        ),
        (Target::Id(id), Some((_, example))) => bail!(
            "no span with the id {id:?} begins in the trace and passes the filters\n\
             help: it has {} spans, with ids such as {example:?}; --slowest N shows the longest",
            found.spans
        ),
        (Target::Slowest(_), Some((example, _))) => bail!(
            "none of the trace's {} spans passes the filters\n\
             help: they have names such as {example:?}",
            found.spans
        ),
    }
}
