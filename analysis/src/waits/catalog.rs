//! Translates one recording's ids into the handles of the shared tables.

use evtrace_format::{Definitions, LockId, LockKind, MethodId, MonitorUse, StackId, ThreadId};
use rustc_hash::FxHashMap;

use super::frames::StackFacts;
use super::id_map::IdMap;
use crate::tables::{Frame, Lock, Method, MethodInfo, Stack, Tables, Thread, stable_class_name};

/// The agent's own frames, which are no part of the application.
const HOOK_CLASS: &str = "java.util.concurrent.locks.EvtraceHooks";
/// Stands for a name whose definition a damaged trace has lost.
const UNDEFINED: &str = "[undefined]";

/// The translations made so far.
#[derive(Default)]
pub(crate) struct Catalog {
    stacks: IdMap<StackFacts>,
    /// `None` for a hook.
    methods: FxHashMap<MethodId, Option<Method>>,
    locks: FxHashMap<LockId, (Lock, LockKind)>,
    /// The entry of `locks` that was asked for last.
    latest_lock: Option<(LockId, (Lock, LockKind))>,
    stand_ins: FxHashMap<&'static str, Lock>,
}

impl Catalog {
    #[inline]
    pub fn stack(
        &mut self,
        id: Option<StackId>,
        definitions: &Definitions,
        tables: &mut Tables,
    ) -> StackFacts {
        let Some(id) = id else {
            return StackFacts::default();
        };
        match self.stacks.get(id.get().into()) {
            Some(&facts) => facts,
            None => self.add_stack(id, definitions, tables),
        }
    }

    #[cold]
    fn add_stack(
        &mut self,
        id: StackId,
        definitions: &Definitions,
        tables: &mut Tables,
    ) -> StackFacts {
        let stack = self.intern_stack(id, definitions, tables);
        let facts = stack
            .map(|stack| StackFacts::of(stack, tables))
            .unwrap_or_default();
        self.stacks.insert(id.get().into(), facts);
        facts
    }

    #[inline]
    pub fn lock(
        &mut self,
        id: LockId,
        definitions: &Definitions,
        tables: &mut Tables,
    ) -> (Lock, LockKind) {
        match self.latest_lock {
            Some((latest, known)) if latest == id => known,
            _ => self.other_lock(id, definitions, tables),
        }
    }

    fn other_lock(
        &mut self,
        id: LockId,
        definitions: &Definitions,
        tables: &mut Tables,
    ) -> (Lock, LockKind) {
        let known = *self.locks.entry(id).or_insert_with(|| {
            let (kind, class) = match definitions.lock(id) {
                Some(lock) => (lock.kind, lock.class.as_str()),
                // It might have been a latch, so a park on it must not count as contention.
                None => (LockKind::Idle, UNDEFINED),
            };
            (tables.add_lock(kind, class), kind)
        });
        self.latest_lock = Some((id, known));
        known
    }

    /// What a thread waits for when there is no object.
    pub fn stand_in(&mut self, name: &'static str, tables: &mut Tables) -> Lock {
        *self
            .stand_ins
            .entry(name)
            .or_insert_with(|| tables.add_lock(LockKind::Idle, name))
    }

    /// Ids are never reused, so after a metadata reset the old ones are dead weight.
    pub fn forget_stacks(&mut self) {
        self.stacks = IdMap::default();
        self.methods.clear();
    }

    #[cold]
    fn intern_stack(
        &mut self,
        id: StackId,
        definitions: &Definitions,
        tables: &mut Tables,
    ) -> Option<Stack> {
        let definition = definitions.stack(id)?;
        let mut stack = None;
        if definition.cut && !definition.frames.is_empty() {
            let method = tables.intern_method(pseudo_method("[cut]"), "");
            stack = Some(tables.push_frame(
                None,
                Frame {
                    method,
                    line: 0,
                    bci: 0,
                    synchronized: None,
                },
            ));
        }
        for frame in definition.frames.iter().rev() {
            let method = self.methods.entry(frame.method).or_insert_with(|| {
                let (method, origin) = describe_method(frame.method, definitions)
                    .unwrap_or_else(|| (pseudo_method(UNDEFINED), ""));
                (method.class != HOOK_CLASS).then(|| tables.intern_method(method, origin))
            });
            let Some(method) = *method else { continue };
            let synchronized = match frame.monitor {
                MonitorUse::None => None,
                MonitorUse::Inside { line } => Some(line),
            };
            stack = Some(tables.push_frame(
                stack,
                Frame {
                    method,
                    line: frame.line,
                    bci: frame.bci,
                    synchronized,
                },
            ));
        }
        stack
    }
}

/// A thread under its first name.
pub(crate) fn describe_thread(
    id: ThreadId,
    definitions: &Definitions,
    tables: &mut Tables,
) -> Thread {
    let definition = definitions.thread(id);
    let named =
        (definition.as_ref()).filter(|thread| !(thread.is_virtual && thread.name.is_empty()));
    Thread {
        id: id.get(),
        name: named.map(|thread| tables.intern_thread_name(&thread.name)),
        is_virtual: definition.is_some_and(|thread| thread.is_virtual),
    }
}

/// A method, and the jar or folder of its class.
fn describe_method(id: MethodId, definitions: &Definitions) -> Option<(MethodInfo, &str)> {
    let method = definitions.method(id)?;
    let class = definitions.class(method.class)?;
    let method = MethodInfo {
        class: stable_class_name(&class.name).into_owned(),
        name: method.name.clone(),
        file: class.file.clone(),
    };
    Some((method, &class.origin))
}

fn pseudo_method(name: &str) -> MethodInfo {
    MethodInfo {
        class: String::new(),
        name: name.to_owned(),
        file: String::new(),
    }
}
