//! Finds the locking frame in a sample of a lock's owner, which does not show it.

use evtrace_format::LockKind;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::frames::{at_synchronized_line, past_machinery};
use super::mark::{Sighting, Source};
use super::purpose::Purpose;
use crate::tables::{Cause, Lock, Method, Name, Stack, Tables};
use crate::wait::Holder;

/// A stack sample, resolved to its locking frame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sighted {
    pub holder: Holder,
    pub precision: Precision,
    pub source: Source,
}

/// How far the frames of a sample can be believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    Precise,
    /// Its locking frame comes from code that lacks debug information there.
    Imprecise,
    /// That code shows no locking frame. The compiled method, which is certain, stands in for one.
    MethodOnly,
}

impl Sighted {
    /// The holder as a report is to show it.
    pub fn shown(self) -> Holder {
        Holder {
            inferred: self.holder.inferred || self.precision != Precision::Precise,
            ..self.holder
        }
    }
}

/// What has been learned about the places where locks are taken.
#[derive(Default)]
pub(crate) struct LockingFrames {
    /// The methods that were seen to take or release each lock.
    of_lock: FxHashSet<(Lock, Method)>,
    /// The same for any lock of a class.
    of_class: FxHashSet<(Name, Method)>,
    /// The entry of `of_lock` that was met last.
    latest: Option<(Lock, Method)>,
    /// For the stacks whose bytecode the agent has read: up to the frame that unlocks.
    release_sites: FxHashMap<Stack, Option<Stack>>,
    /// Likewise, whether a stack that waits for a permit or an item returns it later.
    gives_back: FxHashMap<Stack, bool>,
}

impl LockingFrames {
    #[inline]
    pub fn learn(&mut self, lock: Lock, locking: Option<Stack>, tables: &Tables) {
        let Some(method) = locking.map(|stack| tables.top(stack).method) else {
            return;
        };
        let site = (lock, method);
        // All lambdas of a class go by one name, and most of them take no lock.
        if self.latest.replace(site) != Some(site)
            && !tables.method(method).class.ends_with("$$Lambda")
            && self.of_lock.insert(site)
        {
            self.of_class.insert((tables.lock(lock).class, method));
        }
    }

    pub fn learn_release_site(&mut self, full: Stack, site: Option<Stack>) {
        self.release_sites.insert(full, site);
    }

    pub fn learn_gives_back(&mut self, full: Stack, gives_back: bool) {
        self.gives_back.insert(full, gives_back);
    }

    /// Whether a thread at `full` gives back what it waits for, if that was looked into.
    pub fn gives_back(&self, full: Stack) -> Option<bool> {
        self.gives_back.get(&full).copied()
    }

    /// The frame that unlocks what a thread at `full` holds, if that was looked into.
    pub fn release_site(&self, full: Stack) -> Option<Option<Stack>> {
        self.release_sites.get(&full).copied()
    }

    /// The holder that a sighting of the owner of `lock` shows.
    pub fn locate(&self, lock: Lock, seen: &Sighting, tables: &mut Tables) -> Sighted {
        let asking = seen.cause.map(|_| past_machinery(seen.stack, tables));
        let (stack, inferred) = self.locking_frame(lock, seen.stack, asking, tables);
        // The site of the root cause may have become known since the sample was taken.
        let cause = seen.cause.map(|cause| {
            let cause = tables.cause(cause);
            let stack = cause
                .stack
                .map(|stack| self.locking_frame(cause.lock, stack, None, tables).0);
            tables.intern_cause(Cause { stack, ..cause })
        });
        let is_certain = |certain| {
            let mut frames = tables.prefixes(certain);
            frames.any(|frame| tables.path(frame) == tables.path(stack))
                && self.of_lock.contains(&(lock, tables.top(stack).method))
        };
        let (stack, precision) = match seen.certain {
            Some(certain) if inferred && !self.is_candidate(lock, stack, tables) => {
                (certain, Precision::MethodOnly)
            }
            Some(certain) if !is_certain(certain) => (stack, Precision::Imprecise),
            _ => (stack, Precision::Precise),
        };
        let is_within = |&finer: &Stack| {
            tables
                .prefixes(finer)
                .any(|frame| tables.path(frame) == tables.path(stack))
        };
        let doing = seen.finer.filter(is_within).unwrap_or(seen.stack);
        // Whether the thread has gone on to other things, whose frames are innocent.
        let is_past = match tables.lock(lock).kind {
            LockKind::ClassInit => tables.top_method(stack).name != "<clinit>",
            LockKind::Monitor | LockKind::ClassMonitor => false,
            _ => {
                inferred
                    && (self.release_site(seen.stack) == Some(None)
                        || Purpose::of(seen.stack, tables).is_unemployed)
            }
        };
        let holder = Holder {
            thread: seen.thread,
            stack: (!is_past).then_some(stack),
            inferred: inferred && !is_past,
            doing: (precision != Precision::MethodOnly && !is_past).then_some(doing),
            cause,
        };
        Sighted {
            holder,
            precision,
            source: seen.source,
        }
    }

