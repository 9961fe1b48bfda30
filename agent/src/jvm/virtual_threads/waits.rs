//! What a virtual thread waits for and holds, mounted or not. All but [`monitors_of`] only read
//! fields, and so are cheap enough for a million threads.

use std::ffi::CStr;

use jni_bridge::{Arg, Global, Jni, Method, Obj, Result};
use once_cell::sync::OnceCell;

use super::Scheduler;
use super::member::Member;
use crate::jvm::{Class, Java, JavaThread};

const THREAD: &str = "java.lang.VirtualThread";
const CHUNK: &str = "jdk.internal.vm.StackChunk";
const SNAPSHOT: &str = "jdk.internal.vm.ThreadSnapshot";
const HELD: &str = "jdk.internal.vm.ThreadSnapshot$ThreadLock";
const OBJECT: &CStr = c"Ljava/lang/Object;";

static STATE: Member = Member::new(THREAD, c"state", c"I");
static IS_INTERRUPTIBLE: Member = Member::new(THREAD, c"interruptibleWait", c"Z");
static IS_NOTIFIED: Member = Member::new(THREAD, c"notified", c"Z");
static CONTINUATION: Member = Member::new(THREAD, c"cont", c"Ljdk/internal/vm/Continuation;");
static NEWEST_CHUNK: Member = Member::new(
    "jdk.internal.vm.Continuation",
    c"tail",
    c"Ljdk/internal/vm/StackChunk;",
);
static CHUNK_TOP: Member = Member::new(CHUNK, c"sp", c"I");
static CHUNK_BOTTOM: Member = Member::new(CHUNK, c"bottom", c"I");
static AWAITED: Member = Member::new(SNAPSHOT, c"blockerObject", OBJECT);
static AWAITED_HOW: Member = Member::new(SNAPSHOT, c"blockerTypeOrdinal", c"I");
static ALL_HELD: Member = Member::new(
    SNAPSHOT,
    c"locks",
    c"[Ljdk/internal/vm/ThreadSnapshot$ThreadLock;",
);
static HELD_OBJECT: Member = Member::new(HELD, c"obj", OBJECT);
static HELD_HOW: Member = Member::new(HELD, c"typeOrdinal", c"I");

/// A wait that has not ended. It goes on until the thread runs again, be it woken already.
#[derive(Clone, Copy)]
pub struct Waiting<'a> {
    /// What it is parked on. Absent if it is blocked on a monitor.
    pub blocker: Option<Obj<'a>>,
    /// Present if it is pinned.
    pub carrier: Option<JavaThread<'a>>,
    pub has_timeout: bool,
    /// Whether only another thread can end it: it has no timeout, and has not been woken.
    pub is_dormant: bool,
}

pub struct Inspector {
    scheduler: &'static Scheduler,
    /// The values of `VirtualThread.state` differ between updates of one release.
    blocked: [Option<i32>; 2],
    timed: [Option<i32>; 2],
    dormant: Option<i32>,
    /// On its way into an untimed `wait`, and in it.
    on_monitor: [Option<i32>; 2],
}

