//! One trace file as a series of intact chunks, with the damage between them stepped over.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::input::Input;
use super::problem::Error;
use crate::limits::{self, Limit};
use crate::wire::chunk::{ChunkHead, ChunkType, HEAD_LEN, MAGIC, PREAMBLE_LEN, SYNC};
use crate::{FORMAT_VERSION, Header};

const JFR_MAGIC: &[u8] = b"FLR\0";

/// What comes next in a file.
pub(super) enum Found {
    /// An intact chunk, at the file's offset. [`TraceFile::take_payload`] moves past it.
    Chunk(ChunkHead),
    /// No whole chunk, at least for now.
    Nothing,
    Over(Limit),
}

pub(super) struct TraceFile {
    pub path: PathBuf,
    pub input: Input,
    /// Absent if it is damaged.
    pub header: Option<Header>,
    /// Where the damage starts that has been stepped over and not yet reported.
    pub damaged_from: Option<u64>,
    /// Bytes checksummed in vain. Forged heads with overlapping payloads would make that quadratic.
    wasted: u64,
}

impl TraceFile {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = File::open(path).map_err(|cause| Error::Io {
            path: path.into(),
            cause,
        })?;
        Self::new(path.into(), file)
    }

    pub fn new(path: PathBuf, source: impl Read + Send + 'static) -> Result<Self, Error> {
        let input = match Input::new(source) {
            Ok(input) => input,
            Err(cause) => return Err(Error::Io { path, cause }),
        };
        let mut file = Self {
            path,
            input,
            header: None,
            damaged_from: None,
            wasted: 0,
        };
        file.read_start()?;
        Ok(file)
    }

    /// Reads as far as the first intact chunk, which stays unread.
    pub fn read_start(&mut self) -> Result<(), Error> {
        self.header = None;
        self.read_preamble()?;
        match self.find_chunk(true) {
            Found::Chunk(head) if head.chunk_type == ChunkType::HEADER => {
                let payload = &self.input.window()[HEAD_LEN..][..head.payload_len as usize];
                self.header = serde_json::from_slice(payload).ok();
            }
            Found::Chunk(_) => {}
            Found::Nothing => return Err(self.unreadable()),
            Found::Over(limit) => {
                return Err(Error::Refused {
                    offset: self.input.offset(),
                    path: self.path.clone(),
                    limit,
                });
            }
        }
        Ok(())
    }

    fn read_preamble(&mut self) -> Result<(), Error> {
        let path = self.path.clone();
        // A zeroed or overwritten first block of the disk need not cost the rest.
        const SEARCHED: usize = 128 << 10;
        let start = self.input.peek(PREAMBLE_LEN + HEAD_LEN);
        let version = start
            .strip_prefix(&MAGIC)
            .and_then(|rest| rest.first_chunk());
        let version = version.map(|bytes| u32::from_le_bytes(*bytes));
        if version == Some(FORMAT_VERSION) {
            self.input.consume(PREAMBLE_LEN);
            return Ok(());
        }
        let start = self.input.peek(SEARCHED);
        let start = &start[..start.len().min(SEARCHED)];
        let first_head = (0..start.len()).find(|&at| ChunkHead::decode(&start[at..]).is_some());
        // A preamble further in belongs to a trace inside something else, such as a tar file.
        let is_embedded =
            |at: usize| at > PREAMBLE_LEN && start[at - PREAMBLE_LEN..].starts_with(&MAGIC);
        if first_head.is_some_and(|at| !is_embedded(at)) {
            self.damaged_from = Some(0);
            return Ok(());
        }
        let is_empty = start.is_empty();
        let is_jfr = start.starts_with(JFR_MAGIC);
        let is_ours = MAGIC.starts_with(&start[..start.len().min(MAGIC.len())]);
        Err(match version {
            Some(version) if version > FORMAT_VERSION => Error::NewerFormat { path, version },
            _ if is_empty && self.input.error.is_none() => Error::Empty { path },
            _ if is_ours => self.unreadable(),
            _ if is_jfr => Error::Jfr { path },
            _ => Error::NotATrace { path },
        })
    }

    fn unreadable(&mut self) -> Error {
        let path = self.path.clone();
        match self.input.error.take() {
            Some(cause) => Error::Io { path, cause },
            None => Error::Unreadable {
                path,
                len: self.input.offset() + self.input.window().len() as u64,
            },
        }
    }

    /// Moves to the next intact chunk. Unless the file `is_final`, one that is not all there yet
    /// is waited for.
    pub fn find_chunk(&mut self, is_final: bool) -> Found {
        loop {
            let allowed =
                limits::FREE_EXPANSION_BYTES + limits::EXPANSION * self.input.source_bytes();
            if self.input.offset() + self.wasted > allowed {
                return Found::Over(Limit::Expansion);
            }
            let window = self.input.peek(HEAD_LEN);
            if window.len() < HEAD_LEN {
                return Found::Nothing;
            }
            if let Some(head) = ChunkHead::decode(window) {
                let len = head.payload_len as usize;
                if len > limits::CHUNK_BYTES {
                    return Found::Over(Limit::Chunk);
                }
                let rest = &self.input.peek(HEAD_LEN + len)[HEAD_LEN..];
                match rest.get(..len) {
                    Some(payload) if crc32fast::hash(payload) == head.payload_crc => {
                        return Found::Chunk(head);
                    }
                    // A chunk that was half written can have whole ones after it.
                    None if !is_final || find_sync(rest).is_none() => return Found::Nothing,
                    _ => self.wasted += len as u64,
                }
            }
            self.damaged_from.get_or_insert(self.input.offset());
            let window = self.input.window();
            let skipped = find_sync(&window[1..]).map_or(window.len() - SYNC.len(), |at| at + 1);
            self.input.consume(skipped);
        }
    }

    pub fn take_payload(&mut self, head: &ChunkHead) -> &[u8] {
        &self.input.consume(HEAD_LEN + head.payload_len as usize)[HEAD_LEN..]
    }
}

fn find_sync(bytes: &[u8]) -> Option<usize> {
    bytes.windows(SYNC.len()).position(|window| window == SYNC)
}
