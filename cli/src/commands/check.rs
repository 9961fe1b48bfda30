//! `evtrace check`.

use std::path::PathBuf;
use std::process::ExitCode;

use evtrace_analysis::compare::{Account, Budget, Gate, Ledger, Limit, Partition, Scale, Scope};
use evtrace_analysis::{Filter, Search};
use evtrace_report::share::check::Verdict;

use crate::inputs::{Inputs, read_searching};
use crate::output::Output;
use crate::values::{self, nanos, percent};

const DEFAULT_GROWTH: Limit = Limit::Growth(20.0);

const EXAMPLES: &str = "\
A SCOPE limits a budget to the waits whose lock class or waiting method matches it, or whose
span has just that name. span:PATTERN limits it to the spans or tests that match.
The exit status is 1 if a check fails, and 2 if the traces cannot be read or a pattern matches
nothing in them.

Examples:
  evtrace check trace.bin --max-blocked 200ms --max-wait 50ms
  evtrace check traces/ --max-blocked 1s --max-blocked shop.cart=100ms
  evtrace check trace.bin --baseline main.bin --max-growth 20% --per lock-class
  evtrace check trace.bin --kind lock --max-blocked 200ms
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
    #[arg(long, value_name = "[SCOPE=]PERCENT", requires = "baseline", value_parser = |text: &str| budget(text, |amount| percent(amount).map(Limit::Growth)))]
    max_growth: Vec<Budget>,
    /// Growth up to this always passes
    #[arg(long, value_name = "TIME", default_value = "10ms", requires = "baseline", value_parser = nanos)]
    noise_floor: u64,
    /// With `time`, scale the old run to the new one's duration: for the same load, traced for different times
    #[arg(long, value_name = "BY", default_value = "none", value_parser = values::scale(), requires = "baseline")]
    scale: Scale,
    /// Apply budgets without a scope to each lock class, package or outermost span, not to the whole
    #[arg(long, value_name = "PART", value_parser = values::choice::<Per>())]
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
    Span,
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

        let (gate, filter) = (self.gate(), self.inputs.filter.filter(false)?);
        let mut search = Search::new(&filter);
        for budget in &gate.budgets {
            match &budget.scope {
                Scope::Matching(pattern) => search.add_scope(pattern),
                Scope::Span(pattern) => search.add_span_scope(pattern),
                _ => {}
            }
        }
        let run = account(&self.inputs.traces, &filter, &mut search)?;
        // A name that only the baseline has would guard nothing from now on.
        search.finish()?;
        let baseline = (self.baseline.is_some())
            .then(|| account(self.baseline.as_slice(), &filter, &mut Search::default()))
            .transpose()?;
        let measurements = gate.measure(&run, baseline.as_ref());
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
            Per::Span => Partition::Span,
        });
        Gate {
            budgets,
            per,
            noise_floor_ns: self.noise_floor,
            scale: self.scale,
        }
    }
}

fn account(traces: &[PathBuf], filter: &Filter, search: &mut Search) -> anyhow::Result<Account> {
    let (analysis, ledger) = read_searching(traces, filter.clone(), Ledger::default(), search)?;
    Ok(Account::new(analysis, &ledger))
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

/// Reads `[SCOPE=]AMOUNT`.
fn budget<E: ToString>(
    text: &str,
    limit: impl Fn(&str) -> Result<Limit, E>,
) -> Result<Budget, String> {
    let (scope, amount) = match text
        .rsplit_once('=')
        .map(|(scope, amount)| (scope.trim(), amount))
    {
        None => (Scope::All, text),
        Some(("", _)) => return Err("the scope before `=` is empty".to_owned()),
        Some((pattern, _)) if pattern.contains('=') => {
            return Err("this takes one budget; repeat the flag for each".to_owned());
        }
        Some((pattern, amount)) => {
            let span = pattern.strip_prefix("span:").map(str::trim);
            let Ok(pattern) = span.unwrap_or(pattern).parse();
            match span {
                Some(_) => (Scope::Span(pattern), amount),
                None => (Scope::Matching(pattern), amount),
            }
        }
    };
    let limit = limit(amount).map_err(|error| error.to_string())?;
    Ok(Budget { scope, limit })
}
