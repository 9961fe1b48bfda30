//! Ids and times. An id is never reused within a recording, not even after a metadata reset.

use std::num::{NonZeroU32, NonZeroU64};

use bincode::{Decode, Encode};

/// A point on the clock of `System.nanoTime` (`CLOCK_MONOTONIC`), or a span of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
pub struct Nanos(pub u64);

macro_rules! id {
    ($(#[$doc:meta])* $name:ident($inner:ty, $raw:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
        pub struct $name($inner);

        impl $name {
            /// The id with this number. Zero is no id.
            #[inline]
            pub const fn new(raw: $raw) -> Option<Self> {
                match <$inner>::new(raw) {
                    Some(inner) => Some(Self(inner)),
                    None => None,
                }
            }

            /// The id's number.
            #[inline]
            pub const fn get(self) -> $raw {
                self.0.get()
            }
        }
    };
}

id! {
    /// A platform or virtual thread, by its Java id (`Thread.getId`).
    ThreadId(NonZeroU64, u64)
}
id! {
    /// A monitor, a synchronizer, or all idle blockers of one class. Sparse.
    LockId(NonZeroU64, u64)
}
id! {
    /// A list of frames.
    StackId(NonZeroU32, u32)
}
id! {
    /// A method.
    MethodId(NonZeroU32, u32)
}
id! {
    /// A class.
    ClassId(NonZeroU32, u32)
}
id! {
    /// A piece of text.
    TextId(NonZeroU32, u32)
}
