//! The framing of a file: a preamble, then chunks. All integers here are little-endian.
//!
//! ```text
//! preamble  0 magic   8 version
//! chunk     0 sync    4 type   5 flags   6 sequence   10 epoch   14 watermark   22 latest
//!          30 payload length   34 payload CRC   38 head CRC   42 payload...
//! ```

use serde::{Deserialize, Serialize};

use super::FORMAT_VERSION;
use crate::{EndReason, Nanos};

/// The first bytes of every trace.
pub const MAGIC: [u8; 8] = *b"EVTRACE\0";
pub(crate) const PREAMBLE_LEN: usize = 12;
/// Starts every chunk, so that a reader finds the next one after damage. Not valid UTF-8.
pub(crate) const SYNC: [u8; 4] = [0xE7, 0xC4, 0xFE, 0x9A];
pub(crate) const HEAD_LEN: usize = 42;
const CHECKED_LEN: usize = HEAD_LEN - 4;
const ENDS_FLUSH: u8 = 1;

/// What a chunk's payload is. Readers skip the types that they do not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ChunkType(pub u8);

impl ChunkType {
    pub const HEADER: Self = Self(1);
    pub const DEFINITIONS: Self = Self(2);
    pub const EVENTS: Self = Self(3);
    pub const END: Self = Self(4);
    pub const CODE: Self = Self(5);
}

/// What stands before a payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ChunkHead {
    pub chunk_type: ChunkType,
    /// Whether the file now has everything that the writer had been given.
    pub ends_flush: bool,
    /// The chunk's place in its file, from 0.
    pub sequence: u32,
    pub epoch: u32,
    /// No event in a later chunk is earlier.
    pub watermark: Nanos,
    /// No event in an earlier chunk is later, which dates the end of a damaged stretch.
    pub latest: Nanos,
    pub payload_len: u32,
    pub payload_crc: u32,
}

/// The payload of an end chunk.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct End {
    pub reason: EndReason,
    pub end_ns: u64,
}

pub(crate) fn preamble() -> Vec<u8> {
    [&MAGIC[..], &FORMAT_VERSION.to_le_bytes()].concat()
}

impl ChunkHead {
    pub fn encode(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend(SYNC);
        out.push(self.chunk_type.0);
        out.push(if self.ends_flush { ENDS_FLUSH } else { 0 });
        out.extend(self.sequence.to_le_bytes());
        out.extend(self.epoch.to_le_bytes());
        out.extend(self.watermark.0.to_le_bytes());
        out.extend(self.latest.0.to_le_bytes());
        out.extend(self.payload_len.to_le_bytes());
        out.extend(self.payload_crc.to_le_bytes());
        let crc = head_crc(&out[start..]);
        out.extend(crc.to_le_bytes());
    }

    /// The head at the start of `bytes`, if there is an intact one.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let u32_at = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
        let u64_at = |at: usize| Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
        if !bytes.starts_with(&SYNC) || u32_at(CHECKED_LEN)? != head_crc(&bytes[..CHECKED_LEN]) {
            return None;
        }
        Some(Self {
            chunk_type: ChunkType(bytes[4]),
            ends_flush: bytes[5] & ENDS_FLUSH != 0,
            sequence: u32_at(6)?,
            epoch: u32_at(10)?,
            watermark: Nanos(u64_at(14)?),
            latest: Nanos(u64_at(22)?),
            payload_len: u32_at(30)?,
            payload_crc: u32_at(34)?,
        })
    }
}

/// Covers the version too, which tells a flipped version number from a newer format.
fn head_crc(checked: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&FORMAT_VERSION.to_le_bytes());
    hasher.update(checked);
    hasher.finalize()
}
