//! Threads and their stacks.

use std::ffi::c_void;
use std::mem;
use std::ptr;

use jvmti_sys::{jvmtiExtensionFunctionInfo, jvmtiStackInfo, jvmtiThreadInfo};

use super::{Jvmti, MethodRef, VmSlice, jvmti_call};
use crate::{Arg, Error, Jni, Obj, Result};

/// A frame as `jvmtiFrameInfo` lays it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct RawFrame {
    /// The method.
    pub method: MethodRef,
    /// The bytecode index, or -1 in a native method.
    pub location: i64,
}

/// The bits that `GetThreadState` returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadState(i32);

impl ThreadState {
    /// The state with these bits, which are also what a `Thread` keeps as its status.
    pub fn from_bits(bits: i32) -> Self {
        Self(bits)
    }

    /// Whether it runs or is ready to, as far as Java knows: it may be asleep in native code.
    pub fn is_runnable(self) -> bool {
        self.0 & 0x4 != 0
    }

    /// Whether the thread has run and ended.
    pub fn has_ended(self) -> bool {
        self.0 & 0x2 != 0
    }

    /// Whether it waits to enter a monitor.
    pub fn is_blocked(self) -> bool {
        self.0 & 0x400 != 0
    }

    /// Whether it is in `Object.wait`.
    pub fn is_in_object_wait(self) -> bool {
        self.0 & 0x100 != 0
    }

    /// Whether it runs Java code, or is ready to.
    pub fn is_running_java(self) -> bool {
        self.0 & 0x40_0004 == 0x4
    }

    /// Whether its wait or park has a timeout.
    pub fn has_timeout(self) -> bool {
        self.0 & 0x20 != 0
    }

    /// Whether it is parked.
    pub fn is_parked(self) -> bool {
        self.0 & 0x200 != 0
    }
}

type ThreadBody = Box<dyn for<'a> FnOnce(Jni<'a>) + Send>;

extern "C" fn run_thread(_: Jvmti, jni: Jni<'_>, body: *mut c_void) {
    // SAFETY: `spawn` leaked this box for this one call.
    let body = unsafe { Box::from_raw(body.cast::<ThreadBody>()) };
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| body(jni)));
}

