//! `evtrace html`.

use std::path::PathBuf;

use evtrace_report::share::html::Page;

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
        output.write(|out| page.write(&analysis, out))
    }
}
