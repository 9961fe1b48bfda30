//! The payload of a code chunk: compressed records of loaded classes.

use std::io;

use super::Invalid;
use super::compression::{Packer, Unpacker};
use super::record::{put, put_record, take, take_record};
use crate::{LoadedClass, limits};

const CLASS: u32 = 1;

/// Some loaded classes as they stand in a file. An agent keeps them so, to repeat them in each of
/// its rolled files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeList(pub(crate) Vec<u8>);

impl CodeList {
    /// Says that some loaded classes are in no list.
    pub const OMISSION: Self = Self(Vec::new());

    /// Fails if the classes are more than a chunk can hold.
    pub fn pack(classes: &[LoadedClass]) -> io::Result<Self> {
        let (mut records, mut payload) = (Vec::new(), Vec::new());
        for class in classes {
            put_record(&mut records, |out| put(out, (CLASS, class)));
        }
        Packer::new()?.pack(&[&records], &mut payload)?;
        if records.len().max(payload.len()) > limits::CHUNK_BYTES {
            return Err(io::Error::other(limits::Limit::Chunk));
        }
        payload.shrink_to_fit();
        Ok(Self(payload))
    }

    /// What it adds to a file.
    pub fn bytes(&self) -> usize {
        super::chunk::HEAD_LEN + self.0.len()
    }
}

/// The classes in `payload`; none for an [omission](CodeList::OMISSION).
pub(crate) fn decode(
    payload: &[u8],
    unpacker: &mut Unpacker,
) -> Result<Option<Vec<LoadedClass>>, Invalid> {
    if payload.is_empty() {
        return Ok(None);
    }
    let records = unpacker.unpack(payload)?;
    let (mut rest, mut classes) = (records.as_slice(), Vec::new());
    while !rest.is_empty() {
        let mut record = take_record(&mut rest)?;
        if take::<u32>(&mut record)? == CLASS {
            classes.push(take(&mut record)?);
        }
    }
    Ok(Some(classes))
}
