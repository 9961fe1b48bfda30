//! The names of threads. A server numbers millions of virtual ones, so names that differ only in a
//! closing number share an entry with their neighbours.

use std::borrow::Cow;

use evtrace_format::split_number;
use rustc_hash::FxHashMap;

use super::{Name, Tables, Thread, ThreadName};

const BLOCK_NAMES: usize = u64::BITS as usize;

/// What comes before the number, and the first number, of [`BLOCK_NAMES`] names.
pub(super) type Block = (Name, Option<u64>);

impl Tables {
    /// The text of a thread's name.
    pub fn name(&self, name: ThreadName) -> Cow<'_, str> {
        let place = (name.index() % BLOCK_NAMES) as u64;
        match self.thread_names.values[name.index() / BLOCK_NAMES] {
            (stem, None) => self.text(stem).into(),
            (stem, Some(first)) => format!("{}{}", self.text(stem), first + place).into(),
        }
    }

    /// A thread's name, or `VirtualThread#42` if it has none.
    pub fn thread_name(&self, thread: Thread) -> Cow<'_, str> {
        match thread.name {
            Some(name) => self.name(name),
            None if thread.is_virtual => format!("VirtualThread#{}", thread.id).into(),
            None => format!("Thread#{}", thread.id).into(),
        }
    }

    pub(crate) fn intern_thread_name(&mut self, name: &str) -> ThreadName {
        let (stem, number) = split_number(name);
        let place = number.map_or(0, |number| number % BLOCK_NAMES as u64);
        let block = (self.intern_name(stem), number.map(|number| number - place));
        ThreadName::at(self.thread_names.intern(block) * BLOCK_NAMES + place as usize)
    }
}

/// Counts distinct names, of which having none is one, at about a bit for each.
#[derive(Clone, Debug, Default)]
pub(crate) struct NameCount(FxHashMap<Option<usize>, u64>);

impl NameCount {
    pub fn add(&mut self, name: Option<ThreadName>) {
        let index = name.map(ThreadName::index);
        let bits = self.0.entry(index.map(|index| index / BLOCK_NAMES));
        *bits.or_default() |= 1 << (index.unwrap_or(0) % BLOCK_NAMES);
    }

    pub fn get(&self) -> u64 {
        self.0
            .values()
            .map(|bits| u64::from(bits.count_ones()))
            .sum()
    }
}
