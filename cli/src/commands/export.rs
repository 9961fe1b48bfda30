//! `evtrace export`.

use std::path::PathBuf;

use anyhow::ensure;
use clap::builder::TypedValueParser;
use evtrace_analysis::Aspect;
use evtrace_report::filters;
use evtrace_report::share::export::{Chrome, Collapsed, Parquet, Pprof, Side};

use crate::inputs::Inputs;
use crate::output::{Output, say};
use crate::values;

const EXAMPLES: &str = "\
Examples:
  evtrace export trace.bin --format collapsed -o holders.txt     For speedscope or flamegraph.pl
  evtrace export trace.bin --format collapsed --by waiter-stack
  evtrace export trace.bin --format collapsed --by holder-doing  With what the holders were doing
  evtrace export traces/ --format collapsed --by label:service   A root frame for each service
  evtrace export trace.bin --format pprof -o locks.pb.gz         For go tool pprof
  evtrace export trace.bin --format chrome -o timeline.json      For Perfetto
  evtrace export traces/ --format parquet -o waits.parquet       For DuckDB, Trino or Spark";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Export {
    /// The format to write
    #[arg(long, value_parser = values::choice::<Format>())]
    format: Format,
    /// Whose stacks to export; holder-doing goes on into what the holder was doing. In collapsed
    /// stacks, each label:NAME adds a frame at the root [default: holder-stack; for chrome, only the
    /// locking frames]
    #[arg(long, value_name = "STACK", value_delimiter = ',', value_parser = by())]
    by: Vec<By>,
    /// The file to write [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A line for each stack, with its blocked nanoseconds
    Collapsed,
    /// A gzipped pprof profile
    Pprof,
    /// A timeline in the Trace Event Format
    Chrome,
    /// A table with a row for each share of a wait
    Parquet,
}

#[derive(Clone, Copy)]
enum By {
    Stack(Side),
    Label(Aspect),
}

const SIDES: [(&str, Side); 3] = [
    ("holder-stack", Side::Holder),
    ("holder-doing", Side::Doing),
    ("waiter-stack", Side::Waiter),
];

fn by() -> impl TypedValueParser<Value = By> {
    values::or_label(SIDES.map(|(name, _)| name)).try_map(|word| {
        match SIDES.iter().find(|(name, _)| *name == word) {
            Some(&(_, side)) => Ok(By::Stack(side)),
            None => word.parse().map(By::Label),
        }
    })
}

impl Export {
    pub fn run(self) -> anyhow::Result<()> {
        let (mut asked, mut labels) = (None, Vec::new());
        for &by in &self.by {
            match by {
                By::Label(label) => labels.push(label),
                By::Stack(side) => ensure!(
                    asked.replace(side).is_none(),
                    "--by names more than one stack\nhelp: export each by itself"
                ),
            }
        }
        ensure!(
            labels.is_empty() || matches!(self.format, Format::Collapsed),
            "this format has all labels as they are\nhelp: leave label:NAME out of --by"
        );
        let mut output = Output::open(self.output.as_deref(), &self.inputs.traces)?;
        let side = asked.unwrap_or(Side::Holder);
        match self.format {
            Format::Collapsed => {
                let (analysis, stacks) = self.inputs.analyze(Collapsed::new(side, labels))?;
                // The format has no comments.
                filters::line(&analysis.summary.filter).inspect(|line| say(line));
                output.write(|out| stacks.write(&analysis.tables, out))
            }
            Format::Pprof => {
                ensure!(
                    !output.is_terminal(),
                    "a pprof profile is binary, and would garble the terminal\nhelp: add `-o locks.pb.gz`"
                );
                let (analysis, profile) = self.inputs.analyze(Pprof::new(side))?;
                output.write(|out| profile.write(&analysis, out))
            }
            Format::Parquet => {
                ensure!(
                    asked.is_none(),
                    "a Parquet file has the stacks of both sides\nhelp: leave out --by"
                );
                ensure!(
                    !output.is_terminal(),
                    "Parquet is binary, and would garble the terminal\nhelp: add `-o waits.parquet`"
                );
                let (analysis, table) = self.inputs.analyze(Parquet::new(output.writer()))?;
                let written = table.finish(&analysis);
                output.finish(written)
            }
            Format::Chrome => {
                let (analysis, timeline) =
                    self.inputs.analyze(Chrome::new(output.writer(), asked))?;
                let written = timeline.finish(&analysis.summary);
                output.finish(written)
            }
        }
    }
}
