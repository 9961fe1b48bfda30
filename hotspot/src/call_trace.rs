//! Java stacks where JVMTI may not be called: within the VM, and in a signal handler.
//!
//! `AsyncGetCallTrace` decodes them, but it trusts its starting point too much and often picks the
//! wrong one. So the starting point is found here, and a signal's is used only if the raw walk gets
//! from it to the bottom of the stack. Nothing here allocates or locks.

use std::ffi::c_void;
use std::mem;

use crate::code::{Blob, BlobKind};
use crate::flow::nearest_safepoint;
use crate::frames::{above, complete};
use crate::inlining::{OWN_FRAMES, better_neighbour};
use crate::thread::Stack;
use crate::{
    Activity, CallFrame, Caller, CurrentThread, Frames, Interrupted, Library, Peek, Registers,
    Unsupported, cpu,
};

/// How many frames of native code may lie between a hook or a signal and Java code.
const NATIVE_FRAMES: usize = 24;
/// The raw walk vouches for stacks up to this deep; `AsyncGetCallTrace` is asked for fewer.
const VOUCHED_FRAMES: usize = 4200;

#[repr(C)]
struct CallTrace {
    env: *const c_void,
    count: i32,
    frames: *mut CallFrame,
}

type GetCallTrace = unsafe extern "C" fn(*mut CallTrace, i32, *mut libc::ucontext_t);

/// The calling thread's innermost Java frame.
#[derive(Clone, Copy)]
pub struct Position {
    at: Registers,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The thread's anchor, which `AsyncGetCallTrace` uses of its own accord.
    Anchor,
    /// A return address. The code after a call may belong to another inlined method.
    AfterCall,
    /// The very instruction that a signal interrupted.
    Interrupted,
    /// A safepoint of the same frame that the thread could reach next.
    Ahead,
}

/// The means to take stacks without JVMTI.
pub struct CallTracer {
    frames: &'static Frames,
    peek: &'static Peek,
    get_call_trace: GetCallTrace,
}

impl CallTracer {
    /// Finds `AsyncGetCallTrace`. It works only while some environment has `ClassLoad` enabled, and
    /// names only methods that already have ids.
    pub fn new(
        library: Library,
        frames: &'static Frames,
        peek: &'static Peek,
    ) -> Result<Self, Unsupported> {
        let function = library.symbol(c"AsyncGetCallTrace")?.as_ptr();
        Ok(Self {
            frames,
            peek,
            // SAFETY: this has been its signature since JDK 1.4.
            get_call_trace: unsafe { mem::transmute::<*mut c_void, GetCallTrace>(function) },
        })
    }

    /// The id of the newest compilation so far, give or take those under way.
    pub fn newest_compile_id(&self) -> u32 {
        self.frames.code.newest_compile_id(self.peek)
    }

    /// Where a thread is that has left Java code for the VM.
    pub fn at_anchor(&self, thread: CurrentThread<'_>) -> Option<Position> {
        let anchor = thread.anchor()?;
        // While a safepoint may be under way, the anchor is not ours to fill in.
        let may_fill = matches!(thread.activity(), Activity::Java | Activity::Vm);
        (anchor.pc != 0 || may_fill).then_some(Position {
            at: complete(thread.stack(), anchor)?,
            kind: Kind::Anchor,
        })
    }

    /// Where a thread is that releases a monitor, seen from a hook that libjvm called.
    pub fn at_release(&self, thread: CurrentThread<'_>, caller: Caller) -> Option<Position> {
        let stack = thread.stack();
        match (thread.activity(), thread.anchor()) {
            (Activity::Java, None) => {
                let (pc, fp) = (cpu::plain(caller.pc), caller.fp);
                let at = self.leave_native(stack, Registers { pc, sp: 0, fp })?;
                Some(Position {
                    at,
                    kind: Kind::AfterCall,
                })
            }
            (Activity::Java, Some(anchor)) => {
                let (code, at) = (&self.frames.code, complete(stack, anchor)?);
                let blob = code
                    .blob(at.pc)
                    .filter(|_| !code.interpreter.contains(&at.pc));
                match blob.map(|blob| (blob, code.kind(self.peek, blob))) {
                    // On JDK 8 and 11, the threads that a safepoint has stopped wake each other.
                    Some((_, BlobKind::SafepointPoll)) => None,
                    Some((stub, BlobKind::Stub)) => self
                        .past_c1_stub(stack, stub, at.sp)
                        .or_else(|| self.at_anchor(thread)),
                    Some((_, BlobKind::Method)) | None => self.at_anchor(thread),
                }
            }
            (Activity::Vm, Some(_)) => self.at_anchor(thread),
            _ => None,
        }
    }

