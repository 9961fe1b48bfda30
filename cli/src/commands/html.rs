//! `evtrace html`.

use std::path::PathBuf;
use std::time::Duration;

use evtrace_analysis::explain::Target;
use evtrace_report::share::html::{MOST_SPANS, Page, Waterfalls};
use indicatif::{ProgressBar, ProgressFinish};

use crate::inputs::{Inputs, read_traces};
use crate::output::{Output, warn};
use crate::rereading::Rereadable;

const EXAMPLES: &str = "\
Examples:
  evtrace html trace.bin -o locks.html
  evtrace html traces/ -o locks.html                        All traces in a folder
  evtrace html trace.bin --from 30s --to 40s -o spike.html  Ten seconds in finer detail";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Html {
    /// The page to write; - is stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    inputs: Inputs,
}

impl Html {
    pub fn run(self) -> anyhow::Result<()> {
        let output = Output::open(Some(&self.output), &self.inputs.traces)?;
        let filter = self.inputs.filter.filter(false)?;
        let traces = Rereadable::new(&self.inputs.traces)?;
        let (analysis, mut page) = read_traces(&traces.paths, filter.clone(), Page::default())?;
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        if !output.is_terminal() {
            spinner.enable_steady_tick(Duration::from_millis(100));
        }
        if analysis.tables.has_spans() {
            spinner.set_message("Following the slowest spans");
            match traces.explain(&Target::Slowest(MOST_SPANS), &filter) {
                Ok((found, own, slowest)) => {
                    page.waterfalls = Waterfalls::new(&slowest, &own.tables, found.matches)
                }
                // A running recording may have rolled meanwhile, which the rest does not mind.
                Err(error) => spinner.suspend(|| warn(format!("the page has no spans: {error}"))),
            }
        }
        spinner.set_message("Writing the page");
        output.write(|out| page.write(&analysis, out))
    }
}
