//! The code cache: which blob of generated code holds an address.
//!
//! Its committed memory only grows, so reads within it never fault. What they find is reliable only
//! for code that is on the calling thread's stack.

use std::ffi::CStr;
use std::ops::Range;

use crate::cpu::Code;
use crate::methods::Methods;
use crate::{Peek, Tables, Unsupported, read};

/// Hears of every word on which a walk's result depends.
pub(crate) trait Witness {
    #[inline(always)]
    fn stack_word(&mut self, _address: usize, _value: usize) {}
    #[inline(always)]
    fn code_word(&mut self, _address: usize) {}
    #[inline(always)]
    fn interpreted(&mut self, _method: usize, _bytecode_pointer: usize) {}
}

impl Witness for () {}

/// One of the cache's heaps.
struct CodeHeap {
    reserved: Range<usize>,
    /// Where the end of the committed part is stored.
    high_at: usize,
    /// One byte for each segment: how far back to step towards the start of its block.
    segment_map: usize,
    /// Where the end of the map's committed part is stored.
    map_high_at: usize,
    segment_shift: u32,
}

/// How a compiled method says where its deoptimization handlers are.
#[derive(Clone, Copy)]
enum Handlers {
    Addresses([usize; 2]),
    Offsets([usize; 2]),
}

/// The layout of the code cache in this JVM.
pub(crate) struct CodeCache {
    heaps: Vec<CodeHeap>,
    pub(crate) interpreter: Range<usize>,
    block_header: usize,
    /// Within a block's header: whether it has not been freed.
    used: usize,
    name: usize,
    size: usize,
    frame_size: usize,
    compile_id: usize,
    method: usize,
    pub(crate) methods: Methods,
    tier: usize,
    handlers: Handlers,
}

/// A piece of generated code.
#[derive(Clone, Copy)]
pub(crate) struct Blob {
    address: usize,
    size: usize,
    /// The words in its frame; not positive if it has no fixed frame.
    pub(crate) frame_words: i32,
    /// Unique to one compilation. For a stub, some bytes that never change.
    pub(crate) compile_id: u32,
    /// Whether the address is a deoptimization handler, which hides where the frame really is.
    pub(crate) is_deoptimized: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BlobKind {
    /// A compiled method, or a native method's wrapper.
    Method,
    /// Where compiled code stops for a safepoint.
    SafepointPoll,
    Stub,
}

impl CodeCache {
    pub(crate) fn new(tables: &Tables) -> Result<Self, Unsupported> {
        /// From JDK 26 on, method handles have no handler of their own.
        const ONLY_HANDLER: &str = "nmethod::_deopt_handler_entry_offset";
        let pair = |one: &[&str], other: &[&str]| {
            Ok::<_, Unsupported>([tables.place::<i32>(one)?, tables.place::<i32>(other)?])
        };
        let addresses = pair(
            &["CompiledMethod::_deopt_handler_begin"],
            &["CompiledMethod::_deopt_mh_handler_begin"],
        );
        let offsets = pair(
            &[
                "nmethod::_deopt_handler_offset",
                "nmethod::_deoptimize_offset",
                ONLY_HANDLER,
            ],
            &[
                "nmethod::_deopt_mh_handler_offset",
                "nmethod::_deoptimize_mh_offset",
                ONLY_HANDLER,
            ],
        );
        Ok(Self {
            heaps: heap_addresses(tables)?
                .into_iter()
                .map(|heap| CodeHeap::new(tables, heap))
                .collect::<Result<_, _>>()?,
            interpreter: interpreter(tables)?,
            block_header: tables.get(&["HeapBlock"])?,
            used: tables.get(&["HeapBlock::Header::_used"])?,
            name: tables.get(&["CodeBlob::_name"])?,
            size: tables.place::<i32>(&["CodeBlob::_size"])?,
            frame_size: tables.place::<i32>(&["CodeBlob::_frame_size"])?,
            compile_id: tables.place::<i32>(&["nmethod::_compile_id"])?,
            method: tables.get(&["nmethod::_method", "CompiledMethod::_method"])?,
            methods: Methods::new(tables)?,
            tier: tables.get(&["nmethod::_comp_level"])?,
            handlers: addresses
                .map(Handlers::Addresses)
                .or(offsets.map(Handlers::Offsets))?,
        })
    }

