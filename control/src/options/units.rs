//! Sizes and times as people spell them.

use std::time::Duration;

pub(super) const KIB: u64 = 1 << 10;
pub(super) const MIB: u64 = 1 << 20;
pub(super) const GIB: u64 = 1 << 30;
const TIB: u64 = 1 << 40;

/// Keeps every sum of a time and a clock far from overflow.
const MAX_TIME: Duration = Duration::from_secs(3650 * 24 * 60 * 60);

/// What a value should have looked like.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {0}")]
pub struct ValueError(String);

impl ValueError {
    pub(super) fn expected(what: impl Into<String>) -> Self {
        Self(what.into())
    }
}

/// Parses `4096`, `64k`, `64M`, `64MB`, `64MiB` or `1.5g` into bytes. As for the JVM's own
/// options, every unit is a power of 1024.
pub fn parse_size(text: &str) -> Result<u64, ValueError> {
    size(&text.trim().to_ascii_lowercase())
        .ok_or_else(|| ValueError::expected("a size, such as 512k, 64m or 1.5g"))
}

fn size(text: &str) -> Option<u64> {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = match &text[number.len()..] {
        "" | "b" => 1,
        "k" | "kb" | "kib" => KIB,
        "m" | "mb" | "mib" => MIB,
        "g" | "gb" | "gib" => GIB,
        "t" | "tb" | "tib" => TIB,
        _ => return None,
    };
    let number = number.trim_end();
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let scale = 10u128.checked_pow(fraction.len().try_into().ok()?)?;
    (digits.checked_mul(unit.into())? / scale).try_into().ok()
}

/// Parses `250ms`, `30s`, `1.5s`, `5min`, `5m` or `1h30m`. Only `0` needs no unit.
pub fn parse_time(text: &str) -> Result<Duration, ValueError> {
    // To humantime, `5M` is five months.
    let words: Vec<&str> = text.split_whitespace().collect();
    let text = words
        .join(" ")
        .to_ascii_lowercase()
        .replace(['µ', 'μ'], "u");
    let text = text.trim_start_matches('+');
    // humantime would read `1 5s` as 15 s.
    if words
        .windows(2)
        .any(|pair| pair[0].ends_with(char::is_numeric) && pair[1].starts_with(char::is_numeric))
    {
        return Err(expected_time());
    }
    let text = format!("{}{text}", if text.starts_with('.') { "0" } else { "" });
    // humantime panics when a sum of huge parts overflows, and no time that we accept has one.
    let huge = text
        .split(|c: char| c.is_ascii_alphabetic() || c == '.')
        .any(|part| part.len() > 15);
    match (!huge).then(|| humantime::parse_duration(&text)) {
        Some(Ok(time)) if time <= MAX_TIME => Ok(time),
        Some(Ok(_)) => Err(ValueError::expected("a time of at most 3650 days")),
        _ => Err(expected_time()),
    }
}

fn expected_time() -> ValueError {
    ValueError::expected("a time with a unit, such as 200ms, 30s, 1.5s, 5min or 2h")
}
