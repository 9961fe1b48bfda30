//! The output of `evtrace report`: text for people, JSON and CSV for programs.

mod csv;
mod deadlocks;
mod json;
mod overview;
mod totals;
mod tree;
mod worst;

use std::io::{self, Write};

use evtrace_analysis::{Analysis, Frame, Grouping, Overview, Tables, Thread, Worst};

pub use self::csv::{write_csv, write_worst_csv};
pub use json::write_json;

use crate::terminal::{self, Style};

/// A report as text. Findings come first and the reasons for doubt last, whatever is between.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    /// The totals and tables.
    pub analysis: &'a Analysis,
    /// Whether to use colour.
    pub style: Style,
    /// Whether to show every row and frame, and not what fits a screen.
    pub all: bool,
}

impl Text<'_> {
    /// Writes the given views. The default report is the overview alone.
    pub fn write(
        &self,
        out: &mut dyn Write,
        overview: Option<&Overview>,
        grouping: Option<&Grouping>,
        worst: Option<&Worst>,
    ) -> io::Result<()> {
        let locks = overview
            .map(|overview| overview.locks(self.tables()))
            .unwrap_or_default();
        self.write_title(out)?;
        self.write_findings(out)?;
        self.write_deadlocks(out)?;
        self.write_total(out)?;
        if self.analysis.summary.waits > 0 {
            self.write_locks(out, &locks)?;
            if let Some(grouping) = grouping {
                self.write_tree(out, grouping)?;
            }
            if let Some(worst) = worst {
                self.write_worst(out, worst)?;
            }
        }
        self.write_footer(out)
    }

    fn tables(&self) -> &Tables {
        &self.analysis.tables
    }

    /// `most`, or no limit if everything is wanted.
    fn limit(&self, most: usize) -> usize {
        if self.all { usize::MAX } else { most }
    }

    fn frame(&self, frame: Frame) -> String {
        terminal::name(&self.tables().describe_frame(frame))
    }

    fn thread(&self, thread: Thread) -> String {
        thread_name(&self.tables().thread_name(thread))
    }
}

fn thread_name(name: &str) -> String {
    terminal::shorten(&terminal::name(name), 48).into_owned()
}
