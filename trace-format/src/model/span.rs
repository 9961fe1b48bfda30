//! What the events of spans are made of.

use bincode::{Decode, Encode};

/// Up to 24 bytes of a span's id, as little-endian words, padded with zeros. An id is no text of
/// the trace, since there are as many as there are requests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct IdPiece(pub [u64; 3]);

impl IdPiece {
    /// The longest id that is recorded whole.
    pub const MOST_ID_BYTES: usize = 42 * size_of::<Self>();

    /// The piece with the first bytes of `id`.
    pub fn of(id: &[u8]) -> Self {
        let byte = |at: usize| id.get(at).copied().unwrap_or(0);
        Self([0, 8, 16].map(|at| u64::from_le_bytes(std::array::from_fn(|n| byte(at + n)))))
    }

    /// Its bytes, without the padding.
    pub fn bytes(self) -> impl Iterator<Item = u8> {
        let bytes = self.0.into_iter().flat_map(u64::to_le_bytes);
        bytes.take_while(|&byte| byte != 0)
    }

    /// Its text. A character that two pieces share is lost.
    pub fn text(self) -> String {
        String::from_utf8_lossy(&self.bytes().collect::<Vec<_>>()).into_owned()
    }
}

/// Which threads work for a span from its beginning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub enum SpanMode {
    /// The one that begins it.
    OnThread,
    /// None. The span's name may change until it ends.
    Detached,
    /// It is a test: the thread that begins it, those that this starts, and all others as long as
    /// no other test runs.
    Test,
}
