//! Loading and unloading of classes and their loaders.
//!
//! JVMTI tells of an unloaded class only by the tag that it had, and on JDK 8 and 11 it does so on
//! the VM thread, where nothing can be asked. So each class that can be unloaded is named and
//! tagged when it is first seen. When the names outgrow their budget the oldest go, since a class
//! that has lived long is the least likely to be unloaded.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use evtrace_control::options::{Group, Groups};
use jni_bridge::{Jni, Jvmti, Obj};

use super::queue::{Class, Loader, Queue, VmEvent};
use super::{locked, now};

/// The loaders that live as long as the JVM.
const PERMANENT_LOADERS: [&str; 4] = [
    "jdk.internal.loader.ClassLoaders$AppClassLoader",
    "jdk.internal.loader.ClassLoaders$PlatformClassLoader",
    "sun.misc.Launcher$AppClassLoader",
    "sun.misc.Launcher$ExtClassLoader",
];

/// What the map and the allocator need for an entry, beyond its name.
const ENTRY_BYTES: usize = 80;

/// Tags stay on their objects when a recording ends, so each says whose it is.
///
/// ```text
/// | recording: 32 | number: 31 | is a loader: 1 |
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Tag(u64);

impl Tag {
    fn new(recording: u32, number: u32, is_loader: bool) -> Self {
        Self(u64::from(recording) << 32 | u64::from(number << 1) | u64::from(is_loader))
    }

    fn recording(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn number(self) -> u32 {
        self.0 as u32 >> 1
    }
}

enum Tagged {
    Class(Class),
    Loader(Arc<Loader>),
}

impl Tagged {
    fn bytes(&self) -> usize {
        match self {
            Self::Class(class) => ENTRY_BYTES + class.name.len(),
            Self::Loader(loader) => 2 * ENTRY_BYTES + loader.class.len(),
        }
    }
}

#[derive(Default)]
struct Table {
    entries: BTreeMap<Tag, Tagged>,
    bytes: usize,
}

pub(super) struct Classes {
    jvmti: Jvmti,
    groups: Groups,
    recording: u32,
    last_number: AtomicU32,
    budget: usize,
    /// Never held during a call into the JVM, because the VM thread takes it.
    table: Mutex<Table>,
    /// Keeps two threads from giving one loader two numbers.
    numbering: Mutex<()>,
}

impl Classes {
    pub fn new(jvmti: Jvmti, groups: Groups, budget: usize) -> Self {
        static RECORDINGS: AtomicU32 = AtomicU32::new(1);
        Self {
            jvmti,
            groups,
            recording: RECORDINGS.fetch_add(1, Ordering::Relaxed),
            last_number: AtomicU32::new(0),
            budget,
            table: Mutex::default(),
            numbering: Mutex::default(),
        }
    }

    /// A class was loaded just now.
    pub fn loaded(&self, jni: Jni<'_>, class: Obj<'_>, queue: &Queue) {
        let time = now();
        let seen = self
            .jvmti
            .class_name(class)
            .ok()
            .and_then(|name| self.see(jni, class, &name));
        if let Some(class) = seen.filter(|_| self.groups.has(Group::ClassLoad)) {
            queue.push(time, VmEvent::ClassLoad(class));
        }
    }

    /// Tags a class if that is of any use, and describes it unless it was seen before. The JVM
    /// announces a class again for each loader that asks for it.
    pub fn see(&self, jni: Jni<'_>, class: Obj<'_>, name: &str) -> Option<Class> {
        if name.ends_with("[]") || self.own_tag(class).is_some() {
            return None;
        }
        let loader = match self.jvmti.class_loader(jni, class).ok()? {
            Some(loader) => Some(self.loader(jni, loader)?),
            None => None,
        };
        let in_mortal_loader = loader
            .as_ref()
            .is_some_and(|loader| !PERMANENT_LOADERS.contains(&&*loader.class));
        let is_tracked =
            self.groups.has(Group::ClassUnload) && (in_mortal_loader || is_hidden(name));
        let describe = || Class {
            name: name.into(),
            loader: loader.clone(),
        };
        if is_tracked || self.groups.has(Group::ClassLoad) {
            let tag = self.new_tag(class, false)?;
            if is_tracked {
                self.remember(tag, Tagged::Class(describe()));
            }
        }
        Some(describe())
    }

    /// A tagged object was collected. Calls nothing in the JVM.
    pub fn freed(&self, tag: u64, queue: &Queue) {
        if Tag(tag).recording() != self.recording {
            return;
        }
        let entry = locked(&self.table).remove(Tag(tag));
        match entry {
            Some(Tagged::Class(class)) => queue.push(now(), VmEvent::ClassUnload(class)),
            Some(Tagged::Loader(loader)) => queue.push(now(), VmEvent::LoaderUnload(loader)),
            None => queue.count_dropped(1),
        }
    }

    fn loader(&self, jni: Jni<'_>, object: Obj<'_>) -> Option<Arc<Loader>> {
        let tag = self.own_tag(object).or_else(|| {
            let _alone = locked(&self.numbering);
            self.own_tag(object).or_else(|| self.new_tag(object, true))
        })?;
        if let Some(Tagged::Loader(known)) = locked(&self.table).entries.get(&tag) {
            return Some(Arc::clone(known));
        }
        let class = self.jvmti.class_name(jni.class_of(object)?).ok()?;
        let loader = Arc::new(Loader {
            number: tag.number(),
            class,
        });
        self.remember(tag, Tagged::Loader(Arc::clone(&loader)));
        Some(loader)
    }

    fn own_tag(&self, object: Obj<'_>) -> Option<Tag> {
        self.jvmti
            .tag(object)
            .ok()
            .map(Tag)
            .filter(|tag| tag.recording() == self.recording)
    }

    fn new_tag(&self, object: Obj<'_>, is_loader: bool) -> Option<Tag> {
        let number = self
            .last_number
            .fetch_add(1, Ordering::Relaxed)
            .wrapping_add(1);
        let tag = Tag::new(self.recording, number, is_loader);
        self.jvmti.set_tag(object, tag.0).ok().map(|()| tag)
    }

    fn remember(&self, tag: Tag, entry: Tagged) {
        let mut table = locked(&self.table);
        table.remove(tag);
        table.bytes += entry.bytes();
        table.entries.insert(tag, entry);
        while table.bytes > self.budget
            && let Some(&oldest) = table.entries.keys().next()
        {
            table.remove(oldest);
        }
    }
}

impl Table {
    fn remove(&mut self, tag: Tag) -> Option<Tagged> {
        let entry = self.entries.remove(&tag)?;
        self.bytes -= entry.bytes();
        Some(entry)
    }
}

/// A hidden class can be unloaded before its loader. Its name ends in a number of the JVM's.
fn is_hidden(name: &str) -> bool {
    let suffix = name.rsplit(['/', '.']).next();
    suffix.is_some_and(|suffix| suffix.starts_with(|c: char| c.is_ascii_digit()))
}
