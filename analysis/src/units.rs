//! Durations, shares and counts as people read them.

/// A duration to three digits: `850 ns`, `12.0 µs`, `412 ms`, `1.50 s`, `3,600 s`.
pub fn duration(ns: u64) -> String {
    if ns < 1000 {
        return format!("{ns} ns");
    }
    for (unit, size) in [("µs", 1e3), ("ms", 1e6), ("s", 1e9)] {
        match ns as f64 / size {
            value if value < 9.995 => return format!("{value:.2} {unit}"),
            value if value < 99.95 => return format!("{value:.1} {unit}"),
            value if value < 999.5 => return format!("{value:.0} {unit}"),
            _ => {}
        }
    }
    format!("{} s", count((ns as f64 / 1e9).round() as u64))
}

/// `part` of `whole` in whole percent. Only none is `0%`, and only all is `100%`.
pub fn percent(part: u64, whole: u64) -> String {
    match part as f64 * 100.0 / whole as f64 {
        _ if part == 0 || whole == 0 => "0%".to_owned(),
        share if share < 1.0 => "<1%".to_owned(),
        share if share > 99.0 && part < whole => ">99%".to_owned(),
        share => format!("{share:.0}%"),
    }
}

/// A number with commas between its thousands.
pub fn count(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// A number and a noun whose plural ends in `s`: `1 wait`, `1,200 waits`.
pub fn counted(number: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        count(number),
        if number == 1 { "" } else { "s" }
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_keep_three_digits() {
        let shown = [
            0,
            999,
            1_000,
            99_960,
            999_600,
            412_000_000,
            3_600_000_000_000,
        ]
        .map(duration);
        assert_eq!(
            shown,
            [
                "0 ns", "999 ns", "1.00 µs", "100 µs", "1.00 ms", "412 ms", "3,600 s"
            ]
        );
    }

    #[test]
    fn rounding_never_claims_none_or_all() {
        let shown = [0, 1, 500, 999, 1000].map(|part| percent(part, 1000));
        assert_eq!(shown, ["0%", "<1%", "50%", ">99%", "100%"]);
    }
}
