//! How much memory the tables stand for.

use super::Tables;

impl Tables {
    /// Roughly the memory that an analysis spends on all that has a handle, with room for the growth
    /// of maps and for what it keeps elsewhere about each.
    pub fn bytes(&self) -> usize {
        let texts = self.names.values.len() + self.methods.values.len();
        let small = self.stacks.len() + self.thread_names.values.len() + self.causes.values.len();
        256 * (texts + self.locks.len()) + 96 * small
    }
}
