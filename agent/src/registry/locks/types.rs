//! What kind of lock an object is. A lock's id carries the index of its type, so no definition has
//! to be kept for each of the possibly millions of lock objects.

use std::sync::RwLock;

use evtrace_format::{LockDef, LockId, LockKind};
use once_cell::sync::Lazy;
use rustc_hash::FxHashMap;

use crate::jvm::Family;

const INDEX_BITS: u32 = 14;
/// Past this many, further classes share one name for each kind.
const MOST_NAMED: usize = (1 << INDEX_BITS) - 16;

/// Parts of the names of synchronizers that signal an event, and guard nothing.
const IDLE_NAMES: [&str; 6] = ["Latch", "Future", "Promise", "Barrier", "Gate", "Signal"];

/// Parts of the names of blockers that serve one wait after another for as long as they live,
const REUSABLE_NAMES: [&str; 8] = [
    "Queue",
    "Deque",
    "Pool",
    "Executor",
    "Exchanger",
    "Channel",
    "Buffer",
    "Bag",
];
/// unless the innermost name has one of these.
const SINGLE_USE_NAMES: [&str; 9] = [
    "Future",
    "Promise",
    "Task",
    "Latch",
    "Node",
    "Entry",
    "Waiter",
    "Blocker",
    "Signaller",
];

/// Objects keep their tags from one recording to the next, so this lasts as long as the process.
static TYPES: Lazy<RwLock<Types>> = Lazy::new(|| {
    let class_init = LockDef {
        class: String::new(),
        kind: LockKind::ClassInit,
    };
    RwLock::new(Types {
        indexes: [(class_init.clone(), CLASS_INIT)].into_iter().collect(),
        list: vec![class_init],
    })
});
const CLASS_INIT: usize = 0;

struct Types {
    list: Vec<LockDef>,
    indexes: FxHashMap<LockDef, usize>,
}

impl Types {
    fn index_of(&mut self, mut definition: LockDef) -> usize {
        if self.list.len() >= MOST_NAMED && !self.indexes.contains_key(&definition) {
            definition.class = "[other classes]".to_owned();
        }
        *self.indexes.entry(definition.clone()).or_insert_with(|| {
            self.list.push(definition);
            self.list.len() - 1
        })
    }
}

/// The id of the lock of this type with this serial number. Serial 0 stands for all of the type.
pub fn lock_id(definition: LockDef, serial: u64) -> Option<LockId> {
    let known = TYPES.read().ok()?.indexes.get(&definition).copied();
    compose(
        known.or_else(|| Some(TYPES.write().ok()?.index_of(definition)))?,
        serial,
    )
}

/// The id of the initialization of a class that is not named.
pub fn class_init_id(serial: u64) -> Option<LockId> {
    compose(CLASS_INIT, serial)
}

fn compose(index: usize, serial: u64) -> Option<LockId> {
    LockId::new(serial << INDEX_BITS | (index as u64 + 1))
}

pub fn serial(id: LockId) -> u64 {
    id.get() >> INDEX_BITS
}

/// Whether each blocker of this class, which is no lock, is worth an id of its own.
/// `lineage` has its name and then those of its superclasses.
pub fn is_reusable(lineage: &[String]) -> bool {
    let has = |words: &[&str], separators: &[char]| {
        let mut names = lineage
            .iter()
            .filter_map(|name| name.rsplit(separators).next());
        names.any(|name| words.iter().any(|word| has_word(name, word)))
    };
    has(&REUSABLE_NAMES, &['.']) && !has(&SINGLE_USE_NAMES, &['.', '$'])
}

pub fn definition(id: LockId) -> Option<LockDef> {
    let index = (id.get() & ((1 << INDEX_BITS) - 1)).checked_sub(1)?;
    TYPES.read().ok()?.list.get(index as usize).cloned()
}

/// The kind of a synchronizer of this family and class.
pub fn synchronizer_kind(family: Family, class: &str) -> LockKind {
    let simple_name = class.rsplit('.').next().unwrap_or(class);
    match class
        .strip_prefix("java.util.concurrent.")
        .and_then(|name| name.split('$').next())
    {
        _ if family == Family::Stamped => LockKind::Stamped,
        Some("locks.ReentrantLock") => LockKind::Reentrant,
        Some("locks.ReentrantReadWriteLock") => LockKind::ReadWrite,
        Some("Semaphore") => LockKind::Semaphore,
        _ if IDLE_NAMES.iter().any(|word| has_word(simple_name, word)) => LockKind::Idle,
        _ => LockKind::Synchronizer,
    }
}

/// Whether a camel-case name has this word, and not merely one that begins like it.
fn has_word(name: &str, word: &str) -> bool {
    name.match_indices(word)
        .any(|(start, _)| !name[start + word.len()..].starts_with(|next: char| next.is_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn latches_are_idle_and_other_synchronizers_are_locks() {
        let kind = |class| synchronizer_kind(Family::Int, class);
        assert_eq!(
            kind("java.util.concurrent.CountDownLatch$Sync"),
            LockKind::Idle
        );
        assert_eq!(
            kind("java.util.concurrent.locks.ReentrantLock$FairSync"),
            LockKind::Reentrant
        );
        assert_eq!(kind("shop.Gateway$Mutex"), LockKind::Synchronizer);
    }

    #[test]
    fn queues_and_pools_are_reusable_but_not_their_nodes_or_tasks() {
        let reusable = |name: &str| is_reusable(&[format!("java.util.concurrent.{name}")]);
        let lasting = [
            "SynchronousQueue$TransferQueue",
            "SynchronousQueue$Transferer",
            "LinkedTransferQueue",
            "ForkJoinPool",
        ];
        assert_eq!(lasting.map(reusable), [true; 4]);
        let fleeting = [
            "SynchronousQueue$TransferStack$SNode",
            "ScheduledThreadPoolExecutor$ScheduledFutureTask",
            "CompletableFuture$Signaller",
            "CountDownLatch$Sync",
        ];
        assert_eq!(fleeting.map(reusable), [false; 4]);
    }

    #[test]
    fn an_id_leads_back_to_its_type() {
        let cart = LockDef {
            class: "shop.Cart".to_owned(),
            kind: LockKind::Monitor,
        };
        let (one, other) = (
            lock_id(cart.clone(), 1).unwrap(),
            lock_id(cart.clone(), 2).unwrap(),
        );
        assert_ne!(one, other);
        assert_eq!(
            (definition(one), definition(other)),
            (Some(cart.clone()), Some(cart))
        );
    }
}
