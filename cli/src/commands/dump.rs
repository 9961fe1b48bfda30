//! `evtrace dump`.

use std::io::{self, BufWriter, Write};

use evtrace_analysis::event_log::LineFilter;
use evtrace_analysis::{FilterError, Search};

use crate::inputs::{self, Inputs};
use crate::output::warn;

const EXAMPLES: &str = "\
Examples:
  evtrace dump trace.bin --thread 'worker-*' --from 2s | head
  evtrace dump trace.bin | jq -r .event | sort | uniq -c
  evtrace dump trace.bin | jq 'select(.event == \"monitor_dump\")'";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Dump {
    #[command(flatten)]
    inputs: Inputs,
}

impl Dump {
    pub fn run(self) -> anyhow::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        let filter = self.inputs.filter.unchecked(false);
        anyhow::ensure!(
            filter.spans.is_empty(),
            "--span selects waits, and a dump has single events\nhelp: use `evtrace report --span` or `evtrace explain`"
        );
        let mut search = Search::new(&filter);
        let mut missing_markers = Vec::new();
        for mut recording in inputs::open(&self.inputs.traces, &filter)? {
            let mut line_filter = LineFilter::new(&filter, recording.header());
            evtrace_report::dump::write(&mut recording, &mut line_filter, &mut out)?;
            out.flush()?;
            search.look_in(recording.definitions());
            for warning in recording.outcome().warnings {
                warn(warning);
            }
            missing_markers.push(line_filter.missing_marker().map(str::to_owned));
        }
        // With several JVMs, it is enough that one has the marker.
        match missing_markers.into_iter().min().flatten() {
            Some(name) => Err(FilterError::NoMarker(name).into()),
            None => Ok(search.finish()?),
        }
    }
}
