//! The values of flags, as people type them: in any case, and with spaces around.

use std::ffi::OsStr;

use clap::builder::{EnumValueParser, PossibleValue, PossibleValuesParser, TypedValueParser};
use evtrace_analysis::compare::Scale;
use evtrace_analysis::{Aspect, Kinds};
use evtrace_control::options::{ValueError, parse_time};

/// A parser of keywords that also takes ` Lock_Class` for `lock-class`.
#[derive(Clone)]
pub struct Keyword<P>(pub P);

impl<P: TypedValueParser> TypedValueParser for Keyword<P> {
    type Value = P::Value;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<P::Value, clap::Error> {
        let word = value
            .to_string_lossy()
            .trim()
            .to_lowercase()
            .replace('_', "-");
        self.0.parse_ref(command, flag, word.as_ref())
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        self.0.possible_values()
    }
}

/// One of the variants of `E`.
pub fn choice<E: clap::ValueEnum + Send + Sync + 'static>() -> Keyword<EnumValueParser<E>> {
    Keyword(EnumValueParser::new())
}

/// One of `words`.
pub fn one_of(words: impl IntoIterator<Item = &'static str>) -> Keyword<PossibleValuesParser> {
    Keyword(PossibleValuesParser::new(words))
}

pub fn aspect() -> impl TypedValueParser<Value = Aspect> {
    or_label(Aspect::ALL.map(Aspect::as_str)).try_map(|name| name.parse::<Aspect>())
}

/// One of `words`, or `label:NAME`.
pub fn or_label(
    words: impl IntoIterator<Item = &'static str>,
) -> impl TypedValueParser<Value = String> {
    OrLabel(one_of(words.into_iter().chain(["label:NAME"])))
}

/// Keywords, or `label:NAME`, where the name is the user's and keeps its spelling.
#[derive(Clone)]
struct OrLabel(Keyword<PossibleValuesParser>);

impl TypedValueParser for OrLabel {
    type Value = String;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<String, clap::Error> {
        match value.to_string_lossy().split_once(':') {
            Some((word, name)) if word.trim().eq_ignore_ascii_case("label") => {
                Ok(format!("label:{name}"))
            }
            _ => self.0.parse_ref(command, flag, value),
        }
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        self.0.possible_values()
    }
}

pub fn kinds() -> impl TypedValueParser<Value = Kinds> {
    one_of(Kinds::all().map(Kinds::as_str)).try_map(|name| name.parse::<Kinds>())
}

pub fn scale() -> impl TypedValueParser<Value = Scale> {
    one_of(["none", "time"]).map(|word| {
        if word == "time" {
            Scale::Time
        } else {
            Scale::None
        }
    })
}

pub fn nanos(text: &str) -> Result<u64, ValueError> {
    Ok(parse_time(text)?.as_nanos().try_into().unwrap_or(u64::MAX))
}

/// The sign is required, since 0.2 could mean 0.2% as well as 20%.
pub fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text
        .trim()
        .strip_suffix('%')
        .and_then(|number| number.trim().parse::<f64>().ok());
    let percent = number.filter(|percent| percent.is_finite() && *percent >= 0.0);
    percent.ok_or("expected a percentage of 0 or more, such as 20% or 12.5%")
}
