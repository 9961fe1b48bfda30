//! The bounded queue between the JVM's callbacks and the writer.
//!
//! The VM thread pushes while all Java threads are stopped, so nobody may call into the JVM while
//! holding the queue's lock. Events carry names, not ids: the writer interns them as it drains, so
//! they are right in whichever epoch that happens.

use std::sync::{Arc, Mutex};

use evtrace_format::{Event, EventKind, MethodId, Nanos, TextId};

use super::locked;
use crate::registry::catalog::Catalog;

pub(super) struct MethodName {
    pub class: String,
    pub name: String,
    pub signature: String,
}

/// A class loader other than the boot loader.
pub(super) struct Loader {
    pub number: u32,
    pub class: String,
}

pub(super) struct Class {
    pub name: Box<str>,
    pub loader: Option<Arc<Loader>>,
}

pub(super) struct Code {
    pub address: u64,
    pub size: u32,
}

pub(super) enum VmEvent {
    /// Queued as one, so that a loss never leaves half of it.
    Safepoint {
        operation: String,
        operations: u32,
        end: Nanos,
    },
    Gc {
        end: Nanos,
        used: u64,
        committed: u64,
    },
    Inflate(String),
    Deflate(String),
    ClassLoad(Class),
    ClassUnload(Class),
    LoaderUnload(Arc<Loader>),
    CodeLoad(Arc<MethodName>, Code),
    CodeUnload(Option<Arc<MethodName>>, Code),
    Notice(String),
}

/// An entry and a typical name.
const ENTRY_BYTES: usize = size_of::<(Nanos, VmEvent)>() + 48;

pub(super) struct Queue {
    capacity: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    events: Vec<(Nanos, VmEvent)>,
    dropped: u64,
}

impl Queue {
    pub fn new(bytes: usize) -> Self {
        Self {
            capacity: bytes / ENTRY_BYTES,
            state: Mutex::default(),
        }
    }

    pub fn push(&self, time: Nanos, event: VmEvent) {
        let mut state = locked(&self.state);
        if state.events.len() < self.capacity || matches!(event, VmEvent::Notice(_)) {
            state.events.push((time, event));
        } else {
            state.dropped += 1;
        }
    }

    pub fn count_dropped(&self, count: u64) {
        locked(&self.state).dropped += count;
    }

    pub fn drain(&self, catalog: &Catalog, out: &mut Vec<Event>) {
        let events = std::mem::take(&mut locked(&self.state).events);
        for (time, event) in events {
            let emit = |time, kind| {
                out.push(Event {
                    time,
                    thread: None,
                    kind,
                })
            };
            if event.intern(time, catalog, emit).is_none() {
                self.count_dropped(1);
            }
        }
        let dropped = std::mem::take(&mut locked(&self.state).dropped);
        out.extend((dropped > 0).then(|| Event {
            time: crate::clock::now(),
            thread: None,
            kind: EventKind::VmEventsLost { count: dropped },
        }));
    }
}

impl VmEvent {
    /// Fails if the catalog has no room for a name.
    fn intern(
        self,
        time: Nanos,
        catalog: &Catalog,
        mut emit: impl FnMut(Nanos, EventKind),
    ) -> Option<()> {
        let (time, kind) = match self {
            Self::Safepoint {
                operation,
                operations,
                end,
            } => {
                let operation = catalog.text(&operation)?;
                emit(time, EventKind::SafepointBegin { operation });
                (
                    end,
                    EventKind::SafepointEnd {
                        operation,
                        operations,
                    },
                )
            }
            Self::Gc {
                end,
                used,
                committed,
            } => {
                emit(time, EventKind::GcStart);
                (end, EventKind::GcFinish { used, committed })
            }
            Self::Inflate(class) => (
                time,
                EventKind::MonitorInflate {
                    class: catalog.text(&class)?,
                },
            ),
            Self::Deflate(class) => (
                time,
                EventKind::MonitorDeflate {
                    class: catalog.text(&class)?,
                },
            ),
            Self::ClassLoad(class) => {
                let (class, loader, loader_class) = class.intern(catalog)?;
                (
                    time,
                    EventKind::ClassLoad {
                        class,
                        loader,
                        loader_class,
                    },
                )
            }
            Self::ClassUnload(class) => {
                let (class, loader, loader_class) = class.intern(catalog)?;
                (
                    time,
                    EventKind::ClassUnload {
                        class,
                        loader,
                        loader_class,
                    },
                )
            }
            Self::LoaderUnload(loader) => {
                let (loader, loader_class) = (loader.number, catalog.text(&loader.class)?);
                (
                    time,
                    EventKind::ClassLoaderUnload {
                        loader,
                        loader_class,
                    },
                )
            }
            Self::CodeLoad(method, Code { address, size }) => {
                let method = method.intern(catalog)?;
                (
                    time,
                    EventKind::CompiledMethodLoad {
                        method,
                        address,
                        size,
                    },
                )
            }
            Self::CodeUnload(method, Code { address, size }) => {
                let method = method.and_then(|method| method.intern(catalog));
                (
                    time,
                    EventKind::CompiledMethodUnload {
                        method,
                        address,
                        size,
                    },
                )
            }
            Self::Notice(text) => (
                time,
                EventKind::Notice {
                    text: catalog.text(&text)?,
                },
            ),
        };
        emit(time, kind);
        Some(())
    }
}

impl Class {
    fn intern(&self, catalog: &Catalog) -> Option<(TextId, u32, Option<TextId>)> {
        let loader = self.loader.as_deref();
        let loader_class = loader.and_then(|loader| catalog.text(&loader.class));
        Some((
            catalog.text(&self.name)?,
            loader.map_or(0, |loader| loader.number),
            loader_class,
        ))
    }
}

impl MethodName {
    fn intern(&self, catalog: &Catalog) -> Option<MethodId> {
        Some(
            catalog
                .named_method(&self.class, &self.name, &self.signature)?
                .id,
        )
    }
}
