//! Writes JSON as it is produced, so that no line has to fit in memory.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

/// A JSON writer that keeps its first error until [`Json::end_line`], and is silent after it.
pub(super) struct Json<W> {
    out: W,
    error: Option<io::Error>,
    needs_comma: bool,
}

impl<W: Write> Json<W> {
    pub fn new(out: W) -> Self {
        Self {
            out,
            error: None,
            needs_comma: false,
        }
    }

    /// Opens an object or an array.
    pub fn open(&mut self, bracket: u8) {
        self.raw(&[bracket]);
        self.needs_comma = false;
    }

    pub fn close(&mut self, bracket: u8) {
        self.write(&[bracket]);
        self.needs_comma = true;
    }

    /// A key of ours, in two parts. It needs no escapes.
    pub fn key(&mut self, stem: &str, suffix: &str) {
        self.raw(b"\"");
        for part in [stem, suffix, "\":"] {
            self.write(part.as_bytes());
        }
        self.needs_comma = false;
    }

    pub fn value(&mut self, value: impl Serialize) {
        self.raw(b"");
        if self.error.is_none() {
            let result =
                value.serialize(&mut Serializer::with_formatter(&mut self.out, NoControls));
            self.error = result.err().map(io::Error::from);
        }
    }

    /// A value that is JSON already.
    pub fn raw(&mut self, json: &[u8]) {
        if std::mem::replace(&mut self.needs_comma, true) {
            self.write(b",");
        }
        self.write(json);
    }

    pub fn end_line(&mut self) -> io::Result<()> {
        self.write(b"\n");
        self.needs_comma = false;
        self.error.take().map_or(Ok(()), Err)
    }

    fn write(&mut self, bytes: &[u8]) {
        if self.error.is_none() {
            self.error = self.out.write_all(bytes).err();
        }
    }
}

/// Also escapes what JSON allows but a terminal obeys or a script takes for the end of a line.
struct NoControls;

impl Formatter for NoControls {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        let is_special = |c: char| {
            c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
        };
        let mut written = 0;
        if !text.is_ascii() || text.contains('\x7F') {
            for (at, c) in text.char_indices().filter(|&(_, c)| is_special(c)) {
                write!(out, "{}\\u{:04x}", &text[written..at], u32::from(c))?;
                written = at + c.len_utf8();
            }
        }
        out.write_all(&text.as_bytes()[written..])
    }
}
