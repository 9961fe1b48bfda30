//! Collapsed stacks: a line for each stack, with its frames from the root and its nanoseconds.

use std::cmp::Reverse;
use std::io::{self, Write};

use evtrace_analysis::{Sink, Stack, Tables, Wait};
use rustc_hash::FxHashMap;

use super::Side;
use crate::terminal;

/// Sums blocked time by stack, for flame graph tools.
pub struct Collapsed {
    side: Side,
    /// By the stack without its lines.
    sums: FxHashMap<Result<Stack, &'static str>, u64>,
}

impl Collapsed {
    /// An empty profile of one side's stacks.
    pub fn new(side: Side) -> Self {
        Self {
            side,
            sums: FxHashMap::default(),
        }
    }

    /// Writes the stacks, the largest first.
    pub fn write(&self, tables: &Tables, out: &mut impl Write) -> io::Result<()> {
        let mut sums: Vec<_> = self.sums.iter().filter(|&(_, &ns)| ns > 0).collect();
        sums.sort_unstable_by_key(|&(stack, ns)| (Reverse(ns), stack));
        // The format has no quoting. Keys hold no `;` within a name, and escaping removes line ends.
        for (stack, ns) in sums {
            let key = stack.map_or_else(str::to_owned, |stack| tables.stack_key(stack));
            writeln!(out, "{} {ns}", terminal::escape(&key))?;
        }
        Ok(())
    }
}

impl Sink for Collapsed {
    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        for part in wait.parts {
            let stack = self.side.stack(&wait.waiter, &part.blame);
            *self
                .sums
                .entry(stack.map(|stack| tables.path(stack)))
                .or_default() += part.ns;
        }
    }
}
