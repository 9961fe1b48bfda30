//! `evtrace report`.

use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;

use evtrace_analysis::{Aspect, Grouping, Overview, Worst};
use evtrace_report::summary::{Text, write_csv, write_json, write_worst_csv};
use evtrace_report::terminal::Style;

use crate::inputs::{Inputs, read_traces};
use crate::values;

const EXAMPLES: &str = "\
Examples:
  evtrace report trace.bin                              The worst locks and who held them
  evtrace report trace.bin --by holder-stack            The holders' whole stacks
  evtrace report trace.bin --by lock,waiter-thread      Who waited for each lock
  evtrace report trace.bin --worst 5                    The longest single waits
  evtrace report trace.bin --from warm --format json    All rows since the marker \"warm\"";

/// What JSON and CSV are grouped by unless `--by` says otherwise.
const DEFAULT_ASPECTS: [Aspect; 2] = [Aspect::LockClass, Aspect::HolderStack];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Report {
    /// Group blocked time by these aspects, in this order
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = values::aspect())]
    by: Vec<Aspect>,
    /// How to write the result
    #[arg(long, value_enum, default_value_t = Format::Text, value_parser = values::choice::<Format>())]
    format: Format,
    /// List the N longest single waits
    #[arg(long, value_name = "N")]
    worst: Option<NonZeroUsize>,
    /// Show idle waiting (Object.wait, conditions, queues, sleep) and who ended it, not contention
    #[arg(long)]
    idle: bool,
    /// Show every row and frame, not what fits a screen
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Csv,
}

impl Report {
    pub fn run(self) -> anyhow::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        self.write(&mut out, Style::of(&io::stdout()))?;
        Ok(out.flush()?)
    }

    fn write(&self, out: &mut impl Write, style: Style) -> anyhow::Result<()> {
        let aspects = match (self.format, &self.by[..], self.worst) {
            (Format::Csv, [_, ..], Some(_)) => {
                anyhow::bail!(
                    "a CSV file holds one table\nhelp: give --by or --worst, or use --format json for both"
                )
            }
            (Format::Text, [], _) | (Format::Csv, [], Some(_)) => None,
            (_, [], _) => Some(&DEFAULT_ASPECTS[..]),
            (_, by, _) => Some(by),
        };
        let grouping = aspects.map(Grouping::new);
        let worst = self.worst.map(|limit| Worst::new(limit.get()));
        let overview = (grouping.is_none() && worst.is_none()).then(Overview::default);
        let filter = self.inputs.filter.filter(self.idle)?;
        let (analysis, (overview, (grouping, worst))) =
            read_traces(&self.inputs.traces, filter, (overview, (grouping, worst)))?;
        match (self.format, &grouping, &worst) {
            (Format::Json, Some(grouping), worst) => {
                write_json(out, &analysis, grouping, worst.as_ref())?
            }
            (Format::Csv, Some(grouping), _) => write_csv(out, &analysis, grouping)?,
            (Format::Csv, None, Some(worst)) => write_worst_csv(out, &analysis, worst)?,
            _ => Text {
                analysis: &analysis,
                style,
                all: self.all,
            }
            .write(out, overview.as_ref(), grouping.as_ref(), worst.as_ref())?,
        }
        Ok(())
    }
}

/// Prints what `evtrace report` without options would.
#[cfg(target_os = "linux")]
pub fn print_default(paths: &[std::path::PathBuf]) -> anyhow::Result<()> {
    let (out, style) = (&mut io::stdout().lock(), Style::of(&io::stdout()));
    let (analysis, overview) = read_traces(
        paths,
        evtrace_analysis::Filter::default(),
        Overview::default(),
    )?;
    Ok(Text {
        analysis: &analysis,
        style,
        all: false,
    }
    .write(out, Some(&overview), None, None)?)
}
