//! The longest single waits as text.

use std::io::{self, Write};
use std::time::{Duration, UNIX_EPOCH};

use evtrace_analysis::{Analysis, Blame, Outcome, Worst, WorstWait};

use super::Text;
use crate::terminal;
use crate::units::{duration, percent};

const HOLDERS_SHOWN: usize = 3;

/// How long after the start of its recording a wait began, and the wall time in UTC.
pub(super) fn when(wait: &WorstWait, analysis: &Analysis) -> (u64, String) {
    let recording = &analysis.summary.recordings[wait.recording];
    let wall = UNIX_EPOCH + Duration::from_nanos(recording.unix_ns(wait.start));
    (
        wait.start.saturating_sub(recording.header.start_ns),
        humantime::format_rfc3339_millis(wall).to_string(),
    )
}

impl Text<'_> {
    pub(super) fn write_worst(&self, out: &mut dyn Write, worst: &Worst) -> io::Result<()> {
        let tables = self.tables();
        for (index, wait) in worst.waits().enumerate() {
            let (thread, lock) = (
                self.thread(wait.waiter.thread),
                terminal::name(&tables.lock_name(wait.waiter.lock)),
            );
            let title = format!(
                "{}. {thread} waited {} for {lock}",
                index + 1,
                duration(wait.blocked_ns)
            );
            writeln!(out, "\n{}", self.style.bold(title))?;
            let (offset, wall) = when(wait, self.analysis);
            writeln!(
                out,
                "   {:<9} {:.3} s into the trace, {wall}{}",
                "from",
                offset as f64 / 1e9,
                circumstances(wait)
            )?;
            if let Some(stack) = wait.waiter.stack {
                writeln!(out, "   {:<9} {}", "in", self.frame(tables.top(stack)))?;
            }
            let mut label = if self.analysis.summary.idle {
                "ended by"
            } else {
                "held by"
            };
            for (blame, ns) in wait.shares.iter().take(self.limit(HOLDERS_SHOWN)) {
                let share = percent(*ns, wait.blocked_ns);
                writeln!(
                    out,
                    "   {:<9} {share:>4}  {}",
                    std::mem::take(&mut label),
                    self.blame(blame)
                )?;
            }
        }
        Ok(())
    }

    fn blame(&self, blame: &Blame) -> String {
        let place = blame.stack().map_or_else(str::to_owned, |stack| {
            self.style.code(self.frame(self.tables().top(stack)))
        });
        match blame.holder() {
            Some(holder) => format!(
                "{place}{} on {}",
                if holder.inferred { " (inferred)" } else { "" },
                self.thread(holder.thread)
            ),
            None => place,
        }
    }
}

fn circumstances(wait: &WorstWait) -> String {
    let mut text = String::from(match wait.outcome {
        Outcome::Acquired => "",
        Outcome::GaveUp => "; timed out or interrupted",
        Outcome::Open => "; still open at the end",
        Outcome::Lost => "; its end was lost",
    });
    if wait.waiter.reentry {
        text += "; after notify or signal";
    }
    if wait.waiter.pinned {
        text += "; pinned a carrier";
    }
    if wait.paused_ns > wait.blocked_ns / 20 {
        text += &format!(
            "; {} in GC or safepoints",
            percent(wait.paused_ns, wait.blocked_ns)
        );
    }
    text
}
