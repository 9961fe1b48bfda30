//! The rows that compare a load's speed with and without each tool.
//!
//! A shared machine's speed drifts by the second, so the tools take turns in short slices, and each
//! is compared only with the slices without a tool in its own round.

use std::collections::BTreeMap;
use std::fs;

use clap::ValueEnum;
use evtrace_tests::{Jdk, Library, Scenario, Trace};

use crate::statistics::Estimate;
use crate::subject::{Subject, Tool, Work, load};
use crate::table;

const SLICE_MILLIS: u32 = 150;
/// Run unmeasured after a switch, while the tool's caches fill.
const SETTLE_MILLIS: u32 = 40;

/// How the tools take turns.
#[derive(Clone, Copy, ValueEnum)]
pub enum Method {
    /// Each round launches a JVM for each tool
    Launch,
    /// The tools are switched on and off in one JVM, so that they share its compiled code
    Switch,
}

impl Method {
    pub fn usual_rounds(self) -> u32 {
        match self {
            Self::Launch => 5,
            Self::Switch => 20,
        }
    }
}

/// How a row is measured.
pub struct Plan<'a> {
    pub tools: &'a [Tool],
    pub method: Method,
    pub rounds: u32,
    pub warm_millis: u32,
}

/// The nanoseconds of one operation, without and with a tool.
#[derive(Clone, Copy)]
struct Pair {
    bare: f64,
    profiled: f64,
}

/// Each tool's pair in each round, and the events that evtrace dropped.
#[derive(Default)]
struct Samples {
    pairs: BTreeMap<Tool, Vec<Pair>>,
    lost: u64,
}

impl Samples {
    /// `work` is what was done without a tool, and then with each of `tools`.
    fn add_round(&mut self, tools: &[Tool], work: &[Work]) {
        for (&tool, profiled) in tools.iter().zip(&work[1..]) {
            let pair = Pair {
                bare: work[0].nanos_each(),
                profiled: profiled.nanos_each(),
            };
            self.pairs.entry(tool).or_default().push(pair);
        }
    }

    fn count_losses(&mut self, trace: &Trace) {
        let report = trace.report("kind");
        assert!(
            report.complete,
            "evtrace stopped early, so its cost would look too low"
        );
        self.lost += report.lost_events;
        fs::remove_file(trace.path()).expect("the trace was just read");
    }

    fn kept(&self, tool: Tool) -> impl Iterator<Item = f64> {
        self.pairs[&tool]
            .iter()
            .map(|pair| pair.bare / pair.profiled)
    }
}

