//! How the tools take turns on a load, so that a difference of one percent shows on a noisy machine.
//!
//! The machine's speed drifts by the second, two JVMs compile the same code differently, and a tool
//! costs more while its caches fill. So there is a JVM for each tool, and they run in short slices,
//! one at a time. After each period the tools move on to the next JVM, and settle in unmeasured.

use std::fs;

use evtrace_tests::{Scenario, Trace};

use crate::statistics::Estimate;
use crate::subject::{Subject, Tool, Work};

const SLICE_MILLIS: u32 = 40;
/// How long each JVM runs in one period.
const PERIOD_MILLIS: u32 = 400;

/// How the tools get into the JVMs.
#[derive(Clone, Copy)]
pub enum Method {
    /// Each period has new JVMs. Those without a tool have never had one, nor its idle hooks.
    Launch,
    /// The tools are switched on in running JVMs, and each visits all of them.
    Rotate,
}

/// How a load is measured.
pub struct Plan<'a> {
    pub tools: &'a [Tool],
    pub method: Method,
    /// How many periods there are for each JVM that takes part.
    pub rounds: u32,
    pub warm_millis: u32,
}

/// The nanoseconds of one operation in each period: without a tool, and then with each.
pub struct Samples {
    method: Method,
    periods: Vec<Vec<f64>>,
    /// The events that evtrace dropped.
    pub lost: u64,
}

impl Samples {
    /// What the tool with this index adds to `measure` of an operation's time.
    pub fn added(&self, tool: usize, measure: fn(f64) -> f64) -> Estimate {
        let measured = |period: &Vec<f64>| period.iter().copied().map(measure).collect();
        let periods: Vec<Vec<f64>> = self.periods.iter().map(measured).collect();
        match self.method {
            Method::Launch => Estimate::mean(periods.iter().map(|row| row[tool + 1] - row[0])),
            Method::Rotate => Estimate::in_latin_squares(&periods, tool + 1, seat),
        }
    }

    fn count_losses(&mut self, trace: &Trace) {
        // `holders=safe` cannot see waits for classes.
        let report = trace.report_with("kind", &["--except-kind", "class-init"]);
        assert!(
            report.complete,
            "evtrace missed something, so its cost would look too low"
        );
        self.lost += report.lost_events;
        fs::remove_file(trace.path()).expect("the trace was just read");
    }
}

/// The JVM, of `count`, that a tool is in during a period.
fn seat(tool: usize, period: usize, count: usize) -> usize {
    (tool + period) % count
}

impl Plan<'_> {
    pub fn sample(&self, scenario: &Scenario) -> Samples {
        let lineup = [&[Tool::Control], self.tools].concat();
        let mut samples = Samples {
            method: self.method,
            periods: Vec::new(),
            lost: 0,
        };
        match self.method {
            Method::Launch => self.launch(scenario, &lineup, &mut samples),
            Method::Rotate => self.rotate(scenario, &lineup, &mut samples),
        }
        samples
    }

    fn launch(&self, scenario: &Scenario, lineup: &[Tool], samples: &mut Samples) {
        for _ in 0..self.rounds {
            let start = |&tool| {
                let mut subject = Subject::launch(scenario, tool);
                subject.warm_up(self.warm_millis);
                subject.freeze();
                subject
            };
            let mut subjects: Vec<Subject> = lineup.iter().map(start).collect();
            samples.periods.push(period(&mut subjects));
            for (subject, &tool) in subjects.into_iter().zip(lineup) {
                subject.thaw();
                let finished = subject.finish();
                (tool == Tool::Evtrace).then(|| samples.count_losses(&finished.trace()));
            }
        }
    }

    fn rotate(&self, scenario: &Scenario, lineup: &[Tool], samples: &mut Samples) {
        let start = |_| {
            let mut subject = Subject::ready_for(scenario, lineup);
            // A tool's first start may discard compiled code, so that comes before the warm-up.
            for &tool in lineup {
                subject.switch_on(tool);
                subject.switch_off();
            }
            subject.warm_up(self.warm_millis);
            subject.freeze();
            subject
        };
        let mut subjects: Vec<Subject> = lineup.iter().map(start).collect();
        for _ in 0..self.rounds as usize * lineup.len() {
            for (subject, &tool) in subjects.iter_mut().zip(lineup) {
                subject.thaw();
                subject.switch_on(tool);
                subject.run(tool.settling_millis());
                subject.freeze();
            }
            samples.periods.push(period(&mut subjects));
            for subject in &mut subjects {
                subject.thaw();
                (subject.switch_off()).inspect(|trace| samples.count_losses(trace));
                subject.freeze();
            }
            subjects.rotate_left(1);
        }
        for subject in subjects {
            subject.thaw();
            subject.finish();
        }
    }
}

/// The nanoseconds of an operation in each JVM. The others are frozen during its slices, so that a
/// tool's background threads take their time from its own JVM.
fn period(subjects: &mut [Subject]) -> Vec<f64> {
    let mut work = vec![Work::default(); subjects.len()];
    let mut order: Vec<usize> = (0..subjects.len()).collect();
    // A slice lasts for one operation at least, and that can take seconds.
    while work.iter().any(|work| work.millis() < PERIOD_MILLIS) {
        fastrand::shuffle(&mut order);
        for &place in &order {
            subjects[place].thaw();
            work[place] += subjects[place].run(SLICE_MILLIS);
            subjects[place].freeze();
        }
    }
    work.into_iter().map(Work::nanos_each).collect()
}
