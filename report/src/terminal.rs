//! Text that is safe to print on a terminal, and colour where it is wanted.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::IsTerminal;

/// Names longer than this are shortened by [`name`].
const LONGEST_NAME: usize = 200;

/// `text` with control characters and direction overrides written as escapes such as `\n`.
pub fn escape(text: &str) -> Cow<'_, str> {
    let is_unsafe =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_unsafe(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    Cow::Owned(safe)
}

/// A user's name for something, fit for one line: escaped, not endless, and visible if empty.
pub fn name(text: &str) -> String {
    if text.is_empty() {
        "\"\"".to_owned()
    } else {
        shorten(&escape(text), LONGEST_NAME).into_owned()
    }
}

/// At most `width` characters of `text`, with an ellipsis in place of its middle.
pub fn shorten(text: &str, width: usize) -> Cow<'_, str> {
    let length = text.chars().count();
    if length <= width {
        return Cow::Borrowed(text);
    }
    let kept = width.saturating_sub(1);
    let head = text.chars().take(kept / 2);
    let tail = text.chars().skip(length - kept.div_ceil(2));
    Cow::Owned(head.chain(['…']).chain(tail).take(width).collect())
}

/// Whether to use colour, and the few styles that we have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    colour: bool,
}

impl Style {
    /// No colour.
    pub const PLAIN: Self = Self { colour: false };

    /// Colour if `stream` is a terminal that has it, and `NO_COLOR` does not forbid it.
    pub fn of(stream: &impl IsTerminal) -> Self {
        let forbidden = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        Self {
            colour: stream.is_terminal() && !forbidden && !dumb,
        }
    }

    /// Whether colour is on.
    pub fn has_colour(self) -> bool {
        self.colour
    }

    /// For headings and the main finding.
    pub fn bold(self, text: impl Display) -> String {
        self.paint("1", text)
    }

    /// For what matters less.
    pub fn dim(self, text: impl Display) -> String {
        self.paint("2", text)
    }

    /// For deadlocks, failures and growth.
    pub fn bad(self, text: impl Display) -> String {
        self.paint("1;31", text)
    }

    /// For passes and improvements.
    pub fn good(self, text: impl Display) -> String {
        self.paint("32", text)
    }

    /// For reasons to trust the answer less.
    pub fn warning(self, text: impl Display) -> String {
        self.paint("33", text)
    }

    /// For the code to look at.
    pub fn code(self, text: impl Display) -> String {
        self.paint("36", text)
    }

    fn paint(self, code: &str, text: impl Display) -> String {
        if self.colour {
            format!("\x1b[{code}m{text}\x1b[0m")
        } else {
            text.to_string()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_drive_the_terminal() {
        assert_eq!(
            escape("a\x1b[2J\n\0\u{9b}\u{202e}😀\\"),
            "a\\u{1b}[2J\\n\\u{0}\\u{9b}\\u{202e}😀\\"
        );
    }

    #[test]
    fn long_names_keep_both_ends() {
        assert_eq!(shorten("abcdefghij", 6), "ab…hij");
        assert_eq!(name(&"é".repeat(100_000)).chars().count(), LONGEST_NAME);
        assert_eq!(name(""), "\"\"");
    }
}
