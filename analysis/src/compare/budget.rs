//! Limits on waiting, and the waits that each applies to.

use crate::{Blame, Pattern, Row, SpanPath, Tables};

/// A limit on some waits.
#[derive(Clone, Debug, PartialEq)]
pub struct Budget {
    /// The waits that count.
    pub scope: Scope,
    /// What they may come to.
    pub limit: Limit,
}

/// What waits may come to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    /// Nanoseconds in all.
    Blocked(u64),
    /// Nanoseconds in any one wait.
    Wait(u64),
    /// Percent more blocked time than in the baseline.
    Growth(f64),
}

/// Some of a trace's waits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// All of them.
    All,
    /// Those whose lock's class matches, or the method that asked for the lock, and those within a
    /// span of just this name. A wait without a stack counts too, since its method might.
    Matching(Pattern),
    /// Those within a span whose name matches.
    Span(Pattern),
    /// Those whose outermost span has just this name, or is [`SpanPath::NONE`].
    OutermostSpan(String),
    /// Those for locks of just this class.
    LockClass(String),
    /// Those in which a method of just this package asked for the lock.
    Package(String),
}

/// A way to split all waits into scopes that each get a budget to themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partition {
    /// By [`Scope::LockClass`].
    LockClass,
    /// By [`Scope::Package`].
    Package,
    /// By [`Scope::OutermostSpan`].
    Span,
}

impl Scope {
    /// `row` is by lock class and waiter's method.
    pub(super) fn contains(&self, row: &Row, tables: &Tables) -> bool {
        let (lock_class, waiter_method, span) = (&row.key[0], &row.key[1], row.spans[0]);
        match self {
            Self::All => true,
            Self::Matching(pattern) => {
                pattern.matches(lock_class)
                    || pattern.matches(waiter_method)
                    || waiter_method == Blame::NO_STACK
                    || tables.span_names(span).any(|name| {
                        name == pattern.as_str()
                            || name == SpanPath::UNKNOWN
                                && tables.all_span_names().any(|name| name == pattern.as_str())
                    })
            }
            Self::Span(pattern) => tables.may_be_in_span(span, pattern),
            Self::OutermostSpan(name) => name == outermost(row, tables),
            Self::LockClass(class) => class == lock_class,
            Self::Package(package) => package == package_of(waiter_method),
        }
    }
}

impl Partition {
    pub(super) fn scope_of(self, row: &Row, tables: &Tables) -> Scope {
        let (lock_class, waiter_method) = (&row.key[0], &row.key[1]);
        match self {
            Self::LockClass => Scope::LockClass(lock_class.to_owned()),
            Self::Package => Scope::Package(package_of(waiter_method).to_owned()),
            Self::Span => Scope::OutermostSpan(outermost(row, tables).to_owned()),
        }
    }
}

fn outermost<'a>(row: &Row, tables: &'a Tables) -> &'a str {
    tables
        .outermost_span(row.spans[0])
        .unwrap_or(SpanPath::NONE)
}

/// `a.b` for `a.b.Class.method`; empty for the unnamed package.
fn package_of(method: &str) -> &str {
    method.rsplitn(3, '.').nth(2).unwrap_or("")
}
