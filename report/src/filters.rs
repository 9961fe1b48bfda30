//! How each output states the filters that it applied.

use evtrace_analysis::Filter;
use serde_json::Value;

use crate::terminal;

/// The flags as they would be typed, such as `--from 2s --include shop`; nothing if there are none.
pub fn flags(filter: &Filter) -> Option<String> {
    let mut words = Vec::new();
    for (flag, values) in filter.flags() {
        words.extend(
            values
                .iter()
                .map(|value| format!("--{flag} {}", quoted(value))),
        );
    }
    (!words.is_empty()).then(|| words.join(" "))
}

/// `Filters: --from 2s`, fit for one line.
pub fn line(filter: &Filter) -> Option<String> {
    flags(filter).map(|flags| format!("Filters: {}", terminal::escape(&flags)))
}

/// An object with a list of values for each flag that was given.
pub fn json(filter: &Filter) -> Value {
    let flags = filter.flags().into_iter();
    flags
        .map(|(flag, values)| (flag.replace('-', "_"), values))
        .collect()
}

fn quoted(value: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "._-:+".contains(c);
    if !value.is_empty() && value.chars().all(is_plain) {
        value.to_owned()
    } else {
        format!("'{}'", value.replace('\'', r"'\''"))
    }
}