    #[inline]
    pub(crate) fn contains(&self, pc: usize) -> bool {
        self.heaps.iter().any(|heap| heap.reserved.contains(&pc))
    }

    /// The blob that holds `pc`.
    pub(crate) fn blob(&self, pc: usize) -> Option<Blob> {
        self.witnessed_blob(pc, &mut ())
    }

    /// While the way to the blob and its compile id stay the same, so does all else about it.
    #[inline(always)]
    pub(crate) fn witnessed_blob(&self, pc: usize, witness: &mut impl Witness) -> Option<Blob> {
        const FREE: u8 = 0xff;
        let heap = self.heaps.iter().find(|heap| heap.reserved.contains(&pc))?;
        let high = heap.high();
        if pc >= high {
            return None;
        }
        let mut segment = (pc - heap.reserved.start) >> heap.segment_shift;
        loop {
            // SAFETY: the map covers every committed segment.
            let step = unsafe { read::<u8>(heap.segment_map + segment) };
            witness.code_word(heap.segment_map + segment);
            match step {
                0 => break,
                FREE => return None,
                back => segment = segment.checked_sub(back.into())?,
            }
        }
        let address = heap.reserved.start + (segment << heap.segment_shift) + self.block_header;
        (address + self.compile_id + 4 <= high).then_some(())?;
        // SAFETY: the block's header precedes that.
        (unsafe { read::<u8>(address - self.block_header + self.used) } != 0).then_some(())?;
        witness.code_word(address + self.compile_id);
        // SAFETY: the compile id is the last field read, and is committed.
        unsafe { self.describe(address, pc) }
    }

    /// # Safety
    /// A compiled method's header at `address` would be in committed memory.
    #[inline(always)]
    unsafe fn describe(&self, address: usize, pc: usize) -> Option<Blob> {
        // SAFETY: the caller's promise.
        let int = |offset: usize| unsafe { read::<i32>(address + offset) };
        let size = usize::try_from(int(self.size))
            .ok()
            .filter(|&size| pc.wrapping_sub(address) < size)?;
        let is_deoptimized = match self.handlers {
            // SAFETY: the caller's promise.
            Handlers::Addresses(fields) => fields
                .iter()
                .any(|field| unsafe { read::<usize>(address + field) } == pc),
            Handlers::Offsets(fields) => fields
                .iter()
                .any(|&field| int(field) as usize == pc - address),
        };
        let compile_id = if size > self.compile_id + 4 {
            int(self.compile_id) as u32
        } else {
            0
        };
        Some(Blob {
            address,
            size,
            frame_words: int(self.frame_size),
            compile_id,
            is_deoptimized,
        })
    }

    pub(crate) fn kind(&self, peek: &Peek, blob: Blob) -> BlobKind {
        // SAFETY: the header is committed.
        let name = peek
            .bytes::<16>(unsafe { read(blob.address + self.name) })
            .unwrap_or_default();
        match CStr::from_bytes_until_nul(&name).map(CStr::to_bytes) {
            Ok(b"nmethod" | b"native nmethod") => BlobKind::Method,
            Ok(b"SafepointBlob") => BlobKind::SafepointPoll,
            _ => BlobKind::Stub,
        }
    }

    /// The instructions of a blob, if C2 has compiled it.
    ///
    /// # Safety
    /// The blob has a frame on the calling thread's stack.
    pub(crate) unsafe fn optimized(&self, peek: &Peek, blob: Blob) -> Option<impl Code> {
        const C2: u8 = 4;
        (self.kind(peek, blob) == BlobKind::Method).then_some(())?;
        // SAFETY: a field of a live compiled method. Whatever its width, the low byte comes first.
        (unsafe { read::<u8>(blob.address + self.tier) } == C2).then_some(Running(self, blob))
    }

    /// The id of the method that a blob is the code of.
    pub(crate) fn method_id(&self, peek: &Peek, blob: Blob) -> Option<usize> {
        self.methods
            .id(peek, peek.word(blob.address + self.method)?)
    }

