//! Limits on waiting, and the waits that each applies to.

use crate::{Blame, Pattern};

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
    /// Those whose lock's class matches, or the method that asked for the lock. A wait without a
    /// stack counts too, since its method might.
    Matching(Pattern),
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
}

impl Scope {
    pub(super) fn contains(&self, lock_class: &str, waiter_method: &str) -> bool {
        match self {
            Self::All => true,
            Self::Matching(pattern) => {
                pattern.matches(lock_class)
                    || pattern.matches(waiter_method)
                    || waiter_method == Blame::NO_STACK
            }
            Self::LockClass(class) => class == lock_class,
            Self::Package(package) => package == package_of(waiter_method),
        }
    }
}

impl Partition {
    pub(super) fn scope_of(self, lock_class: &str, waiter_method: &str) -> Scope {
        match self {
            Self::LockClass => Scope::LockClass(lock_class.to_owned()),
            Self::Package => Scope::Package(package_of(waiter_method).to_owned()),
        }
    }
}

/// `a.b` for `a.b.Class.method`; empty for the unnamed package.
fn package_of(method: &str) -> &str {
    method.rsplitn(3, '.').nth(2).unwrap_or("")
}
