//! Labels, which tell one JVM's recording from the others of a fleet.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use percent_encoding::percent_decode_str;

use super::ValueError;

/// Every rolled file and every exported row repeats the labels. OpenTelemetry's Kubernetes operator
/// sets about a dozen, and a label in Kubernetes has a name of at most 317 bytes.
pub const MOST_LABELS: usize = 128;
const LONGEST_NAME: usize = 320;
const LONGEST_VALUE: usize = 1024;

/// OpenTelemetry's names for the labels that have shorter ones here.
const SHORTER: [(&str, &str); 2] = [("service.name", "service"), ("host.name", "host")];

/// `NAME:VALUE`. An empty value stands for the absence of the label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// Its name, as [`checked_name`] gives it.
    pub name: String,
    /// Any text.
    pub value: String,
}

impl Label {
    fn new(name: &str, value: &str) -> Result<Self, ValueError> {
        if value.len() > LONGEST_VALUE {
            return Err(ValueError::expected(format!(
                "a value of at most {LONGEST_VALUE} bytes"
            )));
        }
        Ok(Self {
            name: checked_name(name)?.to_owned(),
            value: value.trim().to_owned(),
        })
    }
}

impl FromStr for Label {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let (name, value) = (text.split_once([':', '=']))
            .ok_or_else(|| ValueError::expected("NAME:VALUE, such as service:shop"))?;
        Self::new(name, value)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.name, self.value)
    }
}

/// A label's name as a trace has it.
pub fn checked_name(text: &str) -> Result<&str, ValueError> {
    let name = text.trim();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.-/".contains(c);
    if name.is_empty() || name.len() > LONGEST_NAME || !name.chars().all(is_allowed) {
        return Err(ValueError::expected(format!(
            "a label's name of 1 to {LONGEST_NAME} ASCII letters, digits and _ . - /"
        )));
    }
    let shorter = SHORTER.iter().find(|(long, _)| *long == name);
    Ok(shorter.map_or(name, |(_, short)| short))
}

/// Where labels come from without being asked for. What is not set is empty.
#[derive(Default)]
pub struct Surroundings {
    /// The host's name.
    pub host: String,
    /// `OTEL_RESOURCE_ATTRIBUTES`.
    pub attributes: String,
    /// `OTEL_SERVICE_NAME`.
    pub service: String,
}

impl Surroundings {
    /// Those of this process.
    pub fn here() -> Self {
        let variable = |name| std::env::var_os(name).unwrap_or_default();
        Self {
            host: std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default(),
            attributes: variable("OTEL_RESOURCE_ATTRIBUTES").display().to_string(),
            service: variable("OTEL_SERVICE_NAME").display().to_string(),
        }
    }

    /// A recording's labels, where `given` count most. The variables were set for another tool, so
    /// what is wrong with them only goes to `complain`.
    pub fn labels(&self, given: &[Label], complain: impl Fn(String)) -> BTreeMap<String, String> {
        let attributes = self.attributes.split(',');
        let attributes = (attributes.filter(|item| !item.trim().is_empty())).map(|item| {
            let label = (item.split_once('='))
                .ok_or_else(|| ValueError::expected("NAME=VALUE"))
                .and_then(|(name, value)| {
                    Label::new(name, &percent_decode_str(value).decode_utf8_lossy())
                });
            ("an item of OTEL_RESOURCE_ATTRIBUTES", label)
        });
        let found = [("OTEL_SERVICE_NAME", Label::new("service", &self.service))]
            .into_iter()
            .chain(attributes.rev())
            .chain([("the host's name", Label::new("host", &self.host))]);

        let pair = |label: Label| (label.name, label.value);
        let mut labels: BTreeMap<_, _> = given.iter().cloned().map(pair).collect();
        for (source, label) in found {
            match label {
                Ok(label) if label.value.is_empty() || labels.contains_key(&label.name) => {}
                Ok(label) if labels.len() >= MOST_LABELS => complain(format!(
                    "left out the label {}, which is past the limit of {MOST_LABELS}",
                    label.name
                )),
                Ok(label) => labels.extend([pair(label)]),
                Err(error) => complain(format!("took no label from {source}: {error}")),
            }
        }
        labels.retain(|_, value| !value.is_empty());
        labels
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::options::Options;

    fn labels(attributes: &str, service: &str, options: &str) -> (String, Vec<String>) {
        let surroundings = Surroundings {
            host: "box\n".into(),
            attributes: attributes.into(),
            service: service.into(),
        };
        let complaints = RefCell::new(Vec::new());
        let given = Options::parse(options).unwrap().labels;
        let labels = surroundings.labels(&given, |text| complaints.borrow_mut().push(text));
        let pairs: Vec<_> = labels.iter().map(|(k, v)| format!("{k}={v}")).collect();
        (pairs.join("|"), complaints.into_inner())
    }

    #[test]
    fn the_option_counts_most_and_the_hosts_name_least() {
        let both = "service.name=a,host.name=h";
        assert_eq!(labels("", "", "").0, "host=box");
        assert_eq!(labels(both, "", "").0, "host=h|service=a");
        assert_eq!(labels(both, "b", "").0, "host=h|service=b");
        let options = "label=service:x, label = service : c:d ,label=host:";
        assert_eq!(labels(both, "b", options).0, "service=c:d");
    }

    #[test]
    fn attributes_are_decoded_and_a_bad_one_costs_only_itself() {
        let (labels, complaints) = labels(" a = 1%2C%C3%A9 ,,oops,b=0,b=5%,c d=1,", "", "");
        assert_eq!(labels, "a=1,é|b=5%|host=box");
        assert_eq!(complaints.len(), 2, "{complaints:?}");
    }

    #[test]
    fn bad_labels_and_too_many_are_refused() {
        let many = |count| {
            (0..count)
                .map(|n| format!("label=n{n}:v,"))
                .collect::<String>()
        };
        let long = format!("label=a:{}", "x".repeat(LONGEST_VALUE + 1));
        for (options, reason) in [
            ("label=shop", "NAME:VALUE"),
            ("label=:shop", "label's name"),
            ("label=a b:shop", "label's name"),
            (&long, "at most 1024 bytes"),
            (&many(MOST_LABELS + 1), "at most 128 labels"),
        ] {
            let error = Options::parse(options).unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
        let (_, complaints) = labels("", "", &many(MOST_LABELS));
        assert!(complaints[0].contains("left out the label host"));
    }
}
