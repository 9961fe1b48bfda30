//! Reads the lines of the tags `safepoint` and `monitorinflation`, decorated with `timenanos`.
//!
//! ```text
//! 11   [9ns] Entering safepoint region: ThreadDump
//!      [9ns] Total time for which application threads were stopped: 0.0001039 seconds, ...
//!      [9ns] Inflating object 0x1 , mark 0x2 , type a.B
//! 17+  [9ns] Safepoint "ThreadDump", Time since last: 4 ns, ..., Total: 5 ns
//!      [9ns] inflate(has_locker): object=0x1, mark=0x2, type='a.B'
//! ```
//!
//! Any other line is ignored, and no input makes the parser panic or grow.

use super::{NO_OPERATION, Record};

/// Above the longest class name that the JVM allows.
const MAX_LINE: usize = 1 << 17;

/// A stamp that is later than the line's own arithmetic by more than this means that lines were
/// dropped, as asynchronous logging may do, and not that this one was written late.
const MAX_LAG_NS: u64 = 100_000_000;

/// Turns the bytes of a log into records.
#[derive(Debug, Default)]
pub struct Parser {
    /// The start of a line whose end has not come yet.
    line: Vec<u8>,
    /// The operation of the safepoint that JDK 11 has entered.
    entered: Option<String>,
    last_end_ns: Option<u64>,
}

impl Parser {
    /// Takes the next bytes, cut anywhere, and reports what the lines that they complete say.
    pub fn feed(&mut self, bytes: &[u8], mut found: impl FnMut(Record)) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let room = MAX_LINE - self.line.len();
            self.line.extend(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                let mut line = std::mem::take(&mut self.line);
                if let Some(record) = self.parse(String::from_utf8_lossy(&line).trim_end()) {
                    found(record);
                }
                line.clear();
                self.line = line;
            }
        }
    }

    fn parse(&mut self, line: &str) -> Option<Record> {
        let (stamp, message) = line.strip_prefix('[')?.split_once(']')?;
        let time_ns = stamp.trim().strip_suffix("ns")?.parse().ok()?;
        let message = message.trim_start();
        if let Some(rest) = message.strip_prefix("Safepoint \"") {
            self.safepoint(time_ns, rest)
        } else if let Some(operation) = message.strip_prefix("Entering safepoint region: ") {
            self.entered = Some(operation.to_owned());
            None
        } else if message.starts_with("Total time for which application threads were stopped") {
            self.safepoint_of_11(time_ns, message)
        } else if message.starts_with("inflate") || message.starts_with("Inflating object") {
            class(message).map(|class| Record::Inflate { class, time_ns })
        } else if message.starts_with("deflate_monitor") || message.starts_with("Deflating object")
        {
            class(message).map(|class| Record::Deflate { class, time_ns })
        } else {
            None
        }
    }

    /// The line is stamped after the threads run again, which can be milliseconds late. Its spans
    /// are exact, so each end follows from the one before, and the least late stamp anchors them.
    fn safepoint(&mut self, stamp_ns: u64, rest: &str) -> Option<Record> {
        let (operation, spans) = rest.split_once('"')?;
        let total: u64 = word_after(spans, "Total: ")?.parse().ok()?;
        let since_last: Option<u64> =
            word_after(spans, "Time since last: ").and_then(|word| word.parse().ok());
        let end_ns = self
            .last_end_ns
            .and_then(|last| last.checked_add(since_last?)?.checked_add(total))
            .filter(|&end| end <= stamp_ns && stamp_ns - end <= MAX_LAG_NS)
            .unwrap_or(stamp_ns);
        Some(self.ended(operation.to_owned(), 1, end_ns, total))
    }

    fn safepoint_of_11(&mut self, end_ns: u64, message: &str) -> Option<Record> {
        // The JVM prints the number in the user's locale.
        let seconds = word_after(message, "stopped: ")?.replace(',', ".");
        let total = (seconds.parse::<f64>().ok()? * 1e9).round() as u64;
        let operation = self
            .entered
            .take()
            .unwrap_or_else(|| NO_OPERATION.to_owned());
        Some(self.ended(operation, 0, end_ns, total))
    }

    /// A late stamp must not make two safepoints overlap.
    fn ended(&mut self, operation: String, operations: u32, end_ns: u64, total: u64) -> Record {
        let earliest = self.last_end_ns.replace(end_ns).unwrap_or(0).min(end_ns);
        let begin_ns = end_ns.saturating_sub(total).max(earliest);
        Record::Safepoint {
            operation,
            operations,
            begin_ns,
            end_ns,
        }
    }
}

fn word_after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    text.split_once(label)?.1.split(' ').next()
}

fn class(message: &str) -> Option<String> {
    let name = match message.split_once(", type='") {
        Some((_, quoted)) => quoted.rsplit_once('\'')?.0,
        None => message.split_once(", type ")?.1,
    };
    Some(name.to_owned())
}
