//! What the ids of a recording stand for, gathered over all its epochs and files.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::virtual_threads::VirtualThreads;
use crate::limits::{self, Limit};
use crate::wire::definition::names;
use crate::wire::record::{put, take};
use crate::{
    ClassDef, ClassId, Definition, LoadedClass, LockDef, LockId, MethodDef, MethodId, StackDef,
    StackId, TextId, ThreadDef, ThreadId,
};

/// What a map's entry and the allocator take beyond a definition's text and frames, with room for
/// the map's growth.
const ENTRY_BYTES: usize = 128;
/// The same for an entry of two words that owns nothing.
const SMALL_ENTRY_BYTES: usize = 48;

/// The definitions read so far. An id that an event uses is absent only in a damaged trace.
#[derive(Clone, Debug, Default)]
pub struct Definitions {
    platform_threads: FxHashMap<ThreadId, ThreadDef>,
    virtual_threads: VirtualThreads,
    /// Locks come by the million, in few classes.
    locks: FxHashMap<LockId, Arc<LockDef>>,
    distinct_locks: FxHashSet<Arc<LockDef>>,
    /// Encoded, which takes a third of the room. A reader looks at each about once.
    stacks: FxHashMap<StackId, Box<[u8]>>,
    methods: FxHashMap<MethodId, MethodDef>,
    classes: FxHashMap<ClassId, ClassDef>,
    texts: FxHashMap<TextId, String>,
    loaded: FxHashSet<LoadedClass>,
    omits_loaded: bool,
    bytes: usize,
    /// Those from before the last call of `age`. Only lookups by id see them.
    older: Option<Box<Definitions>>,
}

