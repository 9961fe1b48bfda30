//! Patterns for the names of threads, classes and methods.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

/// Matches a name that contains it as whole words, where `*` stands for any text.
///
/// So `worker-1` does not match `worker-10`, while `Cart`, `shop` and `*art` all match `shop.Cart`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern(String);

impl Pattern {
    /// Whether `name` matches.
    pub fn matches(&self, name: &str) -> bool {
        if self.0.is_empty() {
            return name.is_empty();
        }
        let last = self.0.matches('*').count();
        let mut from = 0;
        self.0.split('*').enumerate().all(|(index, piece)| {
            // The earliest place for each piece leaves the most room for the others.
            let found = (from..=name.len()).find(|&at| {
                name.get(at..).is_some_and(|rest| rest.starts_with(piece))
                    && (index != 0 || is_word_edge(name, at))
                    && (index != last || is_word_edge(name, at + piece.len()))
            });
            found.inspect(|at| from = at + piece.len()).is_some()
        })
    }

    /// Its text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether `patterns` is empty or one of them matches.
    pub fn selects(patterns: &[Self], name: &str) -> bool {
        patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches(name))
    }
}

fn is_word_edge(name: &str, at: usize) -> bool {
    let (before, after) = name.split_at(at);
    !(before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric))
}

impl FromStr for Pattern {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    #[test]
    fn patterns_match_whole_words_and_stars() {
        for (pattern, name, expected) in [
            ("worker", "worker-10", true),
            ("worker-1", "worker-10", false),
            ("worker-1*", "worker-10", true),
            ("Cart", "shop.Cart.add", true),
            ("Cart", "shop.CartItem", false),
            ("shop.", "shop.Cart", true),
            ("*Lock", "locks.ReentrantLock$Sync", true),
            ("shop*add", "shop.Cart.addAll", false),
            ("*", "", true),
            ("", "main", false),
            ("é😀", "x é😀y", true),
        ] {
            assert_eq!(
                Pattern(pattern.into()).matches(name),
                expected,
                "{pattern} on {name}"
            );
        }
    }
}
