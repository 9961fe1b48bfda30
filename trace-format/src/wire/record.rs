//! Records: a length, a type, then fields, all in bincode's varint encoding. The length lets a
//! reader pass over a type that it does not know, and over fields added at the end of one it does.

use bincode::config::{self, Configuration, LittleEndian, Varint};
use bincode::error::DecodeError;
use bincode::{Decode, Encode};

use super::Invalid;
use crate::limits::{self, Limit};

/// The limit keeps a forged length from reserving more than a chunk could hold.
const CONFIG: Configuration<LittleEndian, Varint, config::Limit<{ limits::CHUNK_BYTES }>> =
    config::standard().with_limit();

/// Appends one value.
pub(crate) fn put(out: &mut Vec<u8>, value: impl Encode) {
    bincode::encode_into_std_write(value, out, CONFIG).expect("a Vec takes any bytes");
}

/// Appends a record whose type and fields `body` writes.
pub(crate) fn put_record(out: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    body(out);
    let body_len = out.len() - start;
    put(out, body_len as u32);
    let prefix_len = out.len() - start - body_len;
    out[start..].rotate_right(prefix_len);
}

/// Takes one value off the front of `bytes`.
pub(crate) fn take<T: Decode<()>>(bytes: &mut &[u8]) -> Result<T, Invalid> {
    match bincode::decode_from_slice(bytes, CONFIG) {
        Ok((value, used)) => {
            *bytes = &bytes[used..];
            Ok(value)
        }
        // A stack's depth is checked beforehand, which leaves only text with a length.
        Err(DecodeError::LimitExceeded) => Err(Limit::Name.into()),
        Err(_) => Err(Invalid::Malformed),
    }
}

/// Takes one record's type and fields off the front of `bytes`.
pub(crate) fn take_record<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8], Invalid> {
    let len: u32 = take(bytes)?;
    bytes.split_off(..len as usize).ok_or(Invalid::Malformed)
}