impl Plan<'_> {
    /// Prints the nanoseconds that each tool adds to an unpark and a park.
    pub fn added_time(&self, jdks: &[&Jdk]) {
        self.head("SelfUnpark: nanoseconds added");
        for jdk in jdks {
            let samples = self.sample(&load(jdk, "SelfUnpark").arg("threads", 1));
            self.row(&jdk.to_string(), samples.lost, 0, |tool| {
                Estimate::mean(
                    samples.pairs[&tool]
                        .iter()
                        .map(|pair| pair.profiled - pair.bare),
                )
            });
        }
    }

    /// Prints the share of a load's throughput that each tool leaves.
    pub fn kept(&self, jdks: &[&Jdk], name: &str) {
        self.head(&format!("{name}: percent of throughput kept"));
        for jdk in jdks {
            self.kept_row(&jdk.to_string(), &load(jdk, name));
        }
    }

    /// As [`Self::kept`] for each library, and their geometric mean.
    pub fn kept_by_libraries(&self, jdks: &[&Jdk], libraries: &[Library]) {
        self.head("Libraries: percent of throughput kept");
        for jdk in jdks {
            let all: Vec<Samples> = libraries
                .iter()
                .filter_map(|library| {
                    Some(
                        self.kept_row(&format!("{}, {jdk}", library.load), &library.scenario(jdk)?),
                    )
                })
                .collect();
            if all.is_empty() {
                continue;
            }
            let lost = all.iter().map(|samples| samples.lost).sum();
            self.row(&format!("Geometric mean, {jdk}"), lost, 1, |tool| {
                let mut products = vec![1.0; self.rounds as usize];
                for samples in &all {
                    products
                        .iter_mut()
                        .zip(samples.kept(tool))
                        .for_each(|(product, kept)| *product *= kept);
                }
                Estimate::percent(
                    products
                        .iter()
                        .map(|product| product.powf(1.0 / all.len() as f64)),
                )
            });
        }
    }

    fn kept_row(&self, label: &str, scenario: &Scenario) -> Samples {
        let samples = self.sample(scenario);
        self.row(label, samples.lost, 1, |tool| {
            Estimate::percent(samples.kept(tool))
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

    fn row(&self, label: &str, lost: u64, decimals: usize, estimate: impl Fn(Tool) -> Estimate) {
        let control = self
            .tools
            .contains(&Tool::Control)
            .then(|| estimate(Tool::Control));
        let cell = |&tool| {
            estimate(tool).cell_beside(control.as_ref().filter(|_| tool != Tool::Control), decimals)
        };
        let cells: Vec<String> = self.tools.iter().map(cell).collect();
        println!("| {label} | {} | {lost} |", cells.join(" | "));
    }

    fn sample(&self, scenario: &Scenario) -> Samples {
        let mut samples = Samples::default();
        match self.method {
            Method::Launch => {
                (0..self.rounds).for_each(|round| self.launch_round(scenario, round, &mut samples))
            }
            Method::Switch => {
                // Both rebind `Unsafe.park`, so async-profiler would switch evtrace's probes off.
                let (apart, together): (Vec<Tool>, Vec<Tool>) = self
                    .tools
                    .iter()
                    .partition(|&&tool| tool == Tool::AsyncProfiler);
                for tools in [together, apart].iter().filter(|tools| !tools.is_empty()) {
                    self.switch_rounds(scenario, tools, &mut samples);
                }
            }
        }
        samples
    }

    fn launch_round(&self, scenario: &Scenario, round: u32, samples: &mut Samples) {
        let lineup = with_baseline(self.tools);
        let mut subjects: Vec<Subject> = lineup
            .iter()
            .map(|&tool| Subject::launch(scenario, tool))
            .collect();
        subjects
            .iter_mut()
            .for_each(|subject| subject.warm_up(self.warm_millis));
        let mut work = vec![Work::default(); lineup.len()];
        for pass in 0..4 {
            for place in turns(lineup.len(), 4 * round + pass) {
                work[place] += subjects[place].run(SLICE_MILLIS / 2);
            }
        }
        samples.add_round(self.tools, &work);
        for (subject, tool) in subjects.into_iter().zip(lineup) {
            if tool == Tool::Evtrace {
                samples.count_losses(&subject.finish().trace());
            } else {
                subject.finish();
            }
        }
    }

    fn switch_rounds(&self, scenario: &Scenario, tools: &[Tool], samples: &mut Samples) {
        let lineup = with_baseline(tools);
        let mut subject = Subject::ready_for(scenario, tools[0]);
        // A tool's first start may discard compiled code, so that comes before the warm-up.
        for &tool in tools {
            subject.switch_on(tool);
            subject
                .switch_off()
                .inspect(|trace| samples.count_losses(trace));
        }
        subject.warm_up(self.warm_millis);
        for round in 0..self.rounds {
            let mut work = vec![Work::default(); lineup.len()];
            for place in turns(lineup.len(), round) {
                subject.switch_on(lineup[place]);
                subject.run(SETTLE_MILLIS);
                work[place] = subject.run(SLICE_MILLIS);
                subject
                    .switch_off()
                    .inspect(|trace| samples.count_losses(trace));
            }
            samples.add_round(tools, &work);
        }
        subject.finish();
    }
}

fn with_baseline(tools: &[Tool]) -> Vec<Tool> {
    [&[Tool::Control], tools].concat()
}

/// An order that differs from round to round. Every other one is the last reversed, which cancels
/// a steady drift such as that of a JVM that is still warming up.
fn turns(count: usize, round: u32) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    order.rotate_left(round as usize / 2 % count);
    if round % 2 == 1 {
        order.reverse();
    }
    order
}
