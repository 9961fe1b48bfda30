//! The bytes of one file or stream, decompressed if need be, with a window to look ahead in.

use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::read::MultiGzDecoder;

const MAGIC_BYTES: u64 = 4;
const READ_BYTES: usize = 16 << 10;

pub(super) struct Input {
    reader: Box<dyn Read + Send>,
    /// Bytes taken from the source. Shared, because a decoder owns the source.
    source_bytes: Arc<AtomicU64>,
    buffer: Vec<u8>,
    start: usize,
    offset: u64,
    /// Set by the first failure, after which the input acts as if it had ended.
    pub error: Option<io::Error>,
}

impl Input {
    pub fn new(source: impl Read + Send + 'static) -> io::Result<Self> {
        let source_bytes = Arc::<AtomicU64>::default();
        let mut source = Counted(source, Arc::clone(&source_bytes));
        let mut magic = Vec::new();
        source.by_ref().take(MAGIC_BYTES).read_to_end(&mut magic)?;
        let source = Cursor::new(magic.clone()).chain(source);
        Ok(Self {
            reader: match magic[..] {
                [0x1F, 0x8B, ..] => Box::new(MultiGzDecoder::new(source)),
                // `pzstd` begins with a skippable frame.
                [0x28, 0xB5, 0x2F, 0xFD] | [0x50..=0x5F, 0x2A, 0x4D, 0x18] => {
                    Box::new(zstd::Decoder::new(source)?)
                }
                _ => Box::new(source),
            },
            source_bytes,
            buffer: Vec::new(),
            start: 0,
            offset: 0,
            error: None,
        })
    }

    /// All bytes in the window, which are at least `len` unless the input has no more for now.
    pub fn peek(&mut self, len: usize) -> &[u8] {
        while self.window().len() < len && self.error.is_none() {
            // Moving the window only when it has passed its own length keeps the work linear.
            if self.start >= self.window().len() {
                self.buffer.drain(..self.start);
                self.start = 0;
            }
            let filled = self.buffer.len();
            let wanted = (len - self.window().len()).clamp(READ_BYTES, 16 * READ_BYTES);
            self.buffer.resize(filled + wanted, 0);
            let result = self.reader.read(&mut self.buffer[filled..]);
            self.buffer
                .truncate(filled + result.as_ref().map_or(0, |&read| read));
            match result {
                Ok(0) => break,
                Err(error) if error.kind() != io::ErrorKind::Interrupted => {
                    self.error = Some(error)
                }
                _ => {}
            }
        }
        self.window()
    }

    pub fn window(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// Moves past `len` bytes of the window, and returns them.
    pub fn consume(&mut self, len: usize) -> &[u8] {
        self.start += len;
        self.offset += len as u64;
        &self.buffer[self.start - len..self.start]
    }

    /// Where the window starts.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// How much of the source has been read, before any decompression.
    pub fn source_bytes(&self) -> u64 {
        self.source_bytes.load(Ordering::Relaxed)
    }
}

struct Counted<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        self.1.fetch_add(read as u64, Ordering::Relaxed);
        Ok(read)
    }
}
