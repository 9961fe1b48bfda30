//! The bytes of a trace, in both directions. `docs/internals/format.md` specifies them.

pub(crate) mod chunk;
pub(crate) mod code;
pub(crate) mod compression;
pub(crate) mod definition;
pub(crate) mod event;
mod field;
pub(crate) mod record;

use crate::limits::Limit;

/// The version of the format that this build writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

/// Why a payload with a good checksum cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Invalid {
    /// It does not follow the format.
    Malformed,
    /// It is past a limit.
    Over(Limit),
}

impl From<Limit> for Invalid {
    fn from(limit: Limit) -> Self {
        Self::Over(limit)
    }
}
