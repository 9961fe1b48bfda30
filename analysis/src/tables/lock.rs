//! What is known of each lock, and the names that it goes by.

use evtrace_format::LockKind;

use super::stack::without_package;
use super::{Lock, Method, Name, Tables};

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

    /// A majority vote in constant space: a method with over half of the time always wins.
    pub(crate) fn vote(&mut self, method: Method, blocked_ns: u64) {
        if self.taken_in == Some(method) {
            self.lead_ns = self.lead_ns.saturating_add(blocked_ns);
        } else {
            if blocked_ns >= self.lead_ns {
                self.taken_in = Some(method);
            }
            self.lead_ns = self.lead_ns.abs_diff(blocked_ns);
        }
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
        qualify(info.kind, self.name(info.class))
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
        let class = self.name(info.class);
        let short = without_package(class);
        let class = match info.kind {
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
            lead_ns: 0,
        });
        Lock::at(self.locks.len() - 1)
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
