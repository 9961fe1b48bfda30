//! Deadlock cycles as text.

use std::io::{self, Write};

use evtrace_analysis::{OpenWait, Stack};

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
            writeln!(
                out,
                "{}",
                self.style.bad(format!(
                    "Deadlock: {} wait for each other.",
                    threads.join(" and ")
                ))
            )?;
            for wait in &deadlock.waits {
                self.write_stuck(out, wait)?;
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

    fn write_stuck(&self, out: &mut dyn Write, wait: &OpenWait) -> io::Result<()> {
        let lock = terminal::name(&self.tables().lock_name(wait.waiter.lock));
        writeln!(
            out,
            "  {} waits for {lock}",
            self.style.bold(self.thread(wait.waiter.thread))
        )?;
        if let Some(stack) = wait.waiter.stack {
            self.write_frames(out, Some(stack), "      ", FRAMES_SHOWN)?;
        }
        let Some(holder) = wait.holder else {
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

    /// Writes up to `most` frames as a Java stack trace does, the innermost first.
    pub(super) fn write_frames(
        &self,
        out: &mut dyn Write,
        stack: Option<Stack>,
        indent: &str,
        most: usize,
    ) -> io::Result<()> {
        let tables = self.tables();
        let mut frames = stack
            .into_iter()
            .flat_map(|stack| tables.prefixes(stack))
            .map(|stack| tables.top(stack));
        for frame in frames.by_ref().take(self.limit(most)) {
            writeln!(
                out,
                "{indent}{}",
                self.style.dim(format!("at {}", self.frame(frame)))
            )?;
        }
        match frames.count() {
            0 => Ok(()),
            more => writeln!(out, "{indent}{}", self.style.dim(format!("… {more} more"))),
        }
    }
}
