//! The time range of a filter, and where it falls within one recording.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, UNIX_EPOCH};

use evtrace_control::options::parse_time;
use evtrace_format::Header;

use super::Filter;

/// One end of a time range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Moment {
    /// This long after each recording's start.
    Offset(Duration),
    /// This long after 1970.
    Wall(Duration),
    /// The first marker of this name.
    Marker(String),
}

/// Reads `1.5s`, `2025-03-01T14:03:20Z`, `marker:NAME`, or any other text as a marker's name.
impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(name) = text.strip_prefix("marker:") {
            Ok(Self::Marker(name.to_owned()))
        } else if let Ok(offset) = parse_time(text) {
            Ok(Self::Offset(offset))
        } else if looks_like_a_date(text.trim()) {
            let wall = wall_time(&text.trim().to_ascii_uppercase()).map(Self::Wall);
            wall.ok_or_else(|| {
                "write a wall time as 2025-03-01T14:03:20Z, or with a zone such as +01:00".into()
            })
        } else {
            Ok(Self::Marker(text.to_owned()))
        }
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Offset(offset) => humantime::format_duration(*offset).fmt(out),
            Self::Wall(wall) => humantime::format_rfc3339(UNIX_EPOCH + *wall).fmt(out),
            Self::Marker(name) if name.parse().as_ref() == Ok(self) => out.write_str(name),
            Self::Marker(name) => write!(out, "marker:{name}"),
        }
    }
}

fn looks_like_a_date(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        [b'1' | b'2', _, _, b'0'..=b'9', b'-', _, _, b'-', ..]
    )
}

fn wall_time(text: &str) -> Option<Duration> {
    // The date has dashes too.
    let sign = text.rfind(['+', '-']).filter(|&at| at > "2025-03-01".len());
    let (local, zone) = sign.map_or((text, "+00"), |at| text.split_at(at));
    let digits = zone[1..].replace(':', "");
    let (hours, minutes) = digits.split_at_checked(2)?;
    let minutes = if minutes.is_empty() { "0" } else { minutes };
    let minutes =
        u64::from(hours.parse::<u8>().ok()?) * 60 + u64::from(minutes.parse::<u8>().ok()?);
    let shift = Duration::from_secs(minutes * 60);
    let local = humantime::parse_rfc3339_weak(local.trim_end())
        .ok()?
        .duration_since(UNIX_EPOCH)
        .ok()?;
    if zone.starts_with('+') {
        local.checked_sub(shift)
    } else {
        local.checked_add(shift)
    }
}

/// A filter's range on one recording's clock. An end that is a marker lies in the far future
/// until that marker is seen, which is right for everything that happened before.
#[derive(Clone, Debug)]
pub struct Window {
    start: u64,
    end: u64,
    from_marker: Option<String>,
    to_marker: Option<String>,
}

impl Window {
    /// The range of `filter` in the recording that starts with `header`.
    pub fn new(filter: &Filter, header: &Header) -> Self {
        let nanos = |span: &Duration| u64::try_from(span.as_nanos()).unwrap_or(u64::MAX);
        let place = |moment: &Option<Moment>, open: u64| match moment {
            None => (open, None),
            Some(Moment::Offset(offset)) => (header.start_ns.saturating_add(nanos(offset)), None),
            Some(Moment::Wall(wall)) => {
                let time = header.start_ns.saturating_add(nanos(wall));
                (time.saturating_sub(header.start_unix_ns), None)
            }
            Some(Moment::Marker(name)) => (u64::MAX, Some(name.clone())),
        };
        let (start, from_marker) = place(&filter.from, 0);
        let (end, to_marker) = place(&filter.to, u64::MAX);
        Self {
            start,
            end,
            from_marker,
            to_marker,
        }
    }

    /// Takes note of a marker. Call it for each, in order.
    pub fn marker(&mut self, name: &str, time: u64) {
        if self.from_marker.take_if(|wanted| wanted == name).is_some() {
            self.start = time;
        } else if time >= self.start && self.to_marker.take_if(|wanted| wanted == name).is_some() {
            self.end = time;
        }
    }

    /// A marker that the range needs and that has not come yet.
    pub fn missing_marker(&self) -> Option<&str> {
        self.from_marker.as_deref().or(self.to_marker.as_deref())
    }

    /// Where the range begins and ends.
    pub fn ends(&self) -> [u64; 2] {
        [self.start, self.end]
    }

    /// Whether `time` is within the range.
    pub fn contains(&self, time: u64) -> bool {
        (self.start..=self.end).contains(&time)
    }

    /// What is left of `start..end` within the range.
    #[inline]
    pub fn clip(&self, start: u64, end: u64) -> Option<(u64, u64)> {
        let (from, to) = (start.max(self.start), end.min(self.end));
        (from < to || (from == to && start == end)).then_some((from, to))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moments_are_offsets_wall_times_or_markers() {
        let wall = Ok(Moment::Wall(Duration::from_secs(86_400)));
        assert_eq!(
            "1.5s".parse(),
            Ok(Moment::Offset(Duration::from_millis(1500)))
        );
        assert_eq!("1970-01-02T00:00:00Z".parse(), wall);
        assert_eq!("1970-01-02 00:00:00".parse(), wall);
        assert_eq!("1970-01-02T01:30:00+01:30".parse(), wall);
        for text in [
            "1970-01-02t00:00:00z",
            " 1970-01-02T01:30:00+0130 ",
            "1970-01-01 23:00:00 -01",
        ] {
            assert_eq!(text.parse(), wall, "{text}");
        }
        for text in ["60S", "1M", " +1 min "] {
            assert_eq!(
                text.parse(),
                Ok(Moment::Offset(Duration::from_secs(60))),
                "{text}"
            );
        }
        assert_eq!(Moment::Marker("5s".into()).to_string(), "marker:5s");
        assert_eq!("warm".parse(), Ok(Moment::Marker("warm".into())));
        assert_eq!("marker:5s".parse(), Ok(Moment::Marker("5s".into())));
        assert!("2025-13-01T00:00:00Z".parse::<Moment>().is_err());
    }
}
