//! `evtrace diff`.

use std::path::{Path, PathBuf};
use std::slice;

use evtrace_analysis::compare::{self, Scale};
use evtrace_analysis::{Aspect, Grouping, Search};
use evtrace_report::share::diff::{write_html, write_json, write_text};

use crate::inputs::{FilterArgs, read_searching};
use crate::output::Output;
use crate::values;

const EXAMPLES: &str = "\
Examples:
  evtrace diff before.bin after.bin
  evtrace diff before.bin after.bin --by lock-class --format json
  evtrace diff before/ after/ --from warm -o diff.html    From the marker \"warm\" on in both";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Diff {
    /// The earlier run: a trace, or a folder of traces
    old: PathBuf,
    /// The later run
    new: PathBuf,
    /// The aspects that tell rows apart, as for `report`
    #[arg(
        long,
        value_name = "ASPECTS",
        value_delimiter = ',',
        value_parser = values::aspect(),
        default_value = "lock-class,holder-stack"
    )]
    by: Vec<Aspect>,
    /// With `time`, scale the old run to the new one's duration: for the same load, traced for different times
    #[arg(long, value_name = "BY", default_value = "none", value_parser = values::scale())]
    scale: Scale,
    /// The form of the result [default: what the name of the output ends in, or else text]
    #[arg(long, value_parser = values::choice::<Format>())]
    format: Option<Format>,
    /// The file to write [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

impl Format {
    fn of_file(path: &Path) -> Option<Self> {
        clap::ValueEnum::from_str(path.extension()?.to_str()?, true).ok()
    }
}

impl Diff {
    pub fn run(self) -> anyhow::Result<()> {
        let path = self.output.as_deref();
        let output = Output::open(path, &[self.old.clone(), self.new.clone()])?;
        let filter = self.filter.filter(false)?;
        // Code that only one of the runs has is a difference like any other.
        let mut search = Search::new(&filter);
        let mut read = |trace| {
            read_searching(
                slice::from_ref(trace),
                filter.clone(),
                Grouping::new(&self.by),
                &mut search,
            )
        };
        let diff = compare::Diff::between(read(&self.old)?, read(&self.new)?, self.scale);
        search.finish()?;
        let style = output.style();
        output.write(|out| match self.format.or_else(|| Format::of_file(path?)) {
            None | Some(Format::Text) => write_text(&diff, style, out),
            Some(Format::Json) => write_json(&diff, out),
            Some(Format::Html) => write_html(&diff, out),
        })
    }
}
