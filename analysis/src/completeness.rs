//! Whether an analysis can have missed waits of the kinds that it was asked about, and why.
//!
//! A defect may hide such waits: it makes the answer incomplete, and fails a check. A blind spot
//! only makes the answer poorer, as when it costs the holders' stacks.

use std::time::Duration;

use evtrace_format::{Header, Mechanism, Shortfall};

use crate::filter::{Filter, Moment};
use crate::summary::{RecordingSummary, Summary};
use crate::wait::WaitKind;

/// The mechanisms that find the holder's stack.
const FOR_HOLDERS: [&str; 4] = ["sampler", "signal-sampler", "release-hook", "owner-read"];

/// The event groups and the mechanisms without which waits of `kind` go unseen.
fn needs(kind: WaitKind) -> (&'static [&'static str], &'static [&'static str]) {
    match kind {
        WaitKind::Monitor => (&["monitor"], &["notifications", "earlier-waits"]),
        WaitKind::ClassInit => (
            &["monitor", "idle"],
            &["release-hook", "virtual-class-waits", "earlier-waits"],
        ),
        _ if kind.is_lock() => (
            &["park"],
            &[
                "parks",
                "virtual-threads",
                "condition-signals",
                "earlier-waits",
            ],
        ),
        _ if kind.is_idle() => (&["idle"], &["parks", "virtual-threads", "notifications"]),
        // Any other is told from idle waiting by who waits and who wakes.
        _ => (
            &["park", "idle"],
            &["parks", "virtual-threads", "notifications", "earlier-waits"],
        ),
    }
}

impl Summary {
    /// Whether nothing can hide waits that the filter selects. Lost events are counted apart.
    pub fn complete(&self) -> bool {
        self.gaps().is_empty()
    }

    /// Why the answer is not [complete](Self::complete), and what was lost. A sentence each.
    pub fn defects(&self) -> Vec<String> {
        let losses = [
            (
                self.lost_events.saturating_sub(self.lost_vm_events),
                "events, so waits are missing",
            ),
            (
                self.lost_vm_events,
                "events of the JVM (pauses, classes, code or inflation)",
            ),
        ];
        let losses = losses
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| {
                format!("The agent dropped {count} {what}; a larger `memory` option may help.")
            });
        self.gaps().into_iter().chain(losses).collect()
    }

    /// What else the agent could not see, and its notices. A sentence each.
    pub fn blind_spots(&self) -> Vec<String> {
        let sentences = self.recordings.iter().flat_map(
            |RecordingSummary {
                 header, notices, ..
             }| {
                let harmless = header
                    .mechanisms
                    .iter()
                    .filter(|each| !each.blind_to.is_empty() && !self.depends_on(each, header));
                let is_reason = |notice: &String| {
                    header
                        .mechanisms
                        .iter()
                        .any(|each| each.off.as_ref() == Some(notice))
                };
                let notices = notices.iter().filter(move |notice| !is_reason(notice));
                harmless
                    .filter_map(describe_mechanism)
                    .chain(notices.cloned())
            },
        );
        distinct(sentences)
    }

    /// All reasons to trust the answer less, other than unknown time. A sentence each.
    pub fn caveats(&self) -> Vec<String> {
        [self.defects(), self.blind_spots()].concat()
    }

    fn gaps(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        for recording in &self.recordings {
            let header = &recording.header;
            sentences.extend(
                recording
                    .shortfalls
                    .iter()
                    .map(|shortfall| describe_shortfall(shortfall, header)),
            );
            sentences.extend(self.missing_groups(header));
            let needed = header
                .mechanisms
                .iter()
                .filter(|each| self.depends_on(each, header));
            sentences.extend(needed.filter_map(|each| {
                let sentence = describe_mechanism(each)?;
                let mut hidden = self
                    .kinds()
                    .filter(|&kind| needs(kind).1.contains(&&*each.name));
                Some(match (hidden.next(), hidden.next()) {
                    (Some(only), None) => format!(
                        "{sentence} `--except-kind {}` leaves such waits out.",
                        only.as_str()
                    ),
                    _ => sentence,
                })
            }));
        }
        if self.undecided.waiter_ns > 0 {
            sentences.push("Some waits have no stack, as under `depth=0`, so --include cannot tell whether they count.".to_owned());
        }
        distinct(sentences)
    }

    fn kinds(&self) -> impl Iterator<Item = WaitKind> {
        WaitKind::ALL
            .iter()
            .copied()
            .filter(|&kind| self.filter.selects(kind))
    }

    fn missing_groups(&self, header: &Header) -> Option<String> {
        // No agent wrote this header, or it is damaged: it does not say what was on.
        if header.agent_version.is_empty() {
            return None;
        }
        let is_off = |group: &&str| !header.groups.iter().any(|on| on == group);
        let missing = |kind: WaitKind| needs(kind).0.iter().copied().filter(is_off);
        let groups = distinct(self.kinds().flat_map(missing));
        let kinds = self.kinds().filter(|&kind| missing(kind).next().is_some());
        let kinds: Vec<_> = kinds.map(WaitKind::as_str).collect();
        (!groups.is_empty()).then(|| {
            format!(
                "Cannot see waits of kind {} (the recording's events lack {}); record them, or leave those kinds out with --except-kind.",
                kinds.join(", "),
                groups.join(" and ")
            )
        })
    }

    fn depends_on(&self, mechanism: &Mechanism, header: &Header) -> bool {
        match mechanism.name.as_str() {
            // Before JDK 23 every attach goes without it, since it would cost the JVM its compiled
            // code. It hides no call of `lock`, only the return from an `await`.
            "condition-signals" if header.attached => false,
            // A wait that never ends may be part of a deadlock, whose owners the sampler names.
            "sampler" if self.open_waits > 0 && !self.idle => true,
            name if FOR_HOLDERS.contains(&name) && self.undecided.holder_ns > 0 && !self.idle => {
                true
            }
            name => self.kinds().any(|kind| needs(kind).1.contains(&name)),
        }
    }
}

