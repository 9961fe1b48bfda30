//! Fields of Java objects, read without the JVM's help where JNI may not be called.
//!
//! A read races with the collector unless the calling thread is in Java or VM code, and may then
//! give garbage, though it never faults. Collectors that move objects while threads run are refused.

use crate::{Peek, Tables, Unsupported};

/// Where a field is within its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeapField(pub usize);

/// How references are stored in this JVM's heap.
pub struct Heap {
    peek: &'static Peek,
    /// The base and shift of compressed references.
    compressed: Option<(usize, u32)>,
}

impl Heap {
    /// Learns the encoding.
    pub fn new(tables: &Tables, peek: &'static Peek) -> Result<Self, Unsupported> {
        let is_concurrent = tables.flag("UseZGC") || tables.flag("UseShenandoahGC");
        Unsupported::unless(
            !is_concurrent,
            "the collector moves objects while threads run",
        )?;
        let base = tables.value(&[
            "CompressedOops::_base",
            "CompressedOops::_narrow_oop._base",
            "Universe::_narrow_oop._base",
        ])?;
        let shift = tables.value(&[
            "CompressedOops::_shift",
            "CompressedOops::_narrow_oop._shift",
            "Universe::_narrow_oop._shift",
        ])?;
        Ok(Self {
            peek,
            compressed: tables.flag("UseCompressedOops").then_some((base, shift)),
        })
    }

    /// The object behind a JNI reference or one of the VM's own handles, whose low bits are its kind.
    pub fn resolve(&self, handle: usize) -> Option<usize> {
        self.peek.word(handle & !3).filter(|&object| object != 0)
    }

    /// The object that a field refers to.
    pub fn object(&self, object: usize, field: HeapField) -> Option<usize> {
        let address = object.checked_add(field.0)?;
        match self.compressed {
            Some((base, shift)) => self
                .peek
                .int(address)
                .filter(|&narrow| narrow != 0)
                .map(|narrow| base + ((narrow as usize) << shift)),
            None => self.peek.word(address).filter(|&object| object != 0),
        }
    }

    /// What the first `size` bytes of an object would refer to, were they all references.
    pub(crate) fn references(&self, object: usize, size: usize) -> impl Iterator<Item = usize> {
        let width = if self.compressed.is_some() { 4 } else { 8 };
        (0..size)
            .step_by(width)
            .filter_map(move |offset| self.object(object, HeapField(offset)))
    }

    /// The value of a `long` field.
    pub fn long(&self, object: usize, field: HeapField) -> Option<u64> {
        self.peek
            .word(object.checked_add(field.0)?)
            .map(|value| value as u64)
    }
}
