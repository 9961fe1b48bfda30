//! Compressed data: its decompressed length as a `u32`, then any number of zstd frames.

use std::io::{self, Cursor};

use super::Invalid;
use crate::limits::{self, Limit};

/// The fastest level that still codes entropy, which is where time deltas shrink.
const LEVEL: i32 = 1;

pub(crate) struct Packer(zstd::bulk::Compressor<'static>);

impl Packer {
    pub fn new() -> io::Result<Self> {
        zstd::bulk::Compressor::new(LEVEL).map(Self)
    }

    /// Appends `parts` to `out`, each in a frame of its own so that it gets its own statistics.
    pub fn pack(&mut self, parts: &[&[u8]], out: &mut Vec<u8>) -> io::Result<()> {
        let total: usize = parts.iter().map(|part| part.len()).sum();
        out.extend((total as u32).to_le_bytes());
        for part in parts {
            out.reserve(zstd::zstd_safe::compress_bound(part.len()));
            let end = out.len() as u64;
            let mut tail = Cursor::new(&mut *out);
            tail.set_position(end);
            self.0.compress_to_buffer(part, &mut tail)?;
        }
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Unpacker {
    context: zstd::bulk::Decompressor<'static>,
    /// All bytes asked for so far.
    pub produced: u64,
}

impl Unpacker {
    pub fn unpack(&mut self, packed: &[u8]) -> Result<Vec<u8>, Invalid> {
        let (len, frames) = packed.split_first_chunk().ok_or(Invalid::Malformed)?;
        let len = u32::from_le_bytes(*len) as usize;
        if len > limits::CHUNK_BYTES {
            return Err(Limit::Chunk.into());
        }
        self.produced += len as u64;
        let mut out = Vec::with_capacity(len);
        match self.context.decompress_to_buffer(frames, &mut out) {
            Ok(written) if written == len => Ok(out),
            _ => Err(Invalid::Malformed),
        }
    }
}
