//! The commas between options, and the backslash that lets a value hold one.

/// Spells `value` so that it survives as one value of an option string.
///
/// In `out`, a `%` that is no placeholder has to be doubled as well.
pub fn escape(value: &str) -> String {
    value.replace('\\', "\\\\").replace(',', "\\,")
}

/// The items between unescaped commas, without the blank ones that scripts tend to leave.
pub(super) fn split(text: &str) -> Vec<String> {
    let mut items = Vec::new();
    let mut item = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            ',' => items.push(std::mem::take(&mut item)),
            '\\' => item.push(chars.next_if(|c| matches!(c, ',' | '\\')).unwrap_or('\\')),
            _ => item.push(c),
        }
    }
    items.push(item);
    items.retain(|item| !item.trim().is_empty());
    items
}
