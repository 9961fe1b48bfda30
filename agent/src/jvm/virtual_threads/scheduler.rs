//! The JDK's scheduler of virtual threads, known by its fields alone. No Java code runs and no
//! thread is held up, so it can be read while every carrier is stuck. JVMTI would stop all mounts
//! to say what a carrier runs.

use jni_bridge::{Field, Global, Jni, Obj, Result};
use once_cell::sync::OnceCell;

use crate::jvm::{Class, JavaThread};

/// What the scheduler's queues hold.
#[derive(Clone, Copy, Default)]
pub struct Queues {
    /// The tasks, each of which continues a virtual thread or ends its timed wait.
    pub queued: u64,
    /// Changes whenever a task is taken.
    pub taken: u32,
}

pub struct Scheduler {
    pool: Global,
    parallelism: Field,
    queues: Field,
    base: Field,
    top: Field,
    worker: Field,
    holder: Field,
    status: Field,
    continuation: Field,
    outer_continuation: Field,
    task: Field,
    /// The task that a virtual thread's continuation runs, and its field for that thread.
    runner: (Class, Field),
    carrier: Field,
}

impl Scheduler {
    /// Call only once virtual threads are in use, or this would start the scheduler.
    pub fn get(jni: Jni<'_>) -> Result<&'static Self> {
        static SCHEDULER: OnceCell<Scheduler> = OnceCell::new();
        SCHEDULER.get_or_try_init(|| jni.scope(Self::new))
    }

    fn new(jni: Jni<'_>) -> Result<Self> {
        let class = |name| Class::find(jni, name);
        let thread = class(c"java/lang/Thread")?;
        let virtual_thread = class(c"java/lang/VirtualThread")?;
        let pool = class(c"java/util/concurrent/ForkJoinPool")?;
        let queue = class(c"java/util/concurrent/ForkJoinPool$WorkQueue")?;
        let continuation = class(c"jdk/internal/vm/Continuation")?;
        let runner = class(c"java/lang/VirtualThread$VThreadContinuation$1")?;
        let runners_thread = runner.field(jni, c"val$vthread", c"Ljava/lang/VirtualThread;")?;
        let instance = virtual_thread.constant(
            jni,
            c"DEFAULT_SCHEDULER",
            c"Ljava/util/concurrent/ForkJoinPool;",
        )?;
        Ok(Self {
            pool: Global::new(jni, instance)?,
            parallelism: pool.field(jni, c"parallelism", c"I")?,
            queues: pool.field(
                jni,
                c"queues",
                c"[Ljava/util/concurrent/ForkJoinPool$WorkQueue;",
            )?,
            base: queue.field(jni, c"base", c"I")?,
            top: queue.field(jni, c"top", c"I")?,
            worker: queue.field(
                jni,
                c"owner",
                c"Ljava/util/concurrent/ForkJoinWorkerThread;",
            )?,
            holder: thread.field(jni, c"holder", c"Ljava/lang/Thread$FieldHolder;")?,
            status: class(c"java/lang/Thread$FieldHolder")?.field(jni, c"threadStatus", c"I")?,
            continuation: thread.field(jni, c"cont", c"Ljdk/internal/vm/Continuation;")?,
            outer_continuation: continuation.field(
                jni,
                c"parent",
                c"Ljdk/internal/vm/Continuation;",
            )?,
            task: continuation.field(jni, c"target", c"Ljava/lang/Runnable;")?,
            runner: (runner, runners_thread),
            carrier: virtual_thread.field(jni, c"carrierThread", c"Ljava/lang/Thread;")?,
        })
    }

    /// How many carriers it means to keep at work.
    pub fn parallelism(&self, jni: Jni<'_>) -> usize {
        // SAFETY: an `int` field of the pool.
        unsafe { jni.get_int(self.pool.get(), self.parallelism) }.max(0) as usize
    }

    fn for_each_queue(&self, jni: Jni<'_>, visit: impl for<'a> FnMut(Jni<'a>, Obj<'a>) + Send) {
        // SAFETY: an object field of the pool.
        if let Some(queues) = unsafe { jni.get_object(self.pool.get(), self.queues) } {
            // SAFETY: the field's type.
            unsafe { jni.for_each_element(queues, visit) };
        }
    }

    pub fn queues(&self, jni: Jni<'_>) -> Queues {
        let mut all = Queues::default();
        self.for_each_queue(jni, |jni, queue| {
            // SAFETY: `int` fields of a queue. In this order, a race can only lower the count.
            let [top, base] = [self.top, self.base].map(|end| unsafe { jni.get_int(queue, end) });
            all.queued += top.wrapping_sub(base).max(0) as u64;
            all.taken = all.taken.wrapping_add(base as u32);
        });
        all
    }

    pub fn for_each_carrier(
        &self,
        jni: Jni<'_>,
        mut visit: impl for<'a> FnMut(Jni<'a>, JavaThread<'a>) + Send,
    ) {
        self.for_each_queue(jni, |jni, queue| {
            // SAFETY: an object field of a queue.
            if let Some(worker) = unsafe { jni.get_object(queue, self.worker) } {
                // SAFETY: the field's type.
                visit(jni, unsafe { JavaThread::new(worker) });
            }
        });
    }

    /// The virtual thread that is mounted on `carrier`.
    pub fn mounted_on<'a>(&self, jni: Jni<'a>, carrier: JavaThread<'_>) -> Option<JavaThread<'a>> {
        // SAFETY: each use below gives an object field of the object's class.
        let follow = |object: Obj<'_>, field| unsafe { jni.get_object(object, field) };
        let innermost = follow(carrier.object(), self.continuation);
        let runner =
            std::iter::successors(innermost, |&inner| follow(inner, self.outer_continuation))
                .filter_map(|continuation| follow(continuation, self.task))
                .find(|&task| self.runner.0.has_instance(jni, task))?;
        // SAFETY: the field's type.
        Some(unsafe { JavaThread::new(follow(runner, self.runner.1)?) })
    }

    /// The carrier of a virtual thread, while it is mounted.
    ///
    /// # Safety
    /// `thread` is a `java.lang.VirtualThread`.
    pub unsafe fn carrier_of<'a>(
        &self,
        jni: Jni<'a>,
        thread: JavaThread<'_>,
    ) -> Option<JavaThread<'a>> {
        // SAFETY: the caller's promise.
        let carrier = unsafe { jni.get_object(thread.object(), self.carrier) }?;
        // SAFETY: the field's type.
        Some(unsafe { JavaThread::new(carrier) })
    }

    /// The state of a carrier, which is that of the virtual thread on it if there is one.
    pub fn state_of(&self, jni: Jni<'_>, carrier: JavaThread<'_>) -> jni_bridge::ThreadState {
        // SAFETY: an object field of `Thread`.
        let holder = unsafe { jni.get_object(carrier.object(), self.holder) };
        // SAFETY: an `int` field of the holder.
        let bits = holder.map_or(0, |holder| unsafe { jni.get_int(holder, self.status) });
        jni_bridge::ThreadState::from_bits(bits)
    }
}
