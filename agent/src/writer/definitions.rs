//! Writes each definition when an event first uses it. So definitions need no queue that could drop
//! them, and a new file or epoch stands alone simply by forgetting what has been written.

use std::fs::File;

use evtrace_format::{Definition, Event, Reference, ThreadDef, ThreadId, TraceWriter};
use rustc_hash::FxHashSet;

use crate::registry::catalog::{Catalog, Method};
use crate::registry::locks::types;

/// Past this many the set is emptied, which only means that some ids are defined again.
const MOST_REMEMBERED: usize = 50_000;
const RECENT: usize = 64;

pub struct Defined {
    all: FxHashSet<Reference>,
    /// A few of `all`, for the ids that nearly every event repeats.
    recent: [Option<Reference>; RECENT],
    /// Virtual threads that have no name, or have only been seen as a number in a monitor.
    nameless: Vec<ThreadId>,
}

impl Defined {
    pub fn new() -> Self {
        Self {
            all: FxHashSet::default(),
            recent: [None; RECENT],
            nameless: Vec::new(),
        }
    }

    #[inline]
    pub fn cover(&mut self, event: &Event, catalog: &Catalog, trace: &mut TraceWriter<File>) {
        event.references(|reference| {
            let place = match reference {
                Reference::Thread(id) => id.get() as usize,
                Reference::Lock(id) => (id.get() >> 14 ^ id.get()) as usize + 21,
                Reference::Stack(id) => id.get() as usize + 42,
                _ => 0,
            } % RECENT;
            if self.recent[place] != Some(reference) {
                self.recent[place] = Some(reference);
                self.define(reference, catalog, trace);
            }
        });
    }

    /// Call before each flush. The sampler has had until now to find these threads' names.
    pub fn cover_nameless(&mut self, catalog: &Catalog, trace: &mut TraceWriter<File>) {
        for id in self.nameless.drain(..) {
            let nameless = ThreadDef {
                name: String::new(),
                is_virtual: true,
            };
            trace.define(&Definition::Thread(
                id,
                catalog.thread_of(id).unwrap_or(nameless),
            ));
        }
    }

    fn is_new(&mut self, reference: Reference) -> bool {
        if self.all.len() >= MOST_REMEMBERED {
            self.all.clear();
        }
        self.all.insert(reference)
    }

    fn define(
        &mut self,
        reference: Reference,
        catalog: &Catalog,
        trace: &mut TraceWriter<File>,
    ) -> Option<()> {
        self.is_new(reference).then_some(())?;
        let definition = match reference {
            Reference::Thread(id) => {
                let known = catalog.thread_of(id);
                self.nameless.extend(known.is_none().then_some(id));
                Definition::Thread(id, known?)
            }
            Reference::Lock(id) => Definition::Lock(id, types::definition(id)?),
            Reference::Text(id) => Definition::Text(id, catalog.text_of(id)?),
            Reference::Stack(id) => {
                let stack = catalog.stack_of(id)?;
                for (method, _) in &stack.frames {
                    if self.is_new(Reference::Method(method.id)) {
                        self.define_method(method, trace);
                    }
                }
                Definition::Stack(id, stack.definition())
            }
            Reference::Method(id) => {
                return catalog
                    .method_of(id)
                    .map(|method| self.define_method(&method, trace));
            }
            Reference::Class(_) => return None,
        };
        trace.define(&definition);
        Some(())
    }

    fn define_method(&mut self, method: &Method, trace: &mut TraceWriter<File>) {
        if self.is_new(Reference::Class(method.class.id)) {
            trace.define(&Definition::Class(
                method.class.id,
                method.class.definition.clone(),
            ));
        }
        trace.define(&Definition::Method(method.id, method.definition.clone()));
    }
}
