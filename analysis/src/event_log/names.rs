//! What each thread is called at the current line.

use std::borrow::Cow;

use evtrace_format::{Definitions, EventKind, TextId, ThreadId};
use rustc_hash::FxHashMap;

use super::{Fact, Line};

/// The renames so far.
#[derive(Default)]
pub struct ThreadNames(FxHashMap<ThreadId, TextId>);

impl ThreadNames {
    /// Takes note of the next line.
    pub fn follow(&mut self, line: &Line) {
        if let (Some(thread), Fact::Event(EventKind::ThreadNameChange { name })) =
            (line.thread, &line.fact)
        {
            self.0.insert(thread, *name);
        }
    }

    /// The thread's name, unless a damaged trace has lost it.
    pub fn get<'a>(&self, thread: ThreadId, definitions: &'a Definitions) -> Option<Cow<'a, str>> {
        let renamed = self.0.get(&thread).and_then(|&name| definitions.text(name));
        renamed.map(Cow::Borrowed).or_else(|| {
            Some(match definitions.thread(thread)? {
                Cow::Borrowed(thread) => Cow::Borrowed(thread.name.as_str()),
                Cow::Owned(thread) => Cow::Owned(thread.name),
            })
        })
    }
}
