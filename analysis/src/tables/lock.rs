//! What is known of each lock, and the names that it goes by.

use evtrace_format::LockKind;

use super::libraries::library_of;
use super::stack::without_package;
use super::{Code, Lock, Method, Name, Stack, Tables};
use crate::tally::vote;

/// One lock of one recording.
#[derive(Clone, Debug)]
pub struct LockInfo {
    /// What sort of lock it is.
    pub kind: LockKind,
    /// The class that the trace gives for it. See [`Tables::lock_class`].
    pub class: Name,
    /// The method in which threads wait for it most.
    pub taken_in: Option<Method>,
    /// How often its owner was looked at.
    pub samples: SampleCounts,
    /// The sum of its waits that passed the filter.
    pub blocked_ns: u64,
    /// The part of that whose blame comes from samples, not from releases.
    pub sampled_ns: u64,
    /// Equal for locks of one class that were first waited for in one method, which count as one.
    pub family: Option<u32>,
    /// The longest wait in which a thread got it.
    pub(crate) longest_ns: u64,
    /// If it is no lock but a pool, a queue or a result: its name, and the method that waits there.
    title: Option<Name>,
    pub(crate) waits_in: Option<Method>,
    /// By how much blocked time `taken_in` leads.
    lead_ns: u64,
}

/// The samples of a lock's owner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SampleCounts {
    /// Reads of who the owner is.
    pub owners: u64,
    /// Stacks of the owner.
    pub stacks: u64,
}

impl LockInfo {
    /// Tells apart an instance of `class`, the class itself, and its initialization.
    pub(crate) fn class_role(&self) -> u64 {
        match self.kind {
            LockKind::ClassMonitor => 1,
            LockKind::ClassInit => 2,
            _ => 0,
        }
    }

    pub(crate) fn vote(&mut self, method: Method, blocked_ns: u64) {
        vote(&mut self.taken_in, &mut self.lead_ns, method, blocked_ns);
    }
}

impl Tables {
    /// Every lock, in the order in which they appeared.
    pub fn locks(&self) -> impl Iterator<Item = Lock> + use<> {
        (0..self.locks.len()).map(Lock::at)
    }

    /// The lock's class: `shop.Cart`, `shop.Cart.class` for a static lock, or
    /// `class initialization of shop.Cart`.
    pub fn lock_class(&self, lock: Lock) -> String {
        let info = self.lock(lock);
        qualify(info.kind, self.text(info.class))
    }

    /// A name for people, such as `ReentrantLock in OutputStreamAppender.writeBytes`.
    pub fn lock_name(&self, lock: Lock) -> String {
        self.lock_name_in(lock, self.lock(lock).taken_in)
    }

    /// [`Self::lock_name`] with a number that tells the lock from its namesakes.
    pub fn lock_key(&self, lock: Lock) -> String {
        format!("{} #{}", self.lock_name(lock), lock.index() + 1)
    }

    pub(crate) fn lock_name_in(&self, lock: Lock, method: Option<Method>) -> String {
        let info = self.lock(lock);
        let class = self.text(info.class);
        let short = without_package(class);
        let class = match info.kind {
            LockKind::Idle if info.title.is_some() => self.text(info.title.unwrap_or(info.class)),
            LockKind::ClassMonitor | LockKind::ClassInit => return qualify(info.kind, class),
            LockKind::Monitor if class.starts_with("java.") => short,
            LockKind::Monitor => class,
            _ => ["$NonfairSync", "$FairSync", "$Sync"]
                .iter()
                .find_map(|inner| short.strip_suffix(inner))
                .unwrap_or(short),
        };
        match method {
            Some(method) => format!("{class} in {}", self.method(method).short_name()),
            None => class.to_owned(),
        }
    }

    pub(crate) fn add_lock(&mut self, kind: LockKind, class: &str) -> Lock {
        let class = self.intern_name(&super::stable_class_name(class));
        let samples = SampleCounts::default();
        self.locks.push(LockInfo {
            kind,
            class,
            taken_in: None,
            samples,
            blocked_ns: 0,
            sampled_ns: 0,
            family: None,
            longest_ns: 0,
            title: None,
            waits_in: None,
            lead_ns: 0,
        });
        Lock::at(self.locks.len() - 1)
    }

    /// Adds the pool, queue or result, as `noun` says, for which a thread with the stack `full` waits.
    pub(crate) fn add_stall(&mut self, full: Stack, noun: &str) -> Lock {
        let caller = self.past_jdk(full).unwrap_or(full);
        let library = self
            .prefixes(caller)
            .take_while(|&at| !self.is_app(self.top(at).method));
        let name = library
            .filter_map(|at| library_of(&self.top_method(at).class))
            .find(|name| !name.is_empty());
        // The application's own code is named by the JDK's class that it calls, unless that is only `wait` or `park`.
        let called = self
            .prefixes(full)
            .find(|&at| self.caller(at) == Some(caller))
            .filter(|&at| {
                let class = &self.top_method(at).class;
                self.code(self.top(caller).method) == Code::App
                    && class.starts_with("java.util.concurrent.")
                    && !class.contains(".locks.")
                    && !class.ends_with(".TimeUnit")
            });
        let class = self.top_method(called.unwrap_or(caller)).class.clone();
        let title = name.map_or_else(
            || without_package(&class).to_owned(),
            |name| format!("{name} {noun}"),
        );
        let (lock, title) = (
            self.add_lock(LockKind::Idle, &class),
            self.intern_name(&title),
        );
        let waits_in = self.top(caller).method;
        let info = self.lock_mut(lock);
        (info.title, info.waits_in) = (Some(title), Some(waits_in));
        lock
    }

    /// Gives a lock its family, unless it has one. `stack` is that of a wait for it.
    #[inline]
    pub(crate) fn join_family(&mut self, lock: Lock, stack: Option<Stack>) {
        let info = self.lock(lock);
        if info.family.is_none() {
            let key = (
                info.class,
                info.class_role(),
                stack.map(|stack| self.top(stack).method),
            );
            self.lock_mut(lock).family = Some(self.families.intern(key) as u32);
        }
    }

    /// The waiting for locks of this one's class that events alone give to holders in `method`, and
    /// all the waiting for them. No filter applies.
    pub fn by_events(&self, lock: Lock, method: Method) -> (u64, u64) {
        let by_method = self.by_events.get(&self.lock(lock).class);
        by_method.map_or((0, 0), |sums| {
            (
                sums.get(&Some(method)).copied().unwrap_or(0),
                sums.values().sum(),
            )
        })
    }

    pub(crate) fn add_by_events(
        &mut self,
        lock: Lock,
        waiting: impl Iterator<Item = (Option<Method>, u64)>,
    ) {
        let by_method = self
            .by_events
            .entry(self.locks[lock.index()].class)
            .or_default();
        for (method, ns) in waiting {
            let sum = by_method.entry(method).or_default();
            *sum = sum.saturating_add(ns);
        }
    }

    pub(crate) fn lock_mut(&mut self, lock: Lock) -> &mut LockInfo {
        &mut self.locks[lock.index()]
    }
}

fn qualify(kind: LockKind, class: &str) -> String {
    match kind {
        LockKind::ClassMonitor => format!("{class}.class"),
        LockKind::ClassInit if class.is_empty() => "class initialization".to_owned(),
        LockKind::ClassInit => format!("class initialization of {class}"),
        _ => class.to_owned(),
    }
}
