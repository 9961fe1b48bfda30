//! Deadlock cycles as text.

use std::io::{self, Write};

use evtrace_analysis::{DeadlockKind, OpenWait, Stack};

use super::Text;
use crate::terminal;

const CYCLES_SHOWN: usize = 3;
const FRAMES_SHOWN: usize = 4;

impl Text<'_> {
    pub(super) fn write_deadlocks(&self, out: &mut dyn Write) -> io::Result<()> {
        let deadlocks = &self.analysis.summary.deadlocks;
        for deadlock in deadlocks.iter().take(self.limit(CYCLES_SHOWN)) {
            let threads: Vec<String> = deadlock
                .waits
                .iter()
                .map(|wait| self.thread(wait.waiter.thread))
                .collect();
            let what = match (deadlock.kind, threads.len()) {
                (DeadlockKind::Cycle, 1) => "waits for itself",
                (DeadlockKind::Cycle, _) => "wait for each other",
                (DeadlockKind::Pool, _) => "will never run the tasks queued behind them",
                (DeadlockKind::Carriers, _) => "will never give up their carriers",
            };
            writeln!(
                out,
                "{}",
                self.style
                    .bad(format!("Deadlock: {} {what}.", threads.join(" and ")))
            )?;
            for wait in &deadlock.waits {
                self.write_stuck(out, wait, deadlock.kind)?;
            }
            writeln!(out)?;
        }
        if let Some(more @ 1..) = deadlocks.len().checked_sub(self.limit(CYCLES_SHOWN)) {
            writeln!(
                out,
                "{}\n",
                self.style
                    .bad(format!("… and {more} more; --all shows them."))
            )?;
        }
        Ok(())
    }

    fn write_stuck(
        &self,
        out: &mut dyn Write,
        wait: &OpenWait,
        kind: DeadlockKind,
    ) -> io::Result<()> {
        let lock = terminal::name(&self.tables().lock_name(wait.waiter.lock));
        writeln!(
            out,
            "  {} waits for {lock}",
            self.style.bold(self.thread(wait.waiter.thread))
        )?;
        if let Some(stack) = wait.waiter.stack {
            self.write_frames(out, Some(stack), "      ", FRAMES_SHOWN)?;
        }
        let Some(holder) = wait.holder.filter(|_| kind != DeadlockKind::Pool) else {
            return Ok(());
        };
        let place = holder.stack.map(|stack| {
            let doubt = if holder.inferred { " (inferred)" } else { "" };
            format!(
                " in {}{doubt}",
                self.style.code(self.frame(self.tables().top(stack)))
            )
        });
        writeln!(
            out,
            "    which {} holds{}",
            self.thread(holder.thread),
            place.unwrap_or_default()
        )
    }

    /// Writes frames as a Java stack trace does, the innermost first. Past `most`, only as many of
    /// the application's own are left.
    pub(super) fn write_frames(
        &self,
        out: &mut dyn Write,
        stack: Option<Stack>,
        indent: &str,
        most: usize,
    ) -> io::Result<()> {
        for line in self.tables().shortened(stack, self.limit(most)) {
            let line = line.map_or_else(
                |more| format!("… {more} more"),
                |frame| format!("at {}", self.frame(frame)),
            );
            writeln!(out, "{indent}{}", self.style.dim(line))?;
        }
        Ok(())
    }
}
