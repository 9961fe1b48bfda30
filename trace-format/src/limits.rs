//! The format's limits. The writer keeps within them, and the reader refuses what exceeds them.

/// Bytes in a chunk's payload, stored or decompressed.
pub const CHUNK_BYTES: usize = 4 << 20;
/// Events in a chunk.
pub const CHUNK_EVENTS: usize = 1 << 16;
/// Bytes in a name or any other text.
pub const NAME_BYTES: usize = 256 << 10;
/// Frames in a stack.
pub const STACK_DEPTH: usize = 1 << 16;
/// Distinct stacks in a recording.
pub const STACKS: usize = 2_000_000;
/// Memory that the reader spends on all definitions of a recording.
pub const DEFINITION_BYTES: usize = 512 << 20;
/// Memory that the reader spends on events that wait for a watermark. Past it, the earliest go
/// ahead without one.
pub const REORDER_BYTES: usize = 64 << 20;
/// How many times its size a recording may decompress to, beyond [`FREE_EXPANSION_BYTES`].
pub const EXPANSION: u64 = 256;
/// Decompressed bytes that any recording is allowed, however small it is.
pub const FREE_EXPANSION_BYTES: u64 = 64 << 20;

/// A limit that a trace exceeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Limit {
    #[error("a chunk is over the limit of {} MiB or {CHUNK_EVENTS} events", CHUNK_BYTES >> 20)]
    Chunk,
    #[error("a name is over the limit of {} KiB", NAME_BYTES >> 10)]
    Name,
    #[error("a stack is over the limit of {STACK_DEPTH} frames")]
    StackDepth,
    #[error("the recording is over the limit of {STACKS} distinct stacks")]
    Stacks,
    #[error("names and stacks are over the limit of {} MiB", DEFINITION_BYTES >> 20)]
    Definitions,
    #[error("the trace decompresses to over {EXPANSION} times its size, which is the limit")]
    Expansion,
}