impl RecordingSummary {
    /// evtrace 0.1 told of a displaced hook in words alone.
    pub(crate) fn heed_notice(&mut self, notice: &str) {
        if notice.starts_with("Another tool has displaced the hook on Unsafe.park") {
            self.header.switch_off("parks", notice);
        }
    }

    /// Keeps those of `shortfalls` that matter to the range of `filter`. Call it once that is set.
    pub(crate) fn fall_short(&mut self, shortfalls: &[Shortfall], filter: &Filter) {
        // An offset cannot say that the dropped files are unwanted: it counts from whichever file
        // happens to remain first, so `--from 2s` for a warm-up would pass over hours.
        let wants_only_the_rest = match &filter.from {
            Some(Moment::Wall(wall)) => wall.as_nanos() >= self.header.start_unix_ns.into(),
            // A recording without the marker has an empty range, perhaps because it was dropped.
            Some(Moment::Marker(_)) => self.start < self.end,
            Some(Moment::Offset(_)) | None => false,
        };
        self.shortfalls = shortfalls.to_vec();
        self.shortfalls
            .retain(|shortfall| !(wants_only_the_rest && *shortfall == Shortfall::StartsLate));
    }
}

fn describe_shortfall(shortfall: &Shortfall, header: &Header) -> String {
    let why = match shortfall {
        Shortfall::Skipped(path) => {
            return format!("A trace is empty or unreadable: {}.", path.display());
        }
        Shortfall::StartsLate => {
            // Rounded up, so that the time as shown is within what remains.
            let first = Duration::from_millis(header.start_unix_ns.div_ceil(1_000_000));
            &format!(
                "its earlier files were dropped or not given; `--from {}` or a later marker selects only what remains",
                Moment::Wall(first)
            )
        }
        Shortfall::Continues => {
            "it ends at a roll, and the next file was not given or never written"
        }
        Shortfall::MaxSize => "it stopped at maxsize",
        Shortfall::Fault => "the agent stopped after a fault",
        Shortfall::Cut => "it was cut, or is still being written",
        Shortfall::Damaged => "part of it is damaged or missing",
    };
    format!("The trace of process {} is incomplete: {why}.", header.pid)
}

/// Nothing for one that is on.
fn describe_mechanism(
    Mechanism {
        name,
        off,
        blind_to,
    }: &Mechanism,
) -> Option<String> {
    let why = off.as_ref()?.trim_end_matches('.');
    Some(match blind_to.as_str() {
        "" => format!("{why}."),
        _ => format!("Cannot see {blind_to} ({name} is off: {why})."),
    })
}

fn distinct<T: PartialEq>(all: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for each in all {
        if !kept.contains(&each) {
            kept.push(each);
        }
    }
    kept
}
