//! The rows that compare a load's speed with and without each tool.

use evtrace_tests::{Jdk, Library, Scenario};

use crate::statistics::Estimate;
use crate::subject::{Tool, load};
use crate::table;
use crate::turns::{Plan, Samples};

/// The logarithm of the share of the throughput that the tool with this index leaves.
fn kept(samples: &Samples, tool: usize) -> Estimate {
    samples.added(tool, |nanos| -nanos.ln())
}

impl Plan<'_> {
    /// Prints the nanoseconds that each tool adds to an unpark and a park.
    pub fn added_time(&self, jdks: &[&Jdk]) {
        self.head("SelfUnpark: nanoseconds added");
        for jdk in jdks {
            let samples = self.sample(&load(jdk, "SelfUnpark").arg("threads", 1));
            self.row(&jdk.to_string(), samples.lost, 0, |tool| {
                samples.added(tool, |nanos| nanos)
            });
        }
    }

    /// Prints the share of a load's throughput that each tool leaves.
    pub fn kept(&self, jdks: &[&Jdk], name: &str, arguments: &str) {
        self.head(&format!("{name} {arguments}: percent of throughput kept"));
        for jdk in jdks {
            self.kept_row(&jdk.to_string(), &load(jdk, name).args(arguments));
        }
    }

    /// As [`Self::kept`] for each library, and their geometric mean.
    pub fn kept_by_libraries(&self, jdks: &[&Jdk], libraries: &[Library]) {
        self.head("Libraries: percent of throughput kept");
        for jdk in jdks {
            let row = |library: &Library| {
                Some(self.kept_row(&format!("{}, {jdk}", library.load), &library.scenario(jdk)?))
            };
            let all: Vec<Samples> = libraries.iter().filter_map(row).collect();
            if all.is_empty() {
                continue;
            }
            let lost = all.iter().map(|samples| samples.lost).sum();
            self.row(&format!("Geometric mean, {jdk}"), lost, 1, |tool| {
                Estimate::average(all.iter().map(|samples| kept(samples, tool))).percent()
            });
        }
    }

    fn kept_row(&self, label: &str, scenario: &Scenario) -> Samples {
        let samples = self.sample(scenario);
        self.row(label, samples.lost, 1, |tool| {
            kept(&samples, tool).percent()
        });
        samples
    }

    fn head(&self, title: &str) {
        let tools = self.tools.iter().map(|tool| tool.title());
        let columns: Vec<&str> = [""]
            .into_iter()
            .chain(tools)
            .chain(["Events lost"])
            .collect();
        table(title, &columns);
    }

    fn row(&self, label: &str, lost: u64, decimals: usize, estimate: impl Fn(usize) -> Estimate) {
        let control = self.tools.iter().position(|&tool| tool == Tool::Control);
        let cell = |tool| {
            let control = control.filter(|&control| control != tool).map(&estimate);
            estimate(tool).cell_beside(control.as_ref(), decimals)
        };
        let cells: Vec<String> = (0..self.tools.len()).map(cell).collect();
        println!("| {label} | {} | {lost} |", cells.join(" | "));
    }
}