impl Jvmti {
    /// All live platform threads.
    pub fn all_threads<'a>(self, jni: Jni<'a>) -> Result<VmSlice<Obj<'a>>> {
        // SAFETY: the function fills an array with local references.
        let threads = unsafe {
            self.take_array(|count, start| jvmti_call!(self, GetAllThreads, count, start))
        }?;
        jni.expect_references(threads.len());
        Ok(threads)
    }

    /// The calling thread.
    pub fn current_thread<'a>(self, jni: Jni<'a>) -> Option<Obj<'a>> {
        let mut thread = ptr::null_mut();
        // SAFETY: one reference is written.
        unsafe { jvmti_call!(self, GetCurrentThread, &raw mut thread) }.ok()?;
        jni.adopt(thread)
    }

    /// The thread's name.
    pub fn thread_name(self, jni: Jni<'_>, thread: Obj<'_>) -> Result<String> {
        jni.scope_with(thread, |_, thread| {
            // SAFETY: all zeroes is a valid value of this C structure.
            let mut info: jvmtiThreadInfo = unsafe { mem::zeroed() };
            // SAFETY: the structure is written.
            unsafe { jvmti_call!(self, GetThreadInfo, thread, &raw mut info) }?;
            // SAFETY: this environment allocated the name.
            Ok(unsafe { self.take_text(info.name) })
        })
    }

    /// What the thread is doing.
    pub fn thread_state(self, thread: Obj<'_>) -> Result<ThreadState> {
        let mut bits = 0i32;
        // SAFETY: one `jint` is written.
        unsafe { jvmti_call!(self, GetThreadState, thread, &raw mut bits) }
            .map(|()| ThreadState(bits))
    }

    /// The innermost `limit` frames of `thread`, or of the calling thread.
    pub fn stack_trace(self, thread: Option<Obj<'_>>, limit: usize) -> Result<Vec<RawFrame>> {
        let mut frames = Vec::<RawFrame>::with_capacity(limit);
        let mut count = 0i32;
        // SAFETY: there is room for `limit` frames.
        unsafe {
            jvmti_call!(
                self,
                GetStackTrace,
                thread,
                0i32,
                limit as i32,
                frames.as_mut_ptr(),
                &raw mut count
            )
        }?;
        // SAFETY: the JVM wrote `count` of them.
        unsafe { frames.set_len(count as usize) };
        Ok(frames)
    }

    /// The innermost `limit` frames of each of `threads`, all taken in one safepoint. A thread that
    /// has ended has none.
    pub fn stack_traces(self, threads: &[Obj<'_>], limit: usize) -> Result<Vec<Vec<RawFrame>>> {
        let (count, list) = (threads.len() as i32, threads.as_ptr());
        let mut start: *mut jvmtiStackInfo = ptr::null_mut();
        // SAFETY: the JVM reads that many references, and writes one pointer.
        unsafe {
            jvmti_call!(
                self,
                GetThreadListStackTraces,
                count,
                list,
                limit as i32,
                &raw mut start
            )
        }?;
        // SAFETY: it is one block of ours, with an entry for each thread and then their frames.
        let stacks = unsafe { VmSlice::from_raw(self, start, count) };
        let frames = |stack: &jvmtiStackInfo| match usize::try_from(stack.frame_count) {
            Ok(count @ 1..) => {
                // SAFETY: the entry points at that many frames within the block.
                unsafe { std::slice::from_raw_parts(stack.frame_buffer.cast(), count) }.to_vec()
            }
            _ => Vec::new(),
        };
        Ok(stacks.iter().map(frames).collect())
    }

    /// The address of the extension function with this id.
    pub fn extension(self, id: &str) -> Option<*const c_void> {
        // SAFETY: the function fills an array of these structures.
        let functions = unsafe {
            self.take_array::<jvmtiExtensionFunctionInfo>(|count, start| {
                jvmti_call!(self, GetExtensionFunctions, count, start)
            })
        };
        // The small arrays within each entry are leaked; an agent asks once.
        // SAFETY: this environment allocated each id.
        let found = functions
            .ok()?
            .iter()
            .find(|function| unsafe { self.take_text(function.id) } == id)?
            .func?;
        Some(found as *const c_void)
    }

    /// Runs `body` on a new daemon thread in the system thread group, which Java code cannot list.
    /// `created` sees the thread before it starts. A panic ends the thread and goes no further.
    pub fn spawn(
        self,
        jni: Jni<'_>,
        name: &str,
        created: impl FnOnce(Obj<'_>),
        body: impl for<'a> FnOnce(Jni<'a>) + Send + 'static,
    ) -> Result<()> {
        const NORMAL_PRIORITY: i32 = 5;
        let class = jni.find_class(c"java/lang/Thread")?;
        // SAFETY: the function fills an array with local references.
        let groups = unsafe {
            self.take_array::<Obj<'_>>(|count, start| {
                jvmti_call!(self, GetTopThreadGroups, count, start)
            })
        }?;
        // SAFETY: `class` is a class.
        let constructor = unsafe {
            jni.method(
                class,
                c"<init>",
                c"(Ljava/lang/ThreadGroup;Ljava/lang/String;)V",
            )
        }?;
        let arguments = [
            Arg::Object(groups.first().copied()),
            Arg::Object(Some(jni.new_string(name)?)),
        ];
        // SAFETY: a group and a string, as the constructor asks.
        let thread = unsafe { jni.new_object(class, constructor, &arguments) }?
            .ok_or(Error::Threw("NewObject"))?;
        created(thread);

        let body = Box::into_raw(Box::new(Box::new(body) as ThreadBody));
        let start = run_thread as *const c_void;
        // SAFETY: `run_thread` is a `jvmtiStartFunction`, and takes over `body`.
        let started =
            unsafe { jvmti_call!(self, RunAgentThread, thread, start, body, NORMAL_PRIORITY) };
        if started.is_err() {
            // SAFETY: no thread took it over.
            drop(unsafe { Box::from_raw(body) });
        }
        started
    }
}
