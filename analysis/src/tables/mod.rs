//! Names, methods, stacks and locks, interned once for all recordings of an analysis.
//!
//! Handles are small and `Copy`. They mean something only to the [`Tables`] that issued them.

mod code;
mod labels;
mod libraries;
mod lock;
mod own_frames;
mod size;
mod spans;
mod stable_name;
mod stack;
mod thread_names;
pub(crate) mod words;

use std::hash::Hash;
use std::num::NonZeroU32;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(crate) use code::Code;
pub use lock::{LockInfo, SampleCounts};
pub use stable_name::stable_class_name;
pub use stack::{Frame, MethodInfo};
pub(crate) use thread_names::NameCount;

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(NonZeroU32);

        impl $name {
            /// A small number from 0, for use as an index.
            #[inline]
            pub fn index(self) -> usize {
                self.0.get() as usize - 1
            }

            fn at(index: usize) -> Self {
                Self(NonZeroU32::MIN.saturating_add(index as u32))
            }
        }
    };
}

handle! {
    /// The name of a class or a span.
    Name
}
handle! {
    /// A thread's name.
    ThreadName
}
handle! {
    /// A method. Overloads are one method.
    Method
}
handle! {
    /// A list of frames that is not empty.
    Stack
}
handle! {
    /// One lock of one recording.
    Lock
}
handle! {
    /// A span's name, with those of the spans around it.
    SpanPath
}
handle! {
    /// A [`Cause`].
    CauseRef
}

/// A thread, under the name that it had at the time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Thread {
    /// Its Java id, which is unique within one recording.
    pub id: u64,
    /// Its name; absent for a virtual thread that has none.
    pub name: Option<ThreadName>,
    /// Whether it is a virtual thread.
    pub is_virtual: bool,
}

/// Where a chain of waiting holders ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cause {
    /// The last lock of the chain.
    pub lock: Lock,
    /// The thread that held it, if that is known.
    pub thread: Option<Thread>,
    /// That thread's stack, up to the locking frame.
    pub stack: Option<Stack>,
}

/// What the handles stand for.
#[derive(Clone, Debug, Default)]
pub struct Tables {
    names: Interner<Arc<str>>,
    thread_names: Interner<thread_names::Block>,
    methods: Interner<Arc<MethodInfo>>,
    authors: code::Authors,
    stacks: stack::Tree,
    locks: Vec<LockInfo>,
    /// The class, its role and the method in which a family of locks was first waited for.
    families: Interner<(Name, u64, Option<Method>)>,
    /// For each recording, the index of its first lock and its labels.
    labels: Vec<(usize, evtrace_format::Labels)>,
    causes: Interner<Cause>,
    spans: Interner<(Option<SpanPath>, Name)>,
    /// The waiting that events alone give to each locking method of a lock's class, or to none.
    by_events: FxHashMap<Name, FxHashMap<Option<Method>, u64>>,
}

impl Tables {
    pub(crate) fn text(&self, name: Name) -> &str {
        &self.names.values[name.index()]
    }

    /// A method's class, name and file.
    pub fn method(&self, method: Method) -> &MethodInfo {
        &self.methods.values[method.index()]
    }

    /// What is known of a lock so far.
    pub fn lock(&self, lock: Lock) -> &LockInfo {
        &self.locks[lock.index()]
    }

    /// The end of a chain of holders that were themselves waiting.
    pub fn cause(&self, cause: CauseRef) -> Cause {
        self.causes.values[cause.index()]
    }

    pub(crate) fn intern_name(&mut self, name: &str) -> Name {
        Name::at(match self.names.indexes.get(name) {
            Some(&index) => index as usize,
            None => self.names.intern(name.into()),
        })
    }

    /// `origin` is the jar or the folder of its class, if that is known.
    pub(crate) fn intern_method(&mut self, method: MethodInfo, origin: &str) -> Method {
        let known = self.methods.values.len();
        let method = Method::at(self.methods.intern(Arc::new(method)));
        if method.index() == known {
            self.add_code(method, origin);
        }
        method
    }

    pub(crate) fn intern_cause(&mut self, cause: Cause) -> CauseRef {
        CauseRef::at(self.causes.intern(cause))
    }
}

/// Numbers distinct values in the order of their first appearance.
#[derive(Clone, Debug)]
struct Interner<T> {
    values: Vec<T>,
    indexes: FxHashMap<T, u32>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            indexes: FxHashMap::default(),
        }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    fn intern(&mut self, value: T) -> usize {
        *self.indexes.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        }) as usize
    }
}
