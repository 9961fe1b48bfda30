//! A thread's latest few locks and blockers, and the sorting of a blocker that is not among them.

use std::sync::Arc;

use evtrace_format::{LockDef, LockId, LockKind};
use jni_bridge::{Field, Jni, Obj, Weak};

use super::{Lock, types};
use crate::jvm::{Queue, Synchronizers};
use crate::registry::Registry;

/// Each look at an entry is a JNI call, so a longer list would be no faster than the tag.
const ENTRIES: usize = 4;
const CLASSES: usize = 8;

/// What a parked thread waits for.
#[derive(Clone)]
pub enum Blocker {
    Lock(Arc<Lock>),
    /// A condition of this lock.
    Condition(LockId),
    /// Anything else: by its class, unless it is reusable.
    Idle(LockId),
}

impl Blocker {
    #[inline]
    pub fn id(&self) -> LockId {
        match self {
            Self::Lock(lock) => lock.id,
            Self::Condition(id) | Self::Idle(id) => *id,
        }
    }
}

/// What all blockers of one class are.
#[derive(Clone)]
enum Role {
    Lock(LockDef, &'static Queue),
    Condition(Field),
    /// A queue or the like, of the class with this name.
    Reusable(String),
    Idle(LockId),
}

/// The most recently used first.
struct Recent<T>(Vec<T>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Recent<T> {
    #[inline]
    fn find(&mut self, test: impl Fn(&T) -> bool) -> bool {
        let position = self.0.iter().position(test);
        if let Some(position @ 1..) = position {
            self.0[..=position].rotate_right(1);
        }
        position.is_some()
    }

    fn add(&mut self, most: usize, entry: T) {
        self.0.truncate(most - 1);
        self.0.insert(0, entry);
    }
}

#[derive(Default)]
pub struct LockCache {
    monitors: Recent<Arc<Lock>>,
    /// Any other blocker has a reference of its own, and a lock uses the lock's.
    blockers: Recent<(Option<Weak>, Blocker)>,
    classes: Recent<(Weak, Role)>,
}

impl LockCache {
    /// The monitor of `object`, from the cache or else from `find`.
    #[inline]
    pub fn monitor(
        &mut self,
        jni: Jni<'_>,
        object: Obj<'_>,
        find: impl FnOnce() -> Option<Arc<Lock>>,
    ) -> Option<&Arc<Lock>> {
        if !self.monitors.find(|lock| lock.is(jni, object)) {
            self.monitors.add(ENTRIES, find()?);
        }
        self.monitors.0.first()
    }

    #[inline]
    pub fn blocker(
        &mut self,
        jni: Jni<'_>,
        registry: &Registry,
        object: Obj<'_>,
    ) -> Option<Blocker> {
        let is_object = |entry: &(Option<Weak>, Blocker)| match entry {
            (Some(own), _) => own.is(jni, object),
            (None, Blocker::Lock(lock)) => lock.is(jni, object),
            (None, _) => false,
        };
        if self.blockers.find(is_object) {
            self.blockers.0.first().map(|entry| entry.1.clone())
        } else {
            self.sort(jni, registry, object)
        }
    }

    /// The lock of which `object` is a condition.
    pub fn behind_condition(
        &mut self,
        jni: Jni<'_>,
        registry: &Registry,
        object: Obj<'_>,
    ) -> Option<Arc<Lock>> {
        let Role::Condition(field) = *self.role(jni, registry, object)? else {
            return None;
        };
        // SAFETY: the field was found in this object's class.
        match self.blocker(jni, registry, unsafe { jni.get_object(object, field) }?)? {
            Blocker::Lock(lock) => Some(lock),
            _ => None,
        }
    }

    fn role(&mut self, jni: Jni<'_>, registry: &Registry, object: Obj<'_>) -> Option<&Role> {
        let class = jni.class_of(object)?;
        if !self.classes.find(|(known, _)| known.is(jni, class)) {
            self.classes.add(
                CLASSES,
                (
                    Weak::new(jni, class).ok()?,
                    jni.scope_with(object, |jni, object| role_of(jni, registry, object))?,
                ),
            );
        }
        self.classes.0.first().map(|(_, role)| role)
    }

    #[cold]
    fn sort(&mut self, jni: Jni<'_>, registry: &Registry, object: Obj<'_>) -> Option<Blocker> {
        let entry = match self.role(jni, registry, object)? {
            // Futures and the like come and go by the million, so they get no identity.
            Role::Idle(id) => return Some(Blocker::Idle(*id)),
            Role::Reusable(class) => (
                Some(Weak::new(jni, object).ok()?),
                Blocker::Idle(registry.instance_id(object, class)?),
            ),
            Role::Lock(definition, queue) => {
                let lock =
                    registry.lock(jni, object, || Some((definition.clone(), Some(*queue))))?;
                // An object that was first used as a monitor has no queue to look at.
                (None, Blocker::Lock(lock))
            }
            &Role::Condition(field) => {
                // SAFETY: the field was found in this object's class.
                let lock =
                    self.blocker(jni, registry, unsafe { jni.get_object(object, field) }?)?;
                (
                    Some(Weak::new(jni, object).ok()?),
                    Blocker::Condition(lock.id()),
                )
            }
        };
        let blocker = entry.1.clone();
        self.blockers.add(ENTRIES, entry);
        Some(blocker)
    }
}

fn role_of(jni: Jni<'_>, registry: &Registry, object: Obj<'_>) -> Option<Role> {
    const DEEPEST_HIERARCHY: usize = 24;
    let classes: Vec<_> = jni.lineage(object).take(DEEPEST_HIERARCHY).collect();
    let names: Vec<_> = classes
        .iter()
        .map(|&class| registry.vm.jvmti.class_name(class).ok())
        .collect::<Option<_>>()?;
    let condition = classes
        .iter()
        .zip(&names)
        .find_map(|(&class, name)| Synchronizers::lock_of_condition(jni, class, name));
    if let Some(field) = condition {
        return Some(Role::Condition(field));
    }
    let class = names.first()?.clone();
    let queue = registry
        .vm
        .java
        .synchronizers
        .as_ref()
        .ok()
        .and_then(|synchronizers| synchronizers.queue(jni, &names));
    Some(
        match queue.map(|(family, queue)| (types::synchronizer_kind(family, &class), queue)) {
            Some((kind, queue)) if kind != LockKind::Idle => {
                Role::Lock(LockDef { class, kind }, queue)
            }
            _ if types::is_reusable(&names) => Role::Reusable(class),
            _ => Role::Idle(types::lock_id(
                LockDef {
                    class,
                    kind: LockKind::Idle,
                },
                0,
            )?),
        },
    )
}
