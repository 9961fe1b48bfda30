//! The raw frame key: a hash of the calling thread's physical frames, which determines its Java
//! stack and costs a small fraction of decoding it.
//!
//! A compiled frame is its return address and compile id, so code at a reused address never matches.
//! An interpreted frame is its method and bytecode pointer; those addresses are reused only when a
//! class is loaded or redefined, and the caller then changes the seed. Whatever else the walk meets
//! (a deoptimized frame, a continuation's return barrier, an unknown stub) gives no key.

use crate::code::{CodeCache, Witness};
use crate::thread::Stack;
use crate::{CurrentThread, Peek, Registers, Tables, Unsupported, cpu};

/// Words from an interpreted frame's pointer to its sender's sp, and to its method.
const SENDER_SP: isize = -1;
const METHOD: isize = -3;
/// Words to its bytecode pointer where it has no word for its method's class.
const EARLY_BYTECODE_POINTER: isize = -7;

/// The means to walk raw frames in this JVM.
pub struct Frames {
    pub(crate) code: CodeCache,
    /// Where a Java method returns to when native code called it.
    call_stub_return: usize,
    wrapper_anchor: usize,
    bytecode_pointer: isize,
    /// Whether Java code signs its return addresses, as it can on arm64.
    signs_returns: bool,
}

/// A frame as `AsyncGetCallTrace` writes it.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct CallFrame {
    /// The bytecode index; negative in a native method and on entry to a synchronized one.
    pub bci: i32,
    /// The `jmethodID`, or 0 if the method has none yet.
    pub method: usize,
}

/// Two independent lanes, so that one multiplication need not wait for the last.
struct Key(u64, u64);

