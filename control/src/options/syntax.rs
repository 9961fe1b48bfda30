//! The commas between options, and the backslash that lets a value hold one.

/// Spells `value` so that it survives as one value of an option string.
///
/// In `out`, a `%` that is no placeholder has to be doubled as well.
pub fn escape(value: &str) -> String {
    let last = value.chars().count().saturating_sub(1);
    let mut escaped = String::new();
    for (at, c) in value.chars().enumerate() {
        let is_kept =
            matches!(c, '\\' | ',' | '=') || (c.is_whitespace() && (at == 0 || at == last));
        escaped.extend(is_kept.then_some('\\').into_iter().chain([c]));
    }
    escaped
}

/// A character, and whether a backslash has taken its meaning away.
type Char = (char, bool);

/// What stands between two commas.
pub(super) struct Item(Vec<Char>);

/// The items between unescaped commas, without the blank ones that scripts tend to leave.
pub(super) fn split(text: &str) -> Vec<Item> {
    let can_escape = |c: &char| matches!(c, ',' | '\\' | '=') || c.is_whitespace();
    let (mut all, mut chars) = (Vec::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        let escaped = chars.next_if(|next| c == '\\' && can_escape(next));
        all.push(escaped.map_or((c, false), |escaped| (escaped, true)));
    }
    let items = all
        .split(|&c| c == (',', false))
        .filter(|item| !trimmed(item).is_empty());
    items.map(|item| Item(item.to_vec())).collect()
}

impl Item {
    /// What stands before the first `=`, and what after it, if there is one.
    pub fn name_and_value(&self) -> (String, Option<String>) {
        let mut halves = self.0.splitn(2, is_equals).map(trimmed);
        (halves.next().unwrap_or_default(), halves.next())
    }

    /// The words in the value that follow a space, a semicolon or the like and come before a `=`.
    pub fn inner_names(&self) -> impl Iterator<Item = String> {
        let pieces: Vec<&[Char]> = self.0.split(is_equals).skip(1).collect();
        let before_equals = pieces.into_iter().rev().skip(1).rev().map(text);
        before_equals.filter_map(|piece| {
            let (_, word) = piece
                .trim_end()
                .rsplit_once(|c: char| c.is_whitespace() || matches!(c, ';' | ':' | '&' | '|'))?;
            Some(word.to_owned())
        })
    }
}

fn is_equals(c: &Char) -> bool {
    *c == ('=', false)
}

/// The text without the unescaped spaces around it.
fn trimmed(chars: &[Char]) -> String {
    let is_text = |&(c, is_escaped): &Char| is_escaped || !c.is_whitespace();
    let start = chars.iter().position(is_text).unwrap_or(0);
    let end = chars.iter().rposition(is_text).map_or(0, |last| last + 1);
    text(&chars[start..end])
}

fn text(chars: &[Char]) -> String {
    chars.iter().map(|(c, _)| c).collect()
}
