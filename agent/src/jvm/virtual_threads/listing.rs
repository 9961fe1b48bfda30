//! Lists the virtual threads, which JVMTI cannot. The JDK keeps them for its thread dumps, in one
//! concurrent set for each container. Going through those stops no thread, takes no lock and
//! allocates one iterator for each set.

use std::ops::ControlFlow::{self, Break, Continue};

use jni_bridge::{Global, Jni, Jvmti, Method, Obj, Result};
use once_cell::sync::OnceCell;

use super::member::Member;
use crate::jvm::java::load_uninitialized;
use crate::jvm::{Class, Java, JavaThread};

const SET: &std::ffi::CStr = c"Ljava/util/Set;";
const SCOPE: &std::ffi::CStr = c"Ljdk/internal/vm/StackableScope;";

static REFERENT: Member = Member::new(
    "java.lang.ref.Reference",
    c"referent",
    c"Ljava/lang/Object;",
);
static THREADS: [Member; 3] = [
    Member::new(
        "java.util.concurrent.ThreadPerTaskExecutor",
        c"threads",
        SET,
    ),
    Member::new(
        "jdk.internal.vm.SharedThreadContainer",
        c"virtualThreads",
        SET,
    ),
    Member::new("jdk.internal.misc.ThreadFlock", c"threads", SET),
];
/// A structured task scope's container is known only to the thread that opened it.
static NEWEST_SCOPE: Member = Member::new("java.lang.Thread", c"headStackableScopes", SCOPE);
static OUTER_SCOPE: Member = Member::new("jdk.internal.vm.StackableScope", c"previous", SCOPE);
static FLOCK: Member = Member::new(
    "jdk.internal.misc.ThreadFlock$ThreadContainerImpl",
    c"flock",
    c"Ljdk/internal/misc/ThreadFlock;",
);

struct Sets {
    containers: Global,
    /// The threads of no other container. Absent with `-Djdk.trackAllThreads=false`.
    root: Option<Global>,
    iterator: Method,
    has_next: Method,
    next: Method,
}

impl Sets {
    fn new(jni: Jni<'_>) -> Result<Self> {
        let containers = Class::find(jni, c"jdk/internal/vm/ThreadContainers")?;
        let root_type = c"Ljdk/internal/vm/ThreadContainers$RootContainer;";
        let root = containers.constant(jni, c"ROOT_CONTAINER", root_type)?;
        let tracking = Class::find(
            jni,
            c"jdk/internal/vm/ThreadContainers$RootContainer$TrackingRootContainer",
        )?;
        let root = (tracking.has_instance(jni, root))
            .then(|| Global::new(jni, tracking.constant(jni, c"VTHREADS", SET)?));
        // SAFETY: `find_class` gives a class.
        let method =
            |class, name, signature| unsafe { jni.method(jni.find_class(class)?, name, signature) };
        Ok(Self {
            containers: Global::new(jni, containers.constant(jni, c"CONTAINER_REGISTRY", SET)?)?,
            root: root.transpose()?,
            iterator: method(c"java/util/Set", c"iterator", c"()Ljava/util/Iterator;")?,
            has_next: method(c"java/util/Iterator", c"hasNext", c"()Z")?,
            next: method(c"java/util/Iterator", c"next", c"()Ljava/lang/Object;")?,
        })
    }

    /// # Safety
    /// `set` is a `Set`.
    unsafe fn for_each(
        &self,
        jni: Jni<'_>,
        set: &Global,
        mut visit: impl for<'a> FnMut(Jni<'a>, Obj<'a>) -> Result<ControlFlow<()>> + Send,
    ) -> Result<ControlFlow<()>> {
        jni.scope(|jni| {
            // SAFETY: the caller's promise.
            let iterator = unsafe { jni.call_object(set.get(), self.iterator, &[]) }?;
            let Some(iterator) = iterator else {
                return Ok(Continue(()));
            };
            // SAFETY: a method of the iterator that takes nothing.
            while unsafe { jni.call_bool(iterator, self.has_next, &[]) }? {
                let flow = jni.scope_with(iterator, |jni, iterator| {
                    // SAFETY: as above.
                    let element = unsafe { jni.call_object(iterator, self.next, &[]) }?;
                    element.map_or(Ok(Continue(())), |element| visit(jni, element))
                })?;
                if flow.is_break() {
                    return Ok(flow);
                }
            }
            Ok(Continue(()))
        })
    }
}