    /// Whether the top frame could be the one that has taken `lock`.
    fn is_candidate(&self, lock: Lock, stack: Stack, tables: &Tables) -> bool {
        let is_monitor = matches!(
            tables.lock(lock).kind,
            LockKind::Monitor | LockKind::ClassMonitor
        );
        is_monitor && tables.top(stack).synchronized.is_some()
    }

    /// The stack up to its locking frame, and whether that is a guess. In the frame `asking` the
    /// thread waits for another lock, which makes it look like a locking frame even if it is none.
    fn locking_frame(
        &self,
        lock: Lock,
        full: Stack,
        asking: Option<Stack>,
        tables: &mut Tables,
    ) -> (Stack, bool) {
        match tables.lock(lock).kind {
            LockKind::Monitor | LockKind::ClassMonitor => {
                let (stack, inferred) = self.monitor_frame(lock, full, asking, tables);
                (at_synchronized_line(stack, tables), inferred)
            }
            LockKind::ClassInit => initializer_frame(lock, full, tables),
            _ => {
                let (stack, inferred) = self.known_frame(lock, full, tables);
                (stack, inferred || Some(stack) == asking)
            }
        }
    }

    fn known_frame(&self, lock: Lock, full: Stack, tables: &Tables) -> (Stack, bool) {
        let is_known = |&stack: &Stack| self.of_lock.contains(&(lock, tables.top(stack).method));
        let known = tables.prefixes(full).filter(is_known).last();
        let site = self.release_site(full).flatten();
        // The innermost frame may only be asking, as for the write lock under the read lock.
        let may_ask = |&known: &Stack| site.is_some() && known == past_machinery(full, tables);
        match known.filter(|known| !may_ask(known)).or(site) {
            Some(stack) => (stack, false),
            None => (past_machinery(full, tables), true),
        }
    }

    fn monitor_frame(
        &self,
        lock: Lock,
        full: Stack,
        asking: Option<Stack>,
        tables: &Tables,
    ) -> (Stack, bool) {
        let mut synchronized: SmallVec<[Stack; 4]> = tables
            .prefixes(full)
            .filter(|&stack| tables.top(stack).synchronized.is_some())
            .collect();
        let mut in_doubt = false;
        if synchronized.len() > 1 && Some(synchronized[0]) == asking {
            // It may hold this monitor in an enclosing block of the same method.
            in_doubt = self
                .of_lock
                .contains(&(lock, tables.top(synchronized.remove(0)).method));
        }
        let outermost = |wanted: &dyn Fn(Method) -> bool| {
            synchronized
                .iter()
                .rev()
                .copied()
                .find(|&stack| wanted(tables.top(stack).method))
        };
        match synchronized[..] {
            [] => self.known_frame(lock, full, tables),
            [only] => (
                only,
                in_doubt && !self.of_lock.contains(&(lock, tables.top(only).method)),
            ),
            [innermost, ..] => {
                if let Some(stack) = outermost(&|method| self.of_lock.contains(&(lock, method))) {
                    return (stack, false);
                }
                let class = tables.lock(lock).class;
                let likely =
                    outermost(&|method| self.of_class.contains(&(class, method))).or_else(|| {
                        outermost(&|method| tables.method(method).class == tables.text(class))
                    });
                (likely.unwrap_or(innermost), true)
            }
        }
    }
}

fn initializer_frame(lock: Lock, full: Stack, tables: &Tables) -> (Stack, bool) {
    let class = tables.text(tables.lock(lock).class);
    let initializers: SmallVec<[Stack; 2]> = tables
        .prefixes(full)
        .filter(|&stack| tables.top_method(stack).name == "<clinit>")
        .collect();
    let own = initializers
        .iter()
        .find(|&&stack| tables.top_method(stack).class == class);
    match (own, &initializers[..]) {
        (Some(&stack), _) | (None, &[stack]) => (stack, false),
        (None, &[innermost, ..]) => (innermost, true),
        (None, []) => (past_machinery(full, tables), true),
    }
}
