//! Lists the classes that the JVM has loaded, so that a reader can tell a mistyped pattern from code
//! that never waited. It runs on the controller's thread, a little in each round.
//!
//! The boot loader's classes go without their methods, which would be most of a short trace. When
//! room runs short, the application's class names are the last to go.

use std::hash::BuildHasher;
use std::time::{Duration, Instant};

use evtrace_format::{CodeList, LoadedClass};
use jni_bridge::{Jni, Jvmti, Obj};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::context::Recording;

/// Enough to compress well, and far below what a chunk can hold.
const CLASSES_PER_LIST: usize = 2000;
/// `listed` takes up to 18 bytes for each, so it stays within a fourteenth of the option `memory`.
const MEMORY_PER_CLASS: u64 = 256;

pub struct Lister {
    /// The bytes that the lists may take, and do take.
    room: usize,
    used: usize,
    /// A hash of each entry. Many loaders may load one class.
    listed: FxHashSet<u64>,
    has_begun: bool,
    has_omitted: bool,
}

impl Lister {
    /// With no `room`, it lists nothing.
    pub fn new(room: usize) -> Self {
        Self {
            room,
            used: 0,
            listed: FxHashSet::default(),
            has_begun: room == 0,
            has_omitted: room == 0,
        }
    }

    /// Lists what has arrived, for about as long as `patience`.
    pub fn catch_up(&mut self, jni: Jni<'_>, recording: &Recording, patience: Duration) {
        let (arrivals, began) = (&recording.registry.arrivals, Instant::now());
        if !std::mem::replace(&mut self.has_begun, true) {
            let met = jni.scope(|jni| {
                let classes = recording.vm.jvmti.loaded_classes(jni);
                classes.map(|classes| classes.iter().for_each(|&class| arrivals.add(jni, class)))
            });
            met.unwrap_or_else(|_| self.omit(recording));
        }
        let most_classes = (recording.options().memory / MEMORY_PER_CLASS) as usize;
        while self.room > 0 && !arrivals.is_empty() && began.elapsed() < patience {
            let (mut own, mut boot) = (Vec::new(), Vec::new());
            let batch = std::iter::from_fn(|| arrivals.take()).take(CLASSES_PER_LIST);
            for weak in batch {
                let described =
                    jni.scope(|jni| describe(jni, recording.vm.jvmti, weak.upgrade(jni)?));
                match described {
                    _ if self.listed.len() >= most_classes => self.omit(recording),
                    Some((class, is_boot))
                        if self.listed.insert(FxBuildHasher.hash_one(&class)) =>
                    {
                        if is_boot { &mut boot } else { &mut own }.push(class);
                    }
                    _ => {}
                }
                if began.elapsed() >= patience {
                    break;
                }
            }
            if !self.add(&own, self.room / 2, recording) {
                own.iter_mut().for_each(|class| class.methods = None);
                if !self.add(&own, self.room, recording) {
                    self.omit(recording);
                }
            }
            if !self.add(&boot, self.room / 4 * 3, recording) {
                self.omit(recording);
            }
        }
        if arrivals.has_refused() {
            self.omit(recording);
        }
    }

    /// The last call, when the recording ends.
    pub fn finish(&mut self, jni: Jni<'_>, recording: &Recording, patience: Duration) {
        let began = Instant::now();
        self.catch_up(jni, recording, patience);
        if began.elapsed() >= patience {
            self.omit(recording);
        }
    }

    pub fn bytes(&self) -> usize {
        self.used + self.listed.capacity() * size_of::<u64>()
    }

    /// Returns whether `classes` are listed, which they are if that keeps all lists within `limit`.
    fn add(&mut self, classes: &[LoadedClass], limit: usize, recording: &Recording) -> bool {
        if classes.is_empty() {
            return true;
        }
        let list = CodeList::pack(classes)
            .ok()
            .filter(|list| self.used + list.bytes() <= limit);
        self.used += list.as_ref().map_or(0, CodeList::bytes);
        list.map(|list| recording.outbox.add_code(list)).is_some()
    }

    fn omit(&mut self, recording: &Recording) {
        if !std::mem::replace(&mut self.has_omitted, true) {
            recording.outbox.add_code(CodeList::OMISSION);
        }
    }
}

/// The class, and whether it is the boot loader's. One that is not yet linked has no methods to give.
fn describe(jni: Jni<'_>, jvmti: Jvmti, class: Obj<'_>) -> Option<(LoadedClass, bool)> {
    let mut name = jvmti.class_name(class).ok()?;
    // What follows differs for each of many classes that have one name in a report.
    let numbered = name.find("$$Lambda$").map(|at| at + "$$Lambda".len());
    name.truncate(numbered.or(name.find('/')).unwrap_or(name.len()));
    let is_boot = jvmti.class_loader(jni, class).ok()?.is_none();
    let methods = (!is_boot)
        .then(|| jvmti.class_methods(class).ok())
        .flatten();
    let methods = methods.map(|methods| {
        // SAFETY: `class` keeps their class alive.
        let name = |&method| unsafe { jvmti.method_name(method) }.ok();
        let mut names: Vec<String> = methods
            .iter()
            .filter_map(name)
            .map(|(name, _)| name)
            .collect();
        names.sort_unstable();
        names.dedup();
        names.join(";")
    });
    Some((LoadedClass { name, methods }, is_boot))
}