impl Inspector {
    /// Call only once virtual threads are in use.
    pub fn get(jni: Jni<'_>) -> Result<&'static Self> {
        static INSPECTOR: OnceCell<Inspector> = OnceCell::new();
        INSPECTOR.get_or_try_init(|| jni.scope(Self::new))
    }

    fn new(jni: Jni<'_>) -> Result<Self> {
        let thread = Class::find(jni, c"java/lang/VirtualThread")?;
        let state = |name| {
            // SAFETY: it is a class.
            let field = unsafe { jni.static_field(thread.get(), name, c"I") }.ok()?;
            // SAFETY: a static `int` field of it.
            Some(unsafe { jni.get_static_int(thread.get(), field) })
        };
        Ok(Self {
            scheduler: Scheduler::get(jni)?,
            blocked: [c"BLOCKED", c"UNBLOCKED"].map(state),
            timed: [c"TIMED_PARKED", c"TIMED_PINNED"].map(state),
            on_monitor: [c"WAITING", c"WAIT"].map(state),
            dormant: state(c"TIMED_PARKED").and(state(c"PARKED")),
        })
    }

    /// None also for a park without a blocker, which is a sleep or I/O, and for `Object.wait`.
    pub fn waiting<'a>(
        &self,
        jni: Jni<'a>,
        java: &Java,
        thread: JavaThread<'_>,
    ) -> Option<Waiting<'a>> {
        let state = STATE.int(jni, thread.object())?;
        // SAFETY: it has that class's field.
        let carrier = unsafe { self.scheduler.carrier_of(jni, thread) };
        let (is_blocked, may_be_parked) = match carrier {
            Some(carrier) => {
                let state = self.scheduler.state_of(jni, carrier);
                (state.is_blocked(), state.is_parked())
            }
            None => (self.blocked.contains(&Some(state)), true),
        };
        let blocker = match is_blocked {
            true => None,
            false => Some(java.park_blocker(jni, thread).filter(|_| may_be_parked)?),
        };
        Some(Waiting {
            blocker,
            carrier,
            has_timeout: self.timed.contains(&Some(state)),
            is_dormant: self.dormant == Some(state),
        })
    }

    /// Whether it is unmounted for a class's initialization: the one wait that no interrupt ends.
    pub fn awaits_class(&self, jni: Jni<'_>, thread: JavaThread<'_>) -> bool {
        let is_unset = |flag: &Member| flag.bool(jni, thread.object()) == Some(false);
        let state = STATE.int(jni, thread.object());
        state.is_some()
            && self.on_monitor.contains(&state)
            && is_unset(&IS_INTERRUPTIBLE)
            && is_unset(&IS_NOTIFIED)
    }

    /// The words in an unmounted thread's newest frames. Threads that rest at one place mostly agree.
    pub fn stack_size(&self, jni: Jni<'_>, thread: JavaThread<'_>) -> Option<i32> {
        let chunk = newest_chunk(jni, thread)?;
        Some(CHUNK_BOTTOM.int(jni, chunk)? - CHUNK_TOP.int(jni, chunk)?)
    }

    /// Whether an unmounted thread holds a monitor that does not name it. This relies on the layout
    /// of JDK 25, so it only says which threads are worth asking with [`monitors_of`].
    pub fn has_lock_stack(
        &self,
        jni: Jni<'_>,
        java: &Java,
        thread: JavaThread<'_>,
    ) -> Option<bool> {
        /// The VM adds an `int`, a byte of flags and the lock stack's size after `bottom`.
        const SIZE_AFTER_BOTTOM: usize = 9;
        let chunk = newest_chunk(jni, thread)?;
        let bottom = java.place_of(CHUNK_BOTTOM.field_of(jni, chunk)?)?.0;
        let offset = bottom + SIZE_AFTER_BOTTOM;
        // SAFETY: a chunk's frames follow its fields.
        let word = unsafe { java.memory.as_ref()?.word(jni, chunk, offset / 8 * 8) }?;
        Some(word.to_ne_bytes()[offset % 8] != 0)
    }
}

fn newest_chunk<'a>(jni: Jni<'a>, thread: JavaThread<'_>) -> Option<Obj<'a>> {
    NEWEST_CHUNK.object(jni, CONTINUATION.object(jni, thread.object())?)
}

/// What the JDK's thread dump would say of one thread's monitors.
#[derive(Clone, Copy)]
pub struct Monitors<'a>(Obj<'a>);

/// From JDK 25 on. It stops no other thread, but allocates the stack trace on the Java heap.
pub fn monitors_of<'a>(jni: Jni<'a>, thread: JavaThread<'_>) -> Option<Monitors<'a>> {
    static CREATE: OnceCell<Option<(Class, Method)>> = OnceCell::new();
    let create = CREATE.get_or_init(|| {
        let class = Class::find(jni, c"jdk/internal/vm/ThreadSnapshot").ok()?;
        let signature = c"(Ljava/lang/Thread;)Ljdk/internal/vm/ThreadSnapshot;";
        // SAFETY: it is a class.
        let method = unsafe { jni.static_method(class.get(), c"create", signature) }.ok()?;
        Some((class, method))
    });
    let ((class, create), arguments) = (create.as_ref()?, [Arg::Object(Some(thread.object()))]);
    // SAFETY: a static method of that class, which takes a thread.
    let snapshot = unsafe { jni.call_static_object(class.get(), *create, &arguments) };
    snapshot.ok()?.map(Monitors)
}

impl<'a> Monitors<'a> {
    /// The object whose monitor it waits to enter, or waits on.
    pub fn awaited(self, jni: Jni<'a>) -> Option<Obj<'a>> {
        const PARK_BLOCKER: i32 = 0;
        (AWAITED_HOW.int(jni, self.0)? != PARK_BLOCKER).then_some(())?;
        AWAITED.object(jni, self.0)
    }

    pub fn for_each_held(self, jni: Jni<'a>, mut visit: impl FnMut(Jni<'_>, Obj<'_>) + Send) {
        /// The other kind was optimized away.
        const LOCKED: i32 = 0;
        let Some(all) = ALL_HELD.object(jni, self.0) else {
            return;
        };
        // A thread in `Object.wait` is listed as if it had kept that monitor.
        let awaited = self.awaited(jni).map(|object| Global::new(jni, object));
        let Ok(awaited) = awaited.transpose() else {
            return;
        };
        let each = |jni: Jni<'_>, held: Obj<'_>| {
            if let Some(object) = HELD_OBJECT.object(jni, held)
                && HELD_HOW.int(jni, held) == Some(LOCKED)
                && !awaited
                    .as_ref()
                    .is_some_and(|it| jni.is_same(it.get(), object))
            {
                visit(jni, object);
            }
        };
        // SAFETY: the field's type.
        unsafe { jni.for_each_element(all, each) };
    }
}