impl Key {
    #[inline(always)]
    fn add(&mut self, one: usize, other: usize) {
        self.0 = (self.0.rotate_left(29) ^ one as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.1 = (self.1.rotate_left(31) ^ other as u64).wrapping_mul(0xc2b2_ae3d_27d4_eb4f);
    }

    #[inline]
    fn finish(self) -> u64 {
        let mixed =
            (self.0 ^ self.0 >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) ^ self.1.rotate_left(32);
        (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
    }
}

impl Frames {
    /// Learns the layout of frames in this JVM. `has_mirror` says that an interpreted frame has a
    /// word for its method's class.
    pub fn new(tables: &Tables, has_mirror: bool) -> Result<Self, Unsupported> {
        let frames = Self {
            code: CodeCache::new(tables)?,
            call_stub_return: tables.value(&["StubRoutines::_call_stub_return_address"])?,
            wrapper_anchor: tables.get(&["JavaCallWrapper::_anchor"])?,
            signs_returns: (tables.value::<u8>(&["VM_Version::_rop_protection"]))
                .is_ok_and(|on| on != 0),
            bytecode_pointer: if has_mirror {
                cpu::BYTECODE_POINTER
            } else {
                EARLY_BYTECODE_POINTER
            },
        };
        let known = [frames.call_stub_return, frames.code.interpreter.start];
        let finds_blobs = known.iter().all(|&pc| frames.code.blob(pc).is_some());
        Unsupported::unless(finds_blobs, "the code cache is not laid out as expected")?;
        Ok(frames)
    }

    /// Whether a walk of the calling thread, whose stack is `truth`, gets to its bottom, and finds
    /// each interpreted frame at the right bytecode of the right method.
    pub fn walks_like(&self, peek: &Peek, thread: CurrentThread<'_>, truth: &[CallFrame]) -> bool {
        struct Places(Vec<(usize, usize)>);
        impl Witness for Places {
            fn interpreted(&mut self, method: usize, bytecode_pointer: usize) {
                self.0.push((method, bytecode_pointer));
            }
        }
        let (mut places, methods) = (Places(Vec::new()), &self.code.methods);
        let start = thread.anchor().and_then(|at| complete(thread.stack(), at));
        let key = start.and_then(|at| self.walk(thread, at, 0, truth.len() + 2, &mut places));
        let is_true = |&(method, pointer): &(usize, usize)| {
            let (id, bci) = (methods.id(peek, method), methods.bci(peek, method, pointer));
            let is_it =
                |it: &CallFrame| id == Some(it.method) && (it.bci < 0 || bci == Some(it.bci));
            truth.iter().any(is_it)
        };
        key.is_some() && places.0.iter().all(is_true)
    }

    /// The key of a thread that has left Java code. It covers at least `depth` Java frames.
    #[inline]
    pub fn key(&self, thread: CurrentThread<'_>, seed: u64, depth: usize) -> Option<u64> {
        self.key_from(
            thread,
            complete(thread.stack(), thread.anchor()?)?,
            seed,
            depth,
        )
    }

    /// The key of the frames from `at` outwards. Having one proves that they form a stack.
    pub(crate) fn key_from(
        &self,
        thread: CurrentThread<'_>,
        at: Registers,
        seed: u64,
        depth: usize,
    ) -> Option<u64> {
        self.walk(thread, at, seed, depth, &mut ())
    }

    /// `at` without its frame pointer where compiled code uses that register for data.
    #[inline]
    pub(crate) fn significant(&self, at: Registers) -> Registers {
        Registers {
            fp: if self.has_frame_pointer(at.pc) {
                at.fp
            } else {
                0
            },
            ..at
        }
    }

    #[inline]
    fn has_frame_pointer(&self, pc: usize) -> bool {
        self.code.interpreter.contains(&pc) || pc == self.call_stub_return
    }

    pub(crate) fn walk(
        &self,
        thread: CurrentThread<'_>,
        mut at: Registers,
        seed: u64,
        depth: usize,
        witness: &mut impl Witness,
    ) -> Option<u64> {
        let stack = thread.stack();
        let mut key = Key(seed, !seed);
        let mut remaining = depth + 2;
        // Return addresses lie ever higher. Stack pointers need not, in arm64's interpreter.
        let mut floor = at.sp;
        while remaining > 0 {
            let mut sp = at.sp;
            if !self.has_frame_pointer(at.pc) {
                let blob = self
                    .code
                    .witnessed_blob(at.pc, witness)
                    .filter(|blob| blob.frame_words > 0 && !blob.is_deoptimized)?;
                key.add(at.pc, blob.compile_id as usize);
                sp = sp.wrapping_add(blob.frame_words as usize * 8);
            }
            let mut word = |address: usize, index: isize| {
                let value = stack.word(address, index)?;
                witness.stack_word(address.wrapping_add_signed(index * 8), value);
                Some(value)
            };
            let mut interpreted = None;
            // Where the sender's return address and frame pointer are stored.
            let (pc_at, fp_at) = if self.code.interpreter.contains(&at.pc) {
                interpreted = Some((word(at.fp, METHOD)?, word(at.fp, self.bytecode_pointer)?));
                sp = word(at.fp, SENDER_SP)?;
                (at.fp.wrapping_add(8), at.fp)
            } else if at.pc == self.call_stub_return {
                let anchor = word(at.fp, cpu::CALL_WRAPPER)?.wrapping_add(self.wrapper_anchor);
                let field = |offset: usize| anchor.wrapping_add(offset);
                sp = word(field(thread.layout.anchor_sp), 0)?;
                if sp == 0 {
                    break;
                }
                // Neither this frame nor the stub that may lie beyond it is a Java frame.
                remaining += 2;
                let has_pc = word(field(thread.layout.anchor_pc), 0)? != 0;
                (
                    if has_pc {
                        field(thread.layout.anchor_pc)
                    } else {
                        sp.wrapping_sub(8)
                    },
                    field(thread.layout.anchor_fp),
                )
            } else {
                (sp.wrapping_sub(8), sp.wrapping_sub(16))
            };
            if pc_at < floor {
                return None;
            }
            floor = pc_at.saturating_add(8);
            // Otherwise a signed address is what native code has left behind. It proves a wrong start,
            // and `AsyncGetCallTrace` would crash on it.
            let pc = word(pc_at, 0)?;
            let pc = if self.signs_returns {
                cpu::plain(pc)
            } else {
                pc
            };
            at = Registers {
                pc,
                sp,
                fp: if self.has_frame_pointer(pc) {
                    word(fp_at, 0)?
                } else {
                    0
                },
            };
            if let Some((method, bytecode_pointer)) = interpreted {
                key.add(method, bytecode_pointer);
                witness.interpreted(method, bytecode_pointer);
            }
            remaining -= 1;
        }
        Some(key.finish())
    }

    /// Whether `at` is in the interpreter with its frame only partly built.
    pub(crate) fn is_half_built(&self, at: Registers) -> bool {
        self.code.interpreter.contains(&at.pc)
            && at.fp.wrapping_add_signed((self.bytecode_pointer - 1) * 8) < at.sp
    }
}

/// An anchor with its pc filled in.
#[inline]
pub(crate) fn complete(stack: Stack, anchor: Registers) -> Option<Registers> {
    Some(Registers {
        pc: if anchor.pc == 0 {
            cpu::plain(stack.word(anchor.sp, -1)?)
        } else {
            anchor.pc
        },
        ..anchor
    })
}

/// The frame whose sp is `sp`, from the return address and frame pointer saved below it.
#[inline(always)]
pub(crate) fn above(stack: Stack, sp: usize) -> Option<Registers> {
    Some(Registers {
        pc: cpu::plain(stack.word(sp, -1)?),
        sp,
        fp: stack.word(sp, -2)?,
    })
}