    /// The id of the newest compilation in the cache. The JIT works on meanwhile, so it is a guess.
    pub(crate) fn newest_compile_id(&self, peek: &Peek) -> u32 {
        let mut newest = 0;
        for heap in &self.heaps {
            let mut block = heap.reserved.start;
            while block < heap.high() {
                let blob = self
                    .blob(block + self.block_header)
                    .filter(|blob| blob.compile_id > newest);
                newest = blob
                    .filter(|&blob| self.kind(peek, blob) == BlobKind::Method)
                    .map_or(newest, |blob| blob.compile_id);
                // SAFETY: the block is committed, and begins with its length in segments.
                match unsafe { read::<u32>(block) } {
                    0 => break,
                    segments => block += (segments as usize) << heap.segment_shift,
                }
            }
        }
        newest
    }
}

/// A compiled method that cannot be freed.
struct Running<'a>(&'a CodeCache, Blob);

impl Code for Running<'_> {
    fn byte(&self, address: usize) -> Option<u8> {
        // SAFETY: the address is within the blob, which is alive.
        (address.wrapping_sub(self.1.address) < self.1.size).then(|| unsafe { read(address) })
    }

    fn has_frame(&self, target: usize) -> bool {
        self.0.blob(target).is_some_and(|blob| blob.frame_words > 0)
    }
}

impl CodeHeap {
    fn new(tables: &Tables, heap: usize) -> Result<Self, Unsupported> {
        let (memory, map) = (
            heap + tables.get(&["CodeHeap::_memory"])?,
            heap + tables.get(&["CodeHeap::_segmap"])?,
        );
        let word = |space: usize, field| {
            // SAFETY: each address is that of a field of a live `CodeHeap`.
            Ok::<usize, Unsupported>(unsafe { read(space + tables.get(&[field])?) })
        };
        Ok(Self {
            reserved: word(memory, "VirtualSpace::_low")?
                ..word(memory, "VirtualSpace::_high_boundary")?,
            high_at: memory + tables.get(&["VirtualSpace::_high"])?,
            segment_map: word(map, "VirtualSpace::_low")?,
            map_high_at: map + tables.get(&["VirtualSpace::_high"])?,
            // SAFETY: as above.
            segment_shift: unsafe { read(heap + tables.get(&["CodeHeap::_log2_segment_size"])?) },
        })
    }

    /// The end of the part that is committed along with its segment map, which follows the code.
    #[inline(always)]
    fn high(&self) -> usize {
        // SAFETY: fields of a `CodeHeap`, which is never freed.
        let (code, map): (usize, usize) = unsafe { (read(self.high_at), read(self.map_high_at)) };
        code.min(self.reserved.start + ((map - self.segment_map) << self.segment_shift))
    }
}

fn heap_addresses(tables: &Tables) -> Result<Vec<usize>, Unsupported> {
    if let Ok(only) = tables.value(&["CodeCache::_heap"]) {
        return Ok(vec![only]);
    }
    let array: usize = tables.value(&["CodeCache::_heaps"])?;
    // SAFETY: a field of a live array.
    let length: i32 = unsafe {
        read(array + tables.get(&["GrowableArrayBase::_len", "GenericGrowableArray::_len"])?)
    };
    // SAFETY: as above.
    let items: usize = unsafe { read(array + tables.get(&["GrowableArray<int>::_data"])?) };
    // SAFETY: the array has that many pointers.
    Ok((0..length as usize)
        .map(|index| unsafe { read(items + index * 8) })
        .collect())
}

fn interpreter(tables: &Tables) -> Result<Range<usize>, Unsupported> {
    let queue: usize = tables.value(&["AbstractInterpreter::_code"])?;
    // SAFETY: a field of the live queue.
    let start: usize = unsafe { read(queue + tables.get(&["StubQueue::_stub_buffer"])?) };
    // SAFETY: as above.
    let length: i32 = unsafe { read(queue + tables.get(&["StubQueue::_buffer_limit"])?) };
    Ok(start..start + length as usize)
}
