//! A recording's labels, as other tools take them.

use evtrace_format::{Header, Labels};

/// The labels that metrics and profiles have anyway.
const TAKEN: [&str; 9] = [
    "cause",
    "doing",
    "kind",
    "le",
    "lock",
    "lock_class",
    "part",
    "quantile",
    "thread",
];

/// `k8s.pod.name` becomes `k8s_pod_name`. A name that is taken or reserved gets `label_` before it.
pub(crate) fn portable_labels(labels: &Labels) -> Labels {
    let mut portable = Labels::new();
    for (name, value) in labels.iter().filter(|(_, value)| !value.is_empty()) {
        let mut name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        while !name.starts_with(|c: char| c.is_ascii_alphabetic())
            || TAKEN.contains(&name.as_str())
            || portable.contains_key(&name)
        {
            name.insert_str(0, "label_");
        }
        portable.insert(name, value.clone());
    }
    portable
}

/// The labels that all of `headers` have, each as `NAME:VALUE`.
pub(crate) fn common_labels<'a>(headers: impl IntoIterator<Item = &'a Header>) -> Vec<String> {
    let mut all = headers.into_iter().map(|header| &header.labels);
    let mut common = all.next().cloned().unwrap_or_default();
    all.for_each(|labels| common.retain(|name, value| labels.get(name) == Some(value)));
    (common.iter().map(|(name, value)| format!("{name}:{value}"))).collect()
}
