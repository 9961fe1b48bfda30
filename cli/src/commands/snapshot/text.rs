//! A snapshot for people: hangs first, then each lock with its holder and its waiters.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use evtrace_report::terminal::{Style, escape, name};
use evtrace_report::units::counted;

use super::findings::{Deadlock, Findings, Lock};

/// How many of the threads that wait at one place are named.
const NAMED_WAITERS: usize = 6;

pub fn write(
    findings: &Findings,
    frames: usize,
    style: Style,
    out: &mut impl Write,
) -> io::Result<()> {
    let waiters: usize = findings.locks.iter().map(|lock| lock.waiters.len()).sum();
    let headline = match waiters as u64 {
        0 => "no thread is waiting for a lock".to_owned(),
        waiters => format!(
            "{} waiting for {}",
            counted(waiters, "thread"),
            counted(findings.locks.len() as u64, "lock")
        ),
    };
    writeln!(
        out,
        "{}",
        style.bold(format!("JVM {}: {headline}.", findings.pid))
    )?;
    for finding in &findings.findings {
        writeln!(out)?;
        finding.write(out, style)?;
    }
    let mut page = Page { out, frames, style };
    for deadlock in &findings.deadlocks {
        page.deadlock(deadlock)?;
    }
    for lock in &findings.locks {
        page.lock(lock)?;
    }
    for (index, caveat) in findings.caveats.iter().enumerate() {
        writeln!(
            out,
            "{}{}",
            if index == 0 { "\n" } else { "" },
            style.warning(escape(caveat))
        )?;
    }
    Ok(())
}

struct Page<'a, W> {
    out: &'a mut W,
    frames: usize,
    style: Style,
}

impl<W: Write> Page<'_, W> {
    fn deadlock(&mut self, deadlock: &Deadlock) -> io::Result<()> {
        writeln!(self.out, "\n{}", self.style.bad("Deadlock"))?;
        let holders = deadlock.threads.iter().cycle().skip(1);
        for ((thread, lock), holder) in deadlock.threads.iter().zip(&deadlock.locks).zip(holders) {
            writeln!(
                self.out,
                "  {} waits for {}, which {} holds",
                name(thread),
                name(lock),
                name(holder)
            )?;
        }
        Ok(())
    }

    fn lock(&mut self, lock: &Lock) -> io::Result<()> {
        writeln!(self.out, "\n{}", self.style.bold(name(&lock.lock)))?;
        match &lock.holder {
            Some(holder) => {
                writeln!(self.out, "  held by {}", name(&holder.thread))?;
                self.stack(&holder.stack.stack, holder.stack.locking_frame)?;
            }
            None => writeln!(
                self.out,
                "  no holder is known: it is shared, or was just passing to the next thread"
            )?,
        }
        let mut by_stack: BTreeMap<&[String], Vec<String>> = BTreeMap::new();
        for waiter in &lock.waiters {
            by_stack
                .entry(&waiter.stack)
                .or_default()
                .push(name(&waiter.thread));
        }
        let mut places: Vec<_> = by_stack.into_iter().collect();
        places.sort_by_key(|(_, threads)| Reverse(threads.len()));
        for (stack, threads) in places {
            let (named, others) = threads.split_at(threads.len().min(NAMED_WAITERS));
            let others = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            writeln!(self.out, "  wanted by {}{others}", named.join(", "))?;
            self.stack(stack, None)?;
        }
        Ok(())
    }

    /// The locking frame is shown however deep it lies.
    fn stack(&mut self, frames: &[String], locking_frame: Option<usize>) -> io::Result<()> {
        let is_shown = |index: usize| index < self.frames || Some(index) == locking_frame;
        let mut skipped = 0;
        for (index, frame) in frames.iter().enumerate() {
            if Some(index) == locking_frame {
                writeln!(
                    self.out,
                    "      {}  <- has the lock",
                    self.style.code(name(frame))
                )?;
            } else if is_shown(index) {
                writeln!(self.out, "      {}", name(frame))?;
            } else if index + 1 < frames.len() && !is_shown(index + 1) {
                skipped += 1;
            } else {
                let note = format!(
                    "... {}",
                    counted(std::mem::take(&mut skipped) + 1, "more frame")
                );
                writeln!(self.out, "      {}", self.style.dim(note))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::findings::{Holder, Waiter};
    use super::*;
    use crate::output::stacks::HolderStack;

    #[test]
    fn crowds_and_deep_stacks_are_folded_and_names_stay_text() {
        let frames = |count: usize| (0..count).map(|index| format!("f{index}")).collect();
        let waiter = |index| Waiter {
            thread: format!("w{index}"),
            kind: "monitor",
            stack: frames(1),
        };
        let stack = HolderStack {
            stack: frames(7),
            locking_frame: Some(5),
        };
        let lock = Lock {
            lock: "Cart".to_owned(),
            class: "shop.Cart".to_owned(),
            holder: Some(Holder {
                thread: "\x1b[2J".to_owned(),
                stack,
            }),
            waiters: (0..8).map(waiter).collect(),
        };
        let findings = Findings {
            pid: 7,
            findings: vec![],
            deadlocks: vec![],
            locks: vec![lock],
            caveats: vec![],
        };
        let mut text = Vec::new();
        write(&findings, 2, Style::PLAIN, &mut text).unwrap();
        let expected = r"JVM 7: 8 threads waiting for 1 lock.

Cart
  held by \u{1b}[2J
      f0
      f1
      ... 3 more frames
      f5  <- has the lock
      ... 1 more frame
  wanted by w0, w1, w2, w3, w4, w5 and 2 more
      f0
";
        assert_eq!(String::from_utf8(text).unwrap(), expected);
    }
}
