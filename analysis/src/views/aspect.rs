//! The things that blocked time can be grouped by.

use std::fmt;
use std::str::FromStr;

use evtrace_control::options::labels;
use evtrace_format::Labels;

use crate::tables::{SpanPath, Stack, Tables};
use crate::wait::{Blame, Waiter};

/// One thing that blocked time can be grouped by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Aspect {
    Kind,
    Lock,
    LockClass,
    HolderThread,
    HolderMethod,
    HolderStack,
    WaiterThread,
    WaiterMethod,
    WaiterStack,
    Span,
    HolderSpan,
    /// One of the recording's labels. This is the aspect's whole name, `label:NAME`.
    Label(&'static str),
}

const LABEL: &str = "label:";

impl Aspect {
    /// Every aspect but the labels.
    pub const ALL: [Self; 11] = [
        Self::Kind,
        Self::Lock,
        Self::LockClass,
        Self::HolderThread,
        Self::HolderMethod,
        Self::HolderStack,
        Self::WaiterThread,
        Self::WaiterMethod,
        Self::WaiterStack,
        Self::Span,
        Self::HolderSpan,
    ];

    /// Its name on the command line.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Kind => "kind",
            Self::Lock => "lock",
            Self::LockClass => "lock-class",
            Self::HolderThread => "holder-thread",
            Self::HolderMethod => "holder-method",
            Self::HolderStack => "holder-stack",
            Self::WaiterThread => "waiter-thread",
            Self::WaiterMethod => "waiter-method",
            Self::WaiterStack => "waiter-stack",
            Self::Span => "span",
            Self::HolderSpan => "holder-span",
            Self::Label(name) => name,
        }
    }

    /// The value that `labels` have for this aspect, if it is one of them.
    pub(crate) fn label(self, labels: &Labels) -> Option<&String> {
        labels.get(self.as_str().strip_prefix(LABEL)?)
    }

    /// The key of a part of a wait under this aspect, outside any span.
    pub fn key(self, waiter: &Waiter, blame: &Blame, tables: &Tables) -> String {
        self.key_within([None, None], waiter, blame, tables)
    }

    /// The same, within the waiter's and the holder's `spans`.
    pub(crate) fn key_within(
        self,
        spans: [Option<SpanPath>; 2],
        waiter: &Waiter,
        blame: &Blame,
        tables: &Tables,
    ) -> String {
        let method = |stack: Stack| tables.top_method(stack).to_string();
        let frames = |stack: Stack| tables.stack_key(stack);
        let waiter_stack = waiter.stack.ok_or(Blame::NO_STACK);
        match self {
            Self::Kind => waiter.kind.as_str().to_owned(),
            Self::Lock => tables.lock_key(waiter.lock),
            Self::LockClass => tables.lock_class(waiter.lock),
            Self::HolderThread => match blame.holder() {
                Some(holder) => tables.thread_name(holder.thread).into_owned(),
                None => blame.stack().map_or_else(str::to_owned, method),
            },
            Self::HolderMethod => blame.stack().map_or_else(str::to_owned, method),
            Self::HolderStack => blame.stack().map_or_else(str::to_owned, frames),
            Self::WaiterThread => tables.thread_name(waiter.thread).into_owned(),
            Self::WaiterMethod => waiter_stack.map_or_else(str::to_owned, method),
            Self::WaiterStack => waiter_stack.map_or_else(str::to_owned, frames),
            Self::Span => tables.span_name(spans[0]).to_owned(),
            Self::HolderSpan => match blame.holder() {
                Some(_) => tables.span_name(spans[1]).to_owned(),
                None => blame.stack().map_or_else(str::to_owned, method),
            },
            Self::Label(_) => (self.label(tables.labels(waiter.lock)))
                .map_or_else(|| "[none]".to_owned(), String::clone),
        }
    }
}

impl fmt::Display for Aspect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.as_str())
    }
}

impl FromStr for Aspect {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(name) = text.strip_prefix(LABEL) {
            let name = labels::checked_name(name).map_err(|error| error.to_string())?;
            // Aspects come from the command line, and are copied freely.
            return Ok(Self::Label(format!("{LABEL}{name}").leak()));
        }
        let found = Self::ALL.into_iter().find(|aspect| aspect.as_str() == text);
        found.ok_or_else(|| {
            format!(
                "the aspects are {} and label:NAME",
                Self::ALL.map(Self::as_str).join(", ")
            )
        })
    }
}
