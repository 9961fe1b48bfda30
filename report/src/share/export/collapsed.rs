//! Collapsed stacks: a line for each stack, with its frames from the root and its nanoseconds.

use std::io::{self, Write};

use evtrace_analysis::{Aspect, Grouping, Sink, Tables, Wait};

use super::Side;
use crate::terminal;

/// Sums blocked time by stack, for flame graph tools.
pub struct Collapsed(Grouping);

impl Collapsed {
    /// An empty profile of one side's stacks.
    pub fn new(side: Side) -> Self {
        Self(Grouping::new(&[match side {
            Side::Holder => Aspect::HolderStack,
            Side::Waiter => Aspect::WaiterStack,
        }]))
    }

    /// Writes the stacks, the largest first.
    pub fn write(&self, tables: &Tables, out: &mut impl Write) -> io::Result<()> {
        // The format has no quoting. Keys hold no `;` within a name, and escaping removes line ends.
        for row in self.0.rows(tables).iter().filter(|row| row.blocked_ns > 0) {
            writeln!(out, "{} {}", terminal::escape(&row.key[0]), row.blocked_ns)?;
        }
        Ok(())
    }
}

impl Sink for Collapsed {
    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        self.0.wait(wait, tables);
    }
}