/// Adds the set of a container's threads to `sets`.
fn add_container(jni: Jni<'_>, container: Obj<'_>, sets: &mut Vec<Global>) -> Result<()> {
    let holder = FLOCK.object(jni, container).unwrap_or(container);
    if let Some(set) = THREADS.iter().find_map(|set| set.object(jni, holder)) {
        sets.push(Global::new(jni, set)?);
    }
    Ok(())
}

fn add_scopes(jni: Jni<'_>, thread: Obj<'_>, sets: &mut Vec<Global>) -> Result<()> {
    let newest = NEWEST_SCOPE.object(jni, thread);
    std::iter::successors(newest, |&scope| OUTER_SCOPE.object(jni, scope))
        .try_for_each(|scope| add_container(jni, scope, sets))
}

/// Whether the JDK's scheduler has been set up, as it is for the first virtual thread.
fn has_scheduler(jni: Jni<'_>, jvmti: Jvmti) -> bool {
    jni.scope(|jni| {
        load_uninitialized(jni, "java.lang.VirtualThread")
            .is_some_and(|class| jvmti.is_initialized(class.get()))
    })
}

/// Whether any virtual thread is alive, or may be. Carriers do not tell, since they end after 30 idle seconds.
pub fn exist(jni: Jni<'_>, jvmti: Jvmti, java: &Java) -> bool {
    let mut exists = false;
    if has_scheduler(jni, jvmti) {
        let listed = for_each(jni, java, |_, _| {
            exists = true;
            Break(())
        });
        exists |= listed != Ok(true);
    }
    exists
}

/// Visits the virtual threads until `visit` breaks off. Returns whether the JDK tracks them all.
pub fn for_each(
    jni: Jni<'_>,
    java: &Java,
    mut visit: impl FnMut(Jni<'_>, JavaThread<'_>) -> ControlFlow<()> + Send,
) -> Result<bool> {
    static SETS: OnceCell<Sets> = OnceCell::new();
    let sets = SETS.get_or_try_init(|| jni.scope(Sets::new))?;
    let mut pending = Vec::new();
    if let Some(root) = &sets.root {
        pending.push(Global::new(jni, root.get())?);
    }
    let register = |jni: Jni<'_>, reference: Obj<'_>| {
        if let Some(container) = REFERENT.object(jni, reference) {
            add_container(jni, container, &mut pending)?;
        }
        Ok(Continue(()))
    };
    // SAFETY: the field's type.
    let _ = unsafe { sets.for_each(jni, &sets.containers, register) }?;
    jni.scope(|jni| {
        let platform = java.all_threads(jni)?;
        (platform.iter()).try_for_each(|thread| add_scopes(jni, thread.object(), &mut pending))
    })?;
    while let Some(set) = pending.pop() {
        let each = |jni: Jni<'_>, element: Obj<'_>| {
            let thread = java.as_thread(jni, element);
            let Some(thread) = thread.filter(|&thread| java.is_virtual(jni, thread)) else {
                return Ok(Continue(()));
            };
            add_scopes(jni, element, &mut pending)?;
            Ok(visit(jni, thread))
        };
        // SAFETY: the type of every field that `pending` is filled from.
        let flow = unsafe { sets.for_each(jni, &set, each) }?;
        if flow.is_break() {
            break;
        }
    }
    Ok(sets.root.is_some())
}
