//! Kinds of wait, as a filter names them.

use std::fmt;
use std::str::FromStr;

use crate::wait::WaitKind;

/// One kind of wait, or a family of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kinds {
    /// All that are [locks](WaitKind::is_lock).
    Locks,
    /// Just this one.
    Only(WaitKind),
}

impl Kinds {
    /// All that can be named.
    pub fn all() -> impl Iterator<Item = Self> {
        let each = WaitKind::ALL.iter().copied().map(Self::Only);
        [Self::Locks].into_iter().chain(each)
    }

    /// Its name on the command line.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Locks => "lock",
            Self::Only(kind) => kind.as_str(),
        }
    }

    /// Whether `kind` is among these.
    #[inline]
    pub fn contains(self, kind: WaitKind) -> bool {
        match self {
            Self::Locks => kind.is_lock(),
            Self::Only(only) => only == kind,
        }
    }
}

impl FromStr for Kinds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::all()
            .find(|kinds| kinds.as_str() == text)
            .ok_or_else(|| {
                let names: Vec<_> = Self::all().map(Self::as_str).collect();
                format!("the kinds are {}", names.join(", "))
            })
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.as_str())
    }
}
