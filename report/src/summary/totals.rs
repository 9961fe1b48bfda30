//! What every text report begins and ends with: what was traced, the findings, and how
//! far to trust it.

use std::cmp::Reverse;
use std::io::{self, Write};

use evtrace_analysis::AgentCost;

use super::Text;
use crate::findings::Described;
use crate::units::{count, counted, duration, percent};
use crate::{filters, terminal};

const FINDINGS_SHOWN: usize = 5;
const OPERATIONS_SHOWN: usize = 2;

impl Text<'_> {
    pub(super) fn write_title(&self, out: &mut dyn Write) -> io::Result<()> {
        let summary = &self.analysis.summary;
        let subject = match &summary.recordings[..] {
            [only] if only.header.program.is_empty() => format!("Process {}", only.header.pid),
            [only] => format!(
                "{} (pid {})",
                terminal::name(&only.header.program),
                only.header.pid
            ),
            several => counted(several.len() as u64, "recording"),
        };
        writeln!(
            out,
            "{}",
            self.style.dim(format!(
                "{subject}, {} traced",
                duration(summary.duration_ns)
            ))
        )?;
        filters::line(&summary.filter).map_or(Ok(()), |line| writeln!(out, "{line}"))
    }

    pub(super) fn write_findings(&self, out: &mut dyn Write) -> io::Result<()> {
        let (summary, findings) = (&self.analysis.summary, self.analysis.findings());
        if findings.is_empty() && !summary.idle {
            let sentence = match summary.defects().is_empty() {
                true => self
                    .style
                    .good("No findings: nothing held threads up for long."),
                false => self.style.warning(
                    "No findings in what the trace shows, but see below for what it lacks.",
                ),
            };
            return writeln!(out, "{sentence}");
        }
        let (shown, others) = findings.split_at(findings.len().min(self.limit(FINDINGS_SHOWN)));
        for finding in Described::all(shown, self.tables()) {
            writeln!(out)?;
            finding.write(out, self.style)?;
        }
        if !others.is_empty() {
            let more = counted(others.len() as u64, "more finding");
            writeln!(
                out,
                "\n{}",
                self.style.dim(format!("… and {more}; --all shows them"))
            )?;
        }
        if findings.is_empty() {
            Ok(())
        } else {
            writeln!(out)
        }
    }

    pub(super) fn write_total(&self, out: &mut dyn Write) -> io::Result<()> {
        let summary = &self.analysis.summary;
        let (total, waits) = (duration(summary.blocked_ns), counted(summary.waits, "wait"));
        let sentence = match (summary.waits, summary.idle) {
            (0, false) if summary.spinning_ns > 0 => "No thread was blocked.".to_owned(),
            (0, true) => "No idle waiting was seen.".to_owned(),
            (0, false) if summary.caveats().is_empty() && !summary.filter.flags().is_empty() => {
                "No contention within these filters.".to_owned()
            }
            (0, false) if summary.caveats().is_empty() => {
                "No contention: no thread waited for another.".to_owned()
            }
            (0, false) => {
                "No contention was seen, but see below for what may be missing.".to_owned()
            }
            (_, true) => format!("Threads were idle for {total} in {waits}."),
            (_, false) => format!("Threads were blocked for {total} in {waits}."),
        };
        writeln!(out, "{}", self.style.bold(sentence))?;
        if summary.spinning_ns > summary.blocked_ns / 100 {
            let spinning = duration(summary.spinning_ns);
            writeln!(
                out,
                "Threads spun for monitors for about {spinning}, estimated from samples."
            )?;
        }
        Ok(())
    }

    pub(super) fn write_footer(&self, out: &mut dyn Write) -> io::Result<()> {
        let summary = &self.analysis.summary;
        let share = |ns| match ns {
            0 => "0".to_owned(),
            ns => format!("{} ({})", duration(ns), percent(ns, summary.blocked_ns)),
        };
        writeln!(out)?;
        writeln!(
            out,
            "Hand-off {}, unknown {}, lost events {}.",
            share(summary.handoff_ns),
            share(summary.unknown_ns),
            count(summary.lost_events)
        )?;
        for line in self.pause_lines().into_iter().chain(self.cost_line()) {
            writeln!(out, "{}", self.style.dim(line))?;
        }
        for caveat in summary.caveats() {
            writeln!(
                out,
                "{}",
                self.style
                    .warning(terminal::shorten(&terminal::escape(&caveat), 400))
            )?;
        }
        Ok(())
    }

    fn pause_lines(&self) -> Vec<String> {
        let summary = &self.analysis.summary;
        let mut operations: Vec<_> = summary.safepoints.iter().collect();
        operations.sort_by_key(|(_, pauses)| Reverse(pauses.total_ns));
        let number: u64 = operations.iter().map(|(_, pauses)| pauses.count).sum();
        let total = duration(operations.iter().map(|(_, pauses)| pauses.total_ns).sum());
        let mut lines = Vec::new();
        if self.all && number > 0 {
            lines.push(format!("{} took {total}:", counted(number, "safepoint")));
            lines.extend(operations.iter().map(|(name, pauses)| {
                let (total, max) = (duration(pauses.total_ns), duration(pauses.max_ns));
                format!(
                    "  {total:>8}  {} ({}, longest {max})",
                    terminal::name(name),
                    count(pauses.count)
                )
            }));
        } else if number > 0 {
            let shown = operations.iter().take(OPERATIONS_SHOWN);
            let mut named: Vec<String> = shown
                .map(|(name, pauses)| {
                    format!("{} {}", terminal::name(name), duration(pauses.total_ns))
                })
                .collect();
            if operations.len() > OPERATIONS_SHOWN {
                named.push("…".to_owned());
            }
            lines.push(format!(
                "{} took {total}: {}",
                counted(number, "safepoint"),
                named.join(", ")
            ));
        } else if summary.gc.count > 0 {
            lines.push(format!(
                "{} took {}.",
                counted(summary.gc.count, "GC pause"),
                duration(summary.gc.total_ns)
            ));
        }
        if summary.gc_ns + summary.safepoint_ns > summary.blocked_ns / 100 {
            lines.push(format!(
                "Of the blocked time, {} fell within GC pauses and {} within other safepoints.",
                percent(summary.gc_ns, summary.blocked_ns),
                percent(summary.safepoint_ns, summary.blocked_ns)
            ));
        }
        lines
    }

    fn cost_line(&self) -> Option<String> {
        let AgentCost {
            background_ns,
            probes_ns,
            stack_hits,
            stack_misses,
        } = self.analysis.summary.agent_cost()?;
        let cache = match stack_hits.saturating_add(stack_misses) {
            0 => String::new(),
            stacks => format!("; its stack cache hit {}", percent(stack_hits, stacks)),
        };
        Some(format!(
            "The agent used {} in probes and {} in the background{cache}.",
            duration(probes_ns),
            duration(background_ns)
        ))
    }
}
