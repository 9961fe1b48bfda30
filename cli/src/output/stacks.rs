//! Stacks as `snapshot` and `top` show them: a line for each frame, the innermost first.

use evtrace_analysis::{Holder, Stack, Tables};
use serde::Serialize;

pub fn describe(stack: Option<Stack>, tables: &Tables) -> Vec<String> {
    let innermost_first = stack.into_iter().flat_map(|stack| tables.prefixes(stack));
    innermost_first
        .map(|stack| tables.describe_frame(tables.top(stack)))
        .collect()
}

/// What a holder does, and where it has the lock.
#[derive(Clone, Debug, Default, Serialize)]
pub struct HolderStack {
    pub stack: Vec<String>,
    /// The place in `stack` of the frame that has the lock; absent if that is not certain.
    pub locking_frame: Option<usize>,
}

impl HolderStack {
    pub fn of(holder: &Holder, tables: &Tables) -> Self {
        // A sample shows more, but only one taken under the same callers is about this site.
        let is_on_site = |doing: &Stack| {
            holder.stack.is_none_or(|site| {
                tables
                    .prefixes(*doing)
                    .any(|outer| tables.path(outer) == tables.path(site))
            })
        };
        let stack = describe(holder.doing.filter(is_on_site).or(holder.stack), tables);
        let site = holder.stack.filter(|_| !holder.inferred);
        let locking_frame = site.map(|site| stack.len() - tables.prefixes(site).count());
        Self {
            stack,
            locking_frame,
        }
    }
}
