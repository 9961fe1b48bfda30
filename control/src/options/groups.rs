//! The groups of events that `events=` turns on and off.

use super::ValueError;

/// Events that are recorded, or left out, together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// Contention on monitors.
    Monitor,
    /// Contention on `java.util.concurrent` locks.
    Park,
    /// Waiting that is no contention.
    Idle,
    /// Starts, exits, renames and interrupts of threads.
    Thread,
    /// Safepoints.
    Safepoint,
    /// Collection pauses.
    Gc,
    /// Unloading of classes and class loaders.
    ClassUnload,
    /// Markers.
    Marker,
    /// Loading of classes.
    ClassLoad,
    /// Compiled code.
    Compile,
    /// Inflation and deflation of monitors.
    Inflation,
}

const NAMED: [(&str, Group); 11] = [
    ("monitor", Group::Monitor),
    ("park", Group::Park),
    ("idle", Group::Idle),
    ("thread", Group::Thread),
    ("safepoint", Group::Safepoint),
    ("gc", Group::Gc),
    ("class-unload", Group::ClassUnload),
    ("marker", Group::Marker),
    ("class-load", Group::ClassLoad),
    ("compile", Group::Compile),
    ("inflation", Group::Inflation),
];

const ALL: u16 = (1 << NAMED.len()) - 1;

impl Group {
    const fn bit(self) -> u16 {
        1 << self as u16
    }
}

/// A set of groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Groups(u16);

impl Default for Groups {
    fn default() -> Self {
        Self(ALL & !(Group::ClassLoad.bit() | Group::Compile.bit() | Group::Inflation.bit()))
    }
}

impl Groups {
    /// Whether `group` is on.
    #[inline]
    pub const fn has(self, group: Group) -> bool {
        self.0 & group.bit() != 0
    }

    /// The names of the groups that are on.
    pub fn names(self) -> Vec<String> {
        let on = NAMED.iter().filter(|(_, group)| self.has(*group));
        on.map(|(name, _)| (*name).to_owned()).collect()
    }

    /// Applies edits such as `+compile-idle`. Without a leading sign they start from no groups.
    /// A name after a comma or a space is added.
    pub(super) fn edited(self, edits: &str) -> Result<Self, ValueError> {
        let words = edits.split(|c: char| c.is_whitespace() || matches!(c, ',' | ';'));
        let edits = words
            .filter(|word| !word.is_empty())
            .fold(String::new(), |edits, word| {
                let has_sign =
                    edits.is_empty() || edits.ends_with(['+', '-']) || word.starts_with(['+', '-']);
                format!(
                    "{edits}{}{}",
                    if has_sign { "" } else { "+" },
                    word.replace('_', "-")
                )
            });
        let mut bits = if edits.starts_with(['+', '-']) {
            self.0
        } else {
            0
        };
        let mut rest = edits.as_str();
        loop {
            let drops = rest.starts_with('-');
            let unsigned = rest.strip_prefix(['+', '-']).unwrap_or(rest);
            let (named, after) = leading_name(unsigned).ok_or_else(unknown_group)?;
            bits = if drops { bits & !named } else { bits | named };
            if after.is_empty() {
                return Ok(Self(bits));
            }
            rest = after;
        }
    }
}

/// Matches whole names rather than splitting at signs, because some names hold a `-`.
fn leading_name(text: &str) -> Option<(u16, &str)> {
    let names = NAMED.iter().map(|(name, group)| (*name, group.bit()));
    names.chain([("all", ALL)]).find_map(|(name, bits)| {
        let after = text.strip_prefix(name)?;
        (after.is_empty() || after.starts_with(['+', '-'])).then_some((bits, after))
    })
}

fn unknown_group() -> ValueError {
    ValueError::expected(format!(
        "groups to add or drop, as in +compile-idle; the groups are {}, or all",
        Groups(ALL).names().join(", ")
    ))
}
