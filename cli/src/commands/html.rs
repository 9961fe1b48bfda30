//! `evtrace html`.

use std::path::PathBuf;
use std::time::Duration;

use evtrace_report::share::html::Page;
use indicatif::{ProgressBar, ProgressFinish};

use crate::inputs::Inputs;
use crate::output::Output;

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
        let (analysis, page) = self.inputs.analyze(Page::default())?;
        let spinner = ProgressBar::new_spinner()
            .with_message("Writing the page")
            .with_finish(ProgressFinish::AndClear);
        if !output.is_terminal() {
            spinner.enable_steady_tick(Duration::from_millis(100));
        }
        output.write(|out| page.write(&analysis, out))
    }
}
