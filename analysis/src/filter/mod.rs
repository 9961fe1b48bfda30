//! Which waits an analysis looks at.

mod kind;
mod search;
mod selection;
mod window;

pub use kind::Kinds;
pub use search::{NoMatch, Search};
pub(crate) use selection::Selection;
pub use selection::Undecided;
pub use window::{Moment, Window};

use crate::pattern::Pattern;
use crate::wait::WaitKind;
use evtrace_control::options::labels::Label;
use evtrace_format::Labels;

/// Which waits, and which parts of them, count. The default is all contention.
///
/// An empty list selects everything; otherwise one of its patterns has to match.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Look at idle waiting, not at contention.
    pub idle: bool,
    /// Leave out the time before this.
    pub from: Option<Moment>,
    /// Leave out the time after this.
    pub to: Option<Moment>,
    /// The kinds of wait.
    pub kinds: Vec<Kinds>,
    /// And none of these.
    pub except_kinds: Vec<Kinds>,
    /// The names of the waiting threads.
    pub threads: Vec<Pattern>,
    /// The names of the waiters' spans, or of spans around those.
    pub spans: Vec<Pattern>,
    /// The classes of the locks.
    pub lock_classes: Vec<Pattern>,
    /// Keep only time for which the waiter's or the holder's stack has such a frame.
    pub include: Vec<Pattern>,
    /// Leave out time for which the waiter's or the holder's stack has such a frame.
    pub exclude: Vec<Pattern>,
    /// Which methods are the application's. If it is empty, that is inferred.
    pub app: Vec<Pattern>,
    /// The labels of the recordings to open. See [`Self::opens`].
    pub labels: Vec<Label>,
}

impl Filter {
    /// Whether waits of this kind count.
    #[inline]
    pub fn selects(&self, kind: WaitKind) -> bool {
        kind.is_idle() == self.idle
            && (self.kinds.is_empty() || self.kinds.iter().any(|kinds| kinds.contains(kind)))
            && !self.except_kinds.iter().any(|kinds| kinds.contains(kind))
    }

    /// Whether a recording with `labels` is wanted: for each name, it has one of the values.
    pub fn opens(&self, labels: &Labels) -> bool {
        let has = |label: &Label| labels.get(&label.name).map_or("", |value| value) == label.value;
        let is_met =
            |name: &str| (self.labels.iter()).any(|label| label.name == name && has(label));
        self.labels.iter().all(|label| is_met(&label.name))
    }

    /// Each flag that narrows the view, without its dashes, and the values that it was given.
    pub fn flags(&self) -> Vec<(&'static str, Vec<String>)> {
        fn texts<'a, T: ToString + 'a>(values: impl IntoIterator<Item = &'a T>) -> Vec<String> {
            values.into_iter().map(T::to_string).collect()
        }
        let mut flags = vec![
            ("from", texts(&self.from)),
            ("to", texts(&self.to)),
            ("kind", texts(&self.kinds)),
            ("except-kind", texts(&self.except_kinds)),
            ("thread", texts(&self.threads)),
            ("span", texts(&self.spans)),
            ("lock-class", texts(&self.lock_classes)),
            ("include", texts(&self.include)),
            ("exclude", texts(&self.exclude)),
            ("app", texts(&self.app)),
            ("label", texts(&self.labels)),
        ];
        flags.retain(|(_, values)| !values.is_empty());
        flags
    }
}
