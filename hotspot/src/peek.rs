//! Reads this process's memory through the kernel, so that a stale address gives an error and never
//! a crash. A read takes about a microsecond, and is safe in a signal handler.
//!
//! This uses `/proc/self/mem` and not `process_vm_readv`, for which a seccomp filter may kill.

use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::Unsupported;

/// The means to read any address.
pub struct Peek(File);

impl Peek {
    /// Opens the process's memory, and checks that it reads back.
    pub fn open() -> Result<Self, Unsupported> {
        let file = File::open("/proc/self/mem")
            .map_err(|error| Unsupported(format!("/proc/self/mem: {error}")))?;
        let (peek, known) = (Self(file), std::hint::black_box(0x5eed_usize));
        Unsupported::unless(
            peek.word(&raw const known as usize) == Some(known),
            "/proc/self/mem reads wrongly",
        )?;
        Ok(peek)
    }

    pub(crate) fn bytes<const N: usize>(&self, address: usize) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        (self.0.read_at(&mut bytes, address as u64).ok()? == N).then_some(bytes)
    }

    pub(crate) fn range(&self, address: usize, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        (self.0.read_at(&mut bytes, address as u64).ok()? == length).then_some(bytes)
    }

    /// The words within `length` bytes.
    pub(crate) fn words(&self, address: usize, length: usize) -> Option<Vec<usize>> {
        let bytes = self.range(address, length)?;
        Some(
            bytes
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(usize::from_ne_bytes)
                .collect(),
        )
    }

    pub(crate) fn word(&self, address: usize) -> Option<usize> {
        self.bytes(address).map(usize::from_ne_bytes)
    }

    pub(crate) fn int(&self, address: usize) -> Option<u32> {
        self.bytes(address).map(u32::from_ne_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::Peek;

    #[test]
    fn an_unmapped_address_reads_as_nothing() {
        let peek = Peek::open().unwrap();
        assert_eq!(peek.word(8), None);
        assert_eq!(peek.word(usize::MAX - 7), None);
    }
}