impl Definitions {
    /// A thread, with the first name that it had in the recording.
    #[inline]
    pub fn thread(&self, id: ThreadId) -> Option<Cow<'_, ThreadDef>> {
        self.find(|each| each.own_thread(id))
    }

    #[inline]
    fn find<'a, T>(&'a self, get: impl Fn(&'a Self) -> Option<T>) -> Option<T> {
        get(self).or_else(|| get(self.older.as_deref()?))
    }

    #[inline]
    fn own_thread(&self, id: ThreadId) -> Option<Cow<'_, ThreadDef>> {
        let platform = self.platform_threads.get(&id).map(Cow::Borrowed);
        platform.or_else(|| {
            Some(Cow::Owned(ThreadDef {
                name: self.virtual_threads.name(id)?,
                is_virtual: true,
            }))
        })
    }

    /// A lock.
    #[inline]
    pub fn lock(&self, id: LockId) -> Option<&LockDef> {
        self.find(|each| each.locks.get(&id)).map(Arc::as_ref)
    }

    /// A stack, which each call decodes anew.
    pub fn stack(&self, id: StackId) -> Option<StackDef> {
        take(&mut &**self.find(|each| each.stacks.get(&id))?).ok()
    }

    /// A method.
    #[inline]
    pub fn method(&self, id: MethodId) -> Option<&MethodDef> {
        self.find(|each| each.methods.get(&id))
    }

    /// A class.
    #[inline]
    pub fn class(&self, id: ClassId) -> Option<&ClassDef> {
        self.find(|each| each.classes.get(&id))
    }

    /// A piece of text.
    #[inline]
    pub fn text(&self, id: TextId) -> Option<&str> {
        self.find(|each| each.texts.get(&id)).map(String::as_str)
    }

    /// The first name of every thread that has one, in no order; and so for the lists below.
    pub fn thread_names(&self) -> impl Iterator<Item = String> {
        let platform = self.platform_threads.values();
        let named = self.virtual_threads.names().filter(|name| !name.is_empty());
        platform.map(|thread| thread.name.clone()).chain(named)
    }

    /// Whether there is a virtual thread without a name.
    pub fn has_unnamed_threads(&self) -> bool {
        self.virtual_threads.names().any(|name| name.is_empty())
    }

    /// Every class and kind of lock.
    pub fn locks(&self) -> impl Iterator<Item = &LockDef> {
        self.distinct_locks.iter().map(Arc::as_ref)
    }

    /// Every method that is in a stack.
    pub fn methods(&self) -> impl Iterator<Item = &MethodDef> {
        self.methods.values()
    }

    /// Every piece of text.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.values().map(String::as_str)
    }

    /// The classes that the trace lists as loaded.
    pub fn loaded_classes(&self) -> impl Iterator<Item = &LoadedClass> {
        self.loaded.iter()
    }

    /// Whether those are all that were loaded. A trace from evtrace 0.1 lists none.
    pub fn lists_all_classes(&self) -> bool {
        !self.loaded.is_empty() && !self.omits_loaded
    }

    /// The memory of those since the last call of [`Self::age`].
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Forgets those that have not been defined again since the last call.
    pub(super) fn age(&mut self) {
        self.older = None;
        self.older = Some(Box::new(std::mem::take(self)));
    }

    /// Takes in a list of classes, or the word that some were left out.
    pub(super) fn insert_loaded(&mut self, list: Option<Vec<LoadedClass>>) -> Result<(), Limit> {
        self.omits_loaded |= list.is_none();
        for class in list.into_iter().flatten() {
            let text_bytes = class.name.len() + class.methods.as_ref().map_or(0, String::len);
            if self.loaded.insert(class) {
                self.bytes += ENTRY_BYTES + text_bytes;
            }
        }
        self.check_limits()
    }

    /// An id's first definition stands. Definitions are read ahead of events, so a later epoch's
    /// would otherwise rename a thread too early.
    pub(super) fn insert(&mut self, definition: Definition) -> Result<(), Limit> {
        let mut bytes = ENTRY_BYTES + names(&definition).map(str::len).iter().sum::<usize>();
        let is_new = match definition {
            Definition::Thread(id, _)
                if self.platform_threads.contains_key(&id) || self.virtual_threads.contains(id) =>
            {
                false
            }
            Definition::Thread(id, def) if def.is_virtual => {
                bytes = self.virtual_threads.insert(id, &def.name);
                true
            }
            Definition::Thread(id, def) => insert_new(&mut self.platform_threads, id, def),
            Definition::Lock(id, def) => {
                let shared = match self.distinct_locks.get(&def) {
                    Some(known) => Arc::clone(known),
                    None => {
                        self.bytes += bytes;
                        let new = Arc::new(def);
                        self.distinct_locks.insert(Arc::clone(&new));
                        new
                    }
                };
                bytes = SMALL_ENTRY_BYTES;
                insert_new(&mut self.locks, id, shared)
            }
            Definition::Stack(id, def) => {
                // The limit is also for those who keep what they decode.
                bytes += size_of_val(def.frames.as_slice());
                let mut encoded = Vec::new();
                put(&mut encoded, def);
                insert_new(&mut self.stacks, id, encoded.as_slice().into())
            }
            Definition::Method(id, def) => insert_new(&mut self.methods, id, def),
            Definition::Class(id, def) => insert_new(&mut self.classes, id, def),
            Definition::Text(id, text) => insert_new(&mut self.texts, id, text),
        };
        if is_new {
            self.bytes += bytes;
        }
        self.check_limits()
    }

    fn check_limits(&self) -> Result<(), Limit> {
        if self.stacks.len() > limits::STACKS {
            Err(Limit::Stacks)
        } else if self.bytes > limits::DEFINITION_BYTES {
            Err(Limit::Definitions)
        } else {
            Ok(())
        }
    }
}

fn insert_new<K: Eq + Hash, V>(map: &mut FxHashMap<K, V>, id: K, value: V) -> bool {
    match map.entry(id) {
        Entry::Occupied(_) => false,
        Entry::Vacant(entry) => {
            entry.insert(value);
            true
        }
    }
}
