//! The labels of each recording. A lock belongs to one recording, so it leads to them.

use evtrace_format::Labels;

use super::{Lock, Tables};

impl Tables {
    /// The labels of the recording that `lock` belongs to.
    pub fn labels(&self, lock: Lock) -> &Labels {
        static NONE: Labels = Labels::new();
        let begun = (self.labels).partition_point(|(first, _)| *first <= lock.index());
        self.labels[..begun]
            .last()
            .map_or(&NONE, |(_, labels)| labels)
    }

    /// The locks from now on belong to a recording with `labels`.
    pub(crate) fn begin_recording(&mut self, labels: &Labels) {
        self.labels.push((self.locks.len(), labels.clone()));
    }
}
