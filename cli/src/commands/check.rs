//! `evtrace check`.

use std::path::PathBuf;
use std::process::ExitCode;

use evtrace_analysis::compare::{Account, Budget, Gate, Ledger, Limit, Partition, Scope};
use evtrace_report::share::check::Verdict;

use crate::inputs::{Inputs, read_traces};
use crate::output::Output;

const DEFAULT_GROWTH: Limit = Limit::Growth(20.0);

const EXAMPLES: &str = "\
A SCOPE limits a budget to the waits whose lock class or waiting method matches it.
The exit status is 1 if a check fails, and 2 if the traces cannot be read.

Examples:
  evtrace check trace.bin --max-blocked 200ms --max-wait 50ms
  evtrace check traces/ --max-blocked 1s --max-blocked shop.cart=100ms
  evtrace check trace.bin --baseline main.bin --max-growth 20% --per lock-class
  evtrace check trace.bin --from warm --max-wait 50ms --junit locks.xml";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Check {
    /// The most blocked time in all; may be repeated
    #[arg(long, value_name = "[SCOPE=]TIME", value_parser = |text: &str| budget(text, |time| nanos(time).map(Limit::Blocked)))]
    max_blocked: Vec<Budget>,
    /// The longest that one wait may take; may be repeated
    #[arg(long, value_name = "[SCOPE=]TIME", value_parser = |text: &str| budget(text, |time| nanos(time).map(Limit::Wait)))]
    max_wait: Vec<Budget>,
    /// A trace, or a folder of traces, to compare with
    #[arg(long, value_name = "OLD")]
    baseline: Option<PathBuf>,
    /// The most growth of blocked time over the baseline; may be repeated [default: 20%]
    #[arg(long, value_name = "[SCOPE=]PERCENT", requires = "baseline", value_parser = |text: &str| budget(text, growth))]
    max_growth: Vec<Budget>,
    /// Growth up to this always passes
    #[arg(long, value_name = "TIME", default_value = "10ms", requires = "baseline", value_parser = nanos)]
    noise_floor: u64,
    /// Apply budgets without a scope to each lock class or package, not to the whole
    #[arg(long, value_name = "PART")]
    per: Option<Per>,
    /// Also write the result as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write the result as Markdown
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Per {
    LockClass,
    Package,
}

impl Check {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let traces = [&self.inputs.traces, self.baseline.as_slice()].concat();
        let open = |path: &Option<PathBuf>| {
            path.as_deref()
                .map(|path| Output::open(Some(path), &traces))
                .transpose()
        };
        let (junit, markdown) = (open(&self.junit)?, open(&self.markdown)?);

        let run = self.account(&self.inputs.traces)?;
        let baseline = self
            .baseline
            .is_some()
            .then(|| self.account(self.baseline.as_slice()))
            .transpose()?;
        let measurements = self.gate().measure(&run, baseline.as_ref());
        let verdict = Verdict {
            run: &run,
            baseline: baseline.as_ref(),
            measurements: &measurements,
        };

        if let Some(junit) = junit {
            unless_closed(junit.write(|out| verdict.write_junit(out)))?;
        }
        if let Some(markdown) = markdown {
            unless_closed(markdown.write(|out| verdict.write_markdown(out)))?;
        }
        // A report that was sent to stdout is to be alone there.
        if ![&self.junit, &self.markdown]
            .into_iter()
            .flatten()
            .any(|path| path.as_os_str() == "-")
        {
            let stdout = Output::open(None, &[])?;
            let style = stdout.style();
            unless_closed(stdout.write(|out| verdict.write_text(style, out)))?;
        }
        Ok(if verdict.passed() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }

    fn account(&self, traces: &[PathBuf]) -> anyhow::Result<Account> {
        let (analysis, ledger) =
            read_traces(traces, self.inputs.filter.filter(), Ledger::default())?;
        Ok(Account::new(analysis, &ledger))
    }

    fn gate(&self) -> Gate {
        let mut budgets = [&self.max_blocked[..], &self.max_wait, &self.max_growth].concat();
        if self.baseline.is_some() && self.max_growth.is_empty() {
            budgets.push(Budget {
                scope: Scope::All,
                limit: DEFAULT_GROWTH,
            });
        }
        let per = self.per.map(|per| match per {
            Per::LockClass => Partition::LockClass,
            Per::Package => Partition::Package,
        });
        Gate {
            budgets,
            per,
            noise_floor_ns: self.noise_floor,
        }
    }
}

/// Elsewhere a closed pipe ends the command with success. Here that would hide a failed check.
fn unless_closed(written: anyhow::Result<()>) -> anyhow::Result<()> {
    written.or_else(|error| {
        if crate::output::is_closed_pipe(&error) {
            Ok(())
        } else {
            Err(error)
        }
    })
}

fn budget(text: &str, limit: impl Fn(&str) -> Result<Limit, String>) -> Result<Budget, String> {
    let (scope, amount) = match text.rsplit_once('=') {
        None => (Scope::All, text),
        Some(("", _)) => return Err("the scope before `=` is empty".to_owned()),
        Some((pattern, amount)) => {
            let Ok(pattern) = pattern.parse();
            (Scope::Matching(pattern), amount)
        }
    };
    Ok(Budget {
        scope,
        limit: limit(amount)?,
    })
}

fn nanos(text: &str) -> Result<u64, String> {
    let time = humantime::parse_duration(text)
        .map_err(|_| "write a time with its unit, such as 200ms or 1.5s")?;
    Ok(time.as_nanos().try_into().unwrap_or(u64::MAX))
}

/// The sign is required, since 0.2 could mean 0.2% as well as 20%.
fn growth(text: &str) -> Result<Limit, String> {
    let percent = text
        .strip_suffix('%')
        .and_then(|number| number.parse::<f64>().ok());
    let percent = percent.filter(|percent| percent.is_finite() && *percent >= 0.0);
    percent
        .map(Limit::Growth)
        .ok_or_else(|| "write a percentage of 0 or more, such as 20%".to_owned())
}
