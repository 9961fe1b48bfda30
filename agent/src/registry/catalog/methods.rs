//! Names a method when it is first seen, and keeps what its frames need: lines and monitor regions.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use evtrace_class_file::{MonitorRegions, monitor_exits};
use evtrace_format::{ClassDef, ClassId, Frame, MethodDef, MethodId, MonitorUse};
use jni_bridge::{Jni, MethodRef, Obj};

use super::{Catalog, ClassIndex, code_epoch};
use crate::jvm::VmAccess;

/// Why it is safe to ask the JVM about some methods.
#[derive(Clone, Copy)]
pub struct Liveness<'a>(Option<&'a ClassIndex>);

impl<'a> Liveness<'a> {
    /// Their classes are looked up in `index`, and held.
    pub fn indexed(index: &'a ClassIndex) -> Self {
        Self(Some(index))
    }

    /// # Safety
    /// Every method that this is passed with is on the calling thread's stack at that time.
    pub unsafe fn on_own_stack() -> Self {
        Self(None)
    }
}

pub(super) const UNKNOWN: &str = "[unknown]";

/// Names for methods that the JVM cannot be asked about.
#[derive(Clone, Copy)]
pub(super) enum StandIn {
    /// It had no id, was replaced by a redefinition, or its class was gone before it could be named.
    Unknown,
    Park,
}

pub struct Class {
    pub id: ClassId,
    pub definition: ClassDef,
}

/// What a redefinition can change.
#[derive(Default, PartialEq)]
struct Code {
    is_synchronized: bool,
    /// The first bytecode index and the number of each line, in order.
    lines: Box<[(u32, u32)]>,
    regions: MonitorRegions,
    exits: Box<[u32]>,
}

#[derive(Default)]
struct Description {
    reference: Option<MethodRef>,
    class: ClassDef,
    name: (String, String),
    code: Code,
}

pub struct Method {
    pub id: MethodId,
    pub class: Arc<Class>,
    pub definition: MethodDef,
    /// Absent for one that is known only by name.
    pub reference: Option<MethodRef>,
    code: Code,
    /// The generation at which `code` was last known to be right.
    checked_at: AtomicU64,
}

impl Method {
    fn line_at(&self, bci: u32) -> u32 {
        let lines = &self.code.lines;
        let after = lines.partition_point(|&(start, _)| start <= bci);
        lines
            .get(after.saturating_sub(1))
            .map_or(0, |&(_, line)| line)
    }

    pub fn frame(&self, bci: i32) -> Frame {
        let index = bci.max(0) as u32;
        let entry = self
            .code
            .regions
            .innermost_enter(index)
            .or(self.code.is_synchronized.then_some(0));
        let monitor = entry.map_or(MonitorUse::None, |entry| MonitorUse::Inside {
            line: self.line_at(entry),
        });
        Frame {
            method: self.id,
            bci,
            line: self.line_at(index),
            monitor,
        }
    }

    pub fn releases_at(&self, bci: i32) -> bool {
        u32::try_from(bci).is_ok_and(|bci| self.code.exits.contains(&bci))
    }

    pub fn is(&self, class: &str, name: &str) -> bool {
        self.definition.name == name && self.class.definition.name == class
    }
}

/// # Safety
/// `class` declares `method`.
unsafe fn describe(
    jni: Jni<'_>,
    vm: &VmAccess,
    class: Obj<'_>,
    method: MethodRef,
) -> Option<Description> {
    let jvmti = vm.jvmti;
    // SAFETY: the caller's promise.
    let origin = vm
        .java
        .origins
        .as_ref()
        .and_then(|origins| unsafe { origins.of(jni, class) });
    // SAFETY: the reference to `class` keeps it loaded during all four calls.
    let (name, is_synchronized, lines, bytecode) = unsafe {
        (
            jvmti.method_name(method),
            jvmti.is_synchronized(method),
            jvmti.line_table(method),
            jvmti.bytecode(method),
        )
    };
    let mut lines: Box<[_]> = lines
        .iter()
        .flat_map(|table| table.iter())
        .map(|entry| (entry.start as u32, entry.line as u32))
        .collect();
    lines.sort_unstable();
    let (bytecode, is_synchronized) = (bytecode.as_deref().unwrap_or(&[]), is_synchronized.ok()?);
    Some(Description {
        reference: Some(method),
        class: ClassDef {
            name: jvmti.class_name(class).ok()?,
            file: jvmti.source_file(class).unwrap_or_default(),
            origin: origin.unwrap_or_default(),
        },
        name: name.ok()?,
        code: Code {
            is_synchronized,
            lines,
            regions: MonitorRegions::parse(bytecode),
            exits: monitor_exits(bytecode, is_synchronized),
        },
    })
}