    /// C1 releases through a stub, called from a slow path that has no debug information of its own
    /// and jumps back to the code that has.
    fn past_c1_stub(&self, stack: Stack, stub: Blob, sp: usize) -> Option<Position> {
        let slow_path = above(stack, sp + usize::try_from(stub.frame_words).ok()? * 8)?;
        let pc = cpu::after_slow_path(self.peek, slow_path.pc)?;
        Some(Position {
            at: Registers { pc, ..slow_path },
            kind: Kind::AfterCall,
        })
    }

    /// Where a thread is that a signal has interrupted.
    pub fn at_signal(
        &self,
        thread: CurrentThread<'_>,
        interrupted: Interrupted,
    ) -> Option<Position> {
        let at = interrupted.at;
        let is_stack = |position: &Position| {
            !self.frames.is_half_built(position.at)
                && self
                    .frames
                    .key_from(thread, position.at, 0, VOUCHED_FRAMES)
                    .is_some()
        };
        if thread.anchor().is_some() {
            return self.at_anchor(thread).filter(is_stack);
        }
        if thread.activity() != Activity::Java {
            return None;
        }
        let stack = thread.stack();
        let after_call = |at| Position {
            at,
            kind: Kind::AfterCall,
        };
        let here = Position {
            at,
            kind: Kind::Interrupted,
        };
        // In a prologue, an epilogue or a stub without a frame.
        let frameless = || {
            let caller = cpu::frameless_caller(self.peek, interrupted, stack.word(at.sp, 0));
            caller.map(after_call).filter(is_stack)
        };
        // The frame pointer is that of this function, or of its caller if it keeps none.
        let in_frame = || {
            let functions = std::iter::once(at.pc).chain(interrupted.link);
            let callers =
                functions.filter_map(|pc| self.leave_native(stack, Registers { pc, ..at }));
            callers.map(after_call).find(is_stack)
        };
        let has_fixed_frame = self.frames.code.interpreter.contains(&at.pc)
            || self
                .frames
                .code
                .blob(at.pc)
                .is_some_and(|blob| blob.frame_words > 0);
        if has_fixed_frame {
            Some(here).filter(is_stack).or_else(frameless)
        } else {
            frameless().or_else(in_frame)
        }
    }

    /// A place with exact debug information, at which the thread holds the monitors that it holds
    /// `here`, which [`Self::at_signal`] has just given.
    pub fn safepoint_ahead(&self, here: Position) -> Option<Position> {
        let (code, (_, pc)) = (&self.frames.code, self.between_safepoints(here)?);
        // SAFETY: the raw walk has found this frame on the calling thread's stack.
        let method = unsafe { code.optimized(self.peek, code.blob(pc)?) }?;
        let pc = nearest_safepoint(&method, pc)?;
        Some(Position {
            at: Registers { pc, ..here.at },
            kind: Kind::Ahead,
        })
    }

    /// `here`, or a neighbouring instruction if the debug information of `here` is not credible.
    pub fn outvote(&self, thread: CurrentThread<'_>, here: Position) -> Position {
        let Some((compile_id, pc)) = self.between_safepoints(here) else {
            return here;
        };
        let moved = |distance| Position {
            at: Registers {
                pc: pc.wrapping_add_signed(distance),
                ..here.at
            },
            ..here
        };
        let neighbour = better_neighbour(|distance, frames| {
            let position = moved(distance);
            let blob = self.frames.code.blob(position.at.pc);
            blob.filter(|blob| blob.compile_id == compile_id && !blob.is_deoptimized)
                .map_or(0, |_| self.decode(thread, position, frames))
        });
        neighbour.map_or(here, moved)
    }

