//! `evtrace dump`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use evtrace_analysis::Filter;
use evtrace_analysis::narrate::Sieve;

const EXAMPLES: &str = "\
Examples:
  evtrace dump trace.bin | head
  evtrace dump trace.bin | jq -r .event | sort | uniq -c
  evtrace dump trace.bin | jq 'select(.event == \"monitor_dump\")'";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Trace files, gzipped or not; folders of them; or - for standard input
    #[arg(value_name = "TRACE", required = true)]
    traces: Vec<PathBuf>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    for mut recording in evtrace_format::open(&arguments.traces)? {
        let mut sieve = Sieve::new(&Filter::default(), recording.header());
        evtrace_report::dump::write(&mut recording, &mut sieve, &mut out)?;
        out.flush()?;
        for warning in recording.outcome().warnings {
            writeln!(io::stderr(), "warning: {warning}")?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
