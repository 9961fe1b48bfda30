//! Applies a filter's patterns, matching each name only once.

use rustc_hash::FxHashMap;

use super::{Filter, Pattern};
use crate::tables::{Lock, Method, SpanPath, Stack, Tables, Thread, ThreadName};
use crate::wait::{Blame, Part, Waiter};

/// Blocked time that `--include` left out because a stack that might have matched is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Undecided {
    /// For want of the waiter's stack.
    pub waiter_ns: u64,
    /// For want of the holder's alone.
    pub holder_ns: u64,
}

/// Which of the frame lists a stack matches.
#[derive(Clone, Copy, Default)]
struct Matched {
    include: bool,
    exclude: bool,
}

impl Matched {
    fn or(self, other: Self) -> Self {
        Self {
            include: self.include | other.include,
            exclude: self.exclude | other.exclude,
        }
    }
}

/// A filter, and what it has said so far.
#[derive(Default)]
pub(crate) struct Selection {
    pub filter: Filter,
    threads: FxHashMap<ThreadName, bool>,
    locks: FxHashMap<Lock, bool>,
    spans: FxHashMap<Option<SpanPath>, bool>,
    methods: FxHashMap<Method, Matched>,
    stacks: FxHashMap<Stack, Matched>,
}

impl Selection {
    pub fn new(filter: Filter) -> Self {
        Self {
            filter,
            ..Self::default()
        }
    }

    /// Whether the kind, the thread and the lock are wanted.
    #[inline]
    pub fn admits(&mut self, waiter: &Waiter, tables: &Tables) -> bool {
        self.filter.selects(waiter.kind)
            && (self.filter.threads.is_empty() || self.admits_thread(waiter.thread, tables))
            && (self.filter.lock_classes.is_empty() || self.admits_lock(waiter.lock, tables))
    }

    #[inline]
    pub fn admits_span(&mut self, span: Option<SpanPath>, tables: &Tables) -> bool {
        let patterns = &self.filter.spans;
        let test = || {
            patterns
                .iter()
                .any(|each| tables.may_be_in_span(span, each))
        };
        patterns.is_empty() || *self.spans.entry(span).or_insert_with(test)
    }

    /// Drops the parts that the frame patterns rule out. Returns how much of their time was
    /// dropped only for want of a stack to match.
    #[inline]
    pub fn retain_parts(
        &mut self,
        waiter: &Waiter,
        parts: &mut Vec<Part>,
        tables: &Tables,
    ) -> Undecided {
        let (include_all, mut undecided) = (self.filter.include.is_empty(), Undecided::default());
        if include_all && self.filter.exclude.is_empty() {
            return undecided;
        }
        let of_waiter = self.match_stack(waiter.stack, tables);
        parts.retain(|part| {
            let matched = of_waiter.or(self.match_stack(part.blame.stack().ok(), tables));
            let is_included = include_all || matched.include;
            if !is_included && !matched.exclude {
                if waiter.stack.is_none() {
                    undecided.waiter_ns += part.ns;
                } else if part.blame.stack().is_err() && part.blame != Blame::HandOff {
                    undecided.holder_ns += part.ns;
                }
            }
            is_included && !matched.exclude
        });
        undecided
    }

    fn admits_thread(&mut self, thread: Thread, tables: &Tables) -> bool {
        let test = || Pattern::selects(&self.filter.threads, &tables.thread_name(thread));
        match thread.name {
            Some(name) if !thread.is_virtual => *self.threads.entry(name).or_insert_with(test),
            _ => test(),
        }
    }

    fn admits_lock(&mut self, lock: Lock, tables: &Tables) -> bool {
        let test = || Pattern::selects(&self.filter.lock_classes, &tables.lock_class(lock));
        *self.locks.entry(lock).or_insert_with(test)
    }

    fn match_stack(&mut self, stack: Option<Stack>, tables: &Tables) -> Matched {
        let Some(stack) = stack else {
            return Matched::default();
        };
        let Self {
            filter,
            methods,
            stacks,
            ..
        } = self;
        let mut match_method = |method: Method| {
            *methods.entry(method).or_insert_with(|| {
                let name = tables.method(method).to_string();
                let any =
                    |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(&name));
                Matched {
                    include: any(&filter.include),
                    exclude: any(&filter.exclude),
                }
            })
        };
        *stacks.entry(stack).or_insert_with(|| {
            let methods = tables.prefixes(stack).map(|stack| tables.top(stack).method);
            methods.fold(Matched::default(), |matched, method| {
                matched.or(match_method(method))
            })
        })
    }
}