impl Catalog {
    pub(super) fn method(
        &self,
        jni: Jni<'_>,
        vm: &VmAccess,
        method: MethodRef,
        liveness: Liveness<'_>,
    ) -> Option<Arc<Method>> {
        let (jvmti, generation) = (vm.jvmti, code_epoch::generation());
        let known = self.by_method_ref.get(&method).map(|known| known.clone());
        if let Some(known) = known
            .as_ref()
            .filter(|known| known.checked_at.load(Relaxed) == generation)
        {
            return Some(known.clone());
        }
        let description = jni.scope(|jni| {
            let class = match liveness.0 {
                // SAFETY: a class with a running method is alive.
                None => unsafe { jvmti.declaring_class(jni, method) }.ok()?,
                Some(index) => index.declaring_class(jni, jvmti, method),
            };
            // SAFETY: both ways give the declaring class.
            unsafe { describe(jni, vm, class?, method) }
        });
        match (description, known) {
            (Some(description), Some(known)) if description.code == known.code => {
                known.checked_at.store(generation, Relaxed);
                Some(known)
            }
            (Some(description), _) => {
                let described = self.add_method(description, generation)?;
                self.by_method_ref.insert(method, described.clone());
                Some(described)
            }
            (None, Some(known)) => Some(known),
            (None, None) => self.stand_in(StandIn::Unknown),
        }
    }

    pub(super) fn stand_in(&self, which: StandIn) -> Option<Arc<Method>> {
        // No method id is this large, be it an address or a counter.
        let key = MethodRef(usize::MAX - which as usize);
        if let Some(known) = self.by_method_ref.get(&key) {
            return Some(known.clone());
        }
        let method = match which {
            StandIn::Unknown => self.named_method(UNKNOWN, UNKNOWN, "")?,
            StandIn::Park => {
                self.named_method("java.util.concurrent.locks.LockSupport", "park", "")?
            }
        };
        self.by_method_ref.insert(key, method.clone());
        Some(method)
    }

    /// A method known only by name.
    pub fn named_method(&self, class: &str, name: &str, signature: &str) -> Option<Arc<Method>> {
        let (class, name) = (
            ClassDef {
                name: class.to_owned(),
                ..ClassDef::default()
            },
            (name.to_owned(), signature.to_owned()),
        );
        self.add_method(
            Description {
                reference: None,
                class,
                name,
                code: Code::default(),
            },
            0,
        )
    }

    fn add_method(&self, description: Description, generation: u64) -> Option<Arc<Method>> {
        let Description {
            reference,
            class,
            name: (name, signature),
            code,
        } = description;
        let class = self.class(class)?;
        let id = MethodId::new(self.admit(
            size_of::<Method>() + name.len() + signature.len() + size_of_val(&*code.lines),
        )?)?;
        let definition = MethodDef {
            class: class.id,
            name,
            signature,
        };
        let method = Arc::new(Method {
            id,
            class,
            definition,
            reference,
            code,
            checked_at: AtomicU64::new(generation),
        });
        self.methods.insert(id, method.clone());
        Some(method)
    }

    fn class(&self, definition: ClassDef) -> Option<Arc<Class>> {
        if let Some(known) = self.classes.get(&definition) {
            return Some(known.clone());
        }
        let id = ClassId::new(self.admit(
            2 * (size_of::<Class>()
                + definition.name.len()
                + definition.file.len()
                + definition.origin.len()),
        )?)?;
        let class = Arc::new(Class {
            id,
            definition: definition.clone(),
        });
        self.classes.insert(definition, class.clone());
        Some(class)
    }

    pub fn method_of(&self, id: MethodId) -> Option<Arc<Method>> {
        self.methods.get(&id).map(|method| method.clone())
    }
}
