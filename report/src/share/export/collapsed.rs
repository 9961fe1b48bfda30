//! Collapsed stacks: a line for each stack, with its frames from the root and its nanoseconds.

use std::cmp::Reverse;
use std::io::{self, Write};

use evtrace_analysis::{Aspect, Blame, Sink, Stack, Tables, Wait};
use evtrace_format::Header;
use rustc_hash::FxHashMap;

use super::Side;
use crate::terminal;

/// Sums blocked time by stack, for flame graph tools.
pub struct Collapsed {
    side: Side,
    labels: Vec<Aspect>,
    /// The frames that stand for a recording's labels, each with its `;`.
    roots: Vec<String>,
    /// Those of the current recording, once it has had a wait.
    root: Option<usize>,
    /// By the root, and the stack without its lines.
    sums: FxHashMap<(usize, Result<Stack, &'static str>), u64>,
}

impl Collapsed {
    /// An empty profile of one side's stacks, with a frame at the root for each of `labels`.
    pub fn new(side: Side, labels: Vec<Aspect>) -> Self {
        Self {
            side,
            labels,
            roots: Vec::new(),
            root: None,
            sums: FxHashMap::default(),
        }
    }

    fn root_of(&mut self, wait: &Wait<'_>, tables: &Tables) -> usize {
        let frame = |label: &Aspect| {
            let name = label.as_str().trim_start_matches("label:");
            let value = label.key(&wait.waiter, &Blame::Unknown, tables);
            format!("[{name}:{value}]").replace(';', ":") + ";"
        };
        let root: String = self.labels.iter().map(frame).collect();
        let known = self.roots.iter().position(|each| *each == root);
        known.unwrap_or_else(|| {
            self.roots.push(root);
            self.roots.len() - 1
        })
    }

    /// Writes the stacks, the largest first.
    pub fn write(&self, tables: &Tables, out: &mut impl Write) -> io::Result<()> {
        let mut sums: Vec<_> = self.sums.iter().filter(|&(_, &ns)| ns > 0).collect();
        sums.sort_unstable_by_key(|&(stack, ns)| (Reverse(ns), stack));
        // The format has no quoting. Keys hold no `;` within a name, and escaping removes line ends.
        for (&(root, stack), ns) in sums {
            let key = stack.map_or_else(str::to_owned, |stack| tables.stack_key(stack));
            let root = terminal::escape(&self.roots[root]);
            writeln!(out, "{root}{} {ns}", terminal::escape(&key))?;
        }
        Ok(())
    }
}

impl Sink for Collapsed {
    fn recording(&mut self, _: &Header) {
        self.root = None;
    }

    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        let root = self.root.unwrap_or_else(|| self.root_of(wait, tables));
        self.root = Some(root);
        for part in wait.parts {
            let stack = self.side.stack(&wait.waiter, &part.blame);
            *self
                .sums
                .entry((root, stack.map(|stack| tables.path(stack))))
                .or_default() += part.ns;
        }
    }
}