    /// Follows frame pointers from native code until they lead into generated code.
    fn leave_native(&self, stack: Stack, mut callee: Registers) -> Option<Registers> {
        for _ in 0..NATIVE_FRAMES {
            let caller = above(stack, callee.fp.wrapping_add(16)).filter(|it| it.sp > callee.sp)?;
            if self.frames.code.contains(caller.pc) {
                let sp = cpu::caller_sp(self.peek, callee, caller.pc)?;
                return Some(Registers { sp, ..caller });
            }
            callee = caller;
        }
        None
    }

    /// The raw frame key from `position` outwards.
    pub fn key(
        &self,
        thread: CurrentThread<'_>,
        position: Position,
        seed: u64,
        depth: usize,
    ) -> Option<u64> {
        self.frames.key_from(thread, position.at, seed, depth)
    }

    /// The compile id and address of a position in compiled code that is no safepoint, and so has
    /// debug information only if `DebugNonSafepoints` was on when it was compiled.
    pub fn between_safepoints(&self, position: Position) -> Option<(u32, usize)> {
        let (code, pc) = (&self.frames.code, position.at.pc);
        let blob = code.blob(pc).filter(|_| {
            matches!(position.kind, Kind::AfterCall | Kind::Interrupted)
                && !code.interpreter.contains(&pc)
        })?;
        Some((blob.compile_id, pc))
    }

    /// How many of the `frames` decoded at `position` are the compiled method there and those inlined
    /// into it. In doubt, as many as there can be.
    pub fn compiled_frames(&self, position: Position, frames: &[CallFrame]) -> usize {
        let code = &self.frames.code;
        let blob = code.blob(position.at.pc);
        let method = blob.and_then(|blob| code.method_id(self.peek, blob));
        let frames = &frames[..frames.len().min(OWN_FRAMES)];
        frames
            .iter()
            .position(|frame| Some(frame.method) == method)
            .map_or(frames.len(), |index| index + 1)
    }

    /// Decodes the stack from `position` outwards, and returns how many frames it wrote.
    pub fn decode(
        &self,
        thread: CurrentThread<'_>,
        position: Position,
        frames: &mut [CallFrame],
    ) -> usize {
        let mut start = position.at;
        start.pc -= usize::from(matches!(position.kind, Kind::AfterCall | Kind::Ahead));
        // SAFETY: all zeroes is a valid value of this C structure.
        let mut context: libc::ucontext_t = unsafe { mem::zeroed() };
        cpu::store(start, &mut context);

        let layout = thread.layout;
        let _edit = match (position.kind, thread.anchor()) {
            (Kind::Anchor, Some(anchor)) if anchor.pc == 0 => {
                Some(AnchorEdit::new(thread, layout.anchor_pc, start.pc))
            }
            (Kind::AfterCall, Some(_)) => Some(AnchorEdit::new(thread, layout.anchor_sp, 0)),
            _ => None,
        };
        let mut trace = CallTrace {
            env: layout.env_of(thread.address()),
            count: 0,
            frames: frames.as_mut_ptr(),
        };
        // SAFETY: this is the thread itself, at a frame of its stack, with room for that many frames.
        unsafe { (self.get_call_trace)(&mut trace, frames.len() as i32, &mut context) };
        trace.count.max(0) as usize
    }
}

/// A word of the thread's anchor, changed until this is dropped. Only made while the thread is in
/// Java or VM code, when the JVM's other threads leave its anchor alone.
struct AnchorEdit {
    word: *mut usize,
    before: usize,
}

impl AnchorEdit {
    fn new(thread: CurrentThread<'_>, offset: usize, value: usize) -> Self {
        let word = (thread.anchor_address() + offset) as *mut usize;
        // SAFETY: a field of the calling thread's own structure.
        let before = unsafe { word.read_volatile() };
        // SAFETY: as above.
        unsafe { word.write_volatile(value) };
        Self { word, before }
    }
}

impl Drop for AnchorEdit {
    fn drop(&mut self) {
        // SAFETY: as in `new`.
        unsafe { self.word.write_volatile(self.before) };
    }
}
