//! What the table of event records needs to know about the type of a field.

use crate::{
    IdPiece, LockId, MethodId, Nanos, Owner, Reference, SampleSource, SpanMode, StackId, TextId,
    ThreadId, WaitFlags,
};

pub(super) trait Field: Copy {
    /// The value as input to a hash.
    fn word(self) -> u64;

    /// The id in the value, if there is one.
    #[inline]
    fn reference(self) -> Option<Reference> {
        None
    }
}

macro_rules! plain_fields {
    ($($type:ty: |$value:ident| $word:expr),* $(,)?) => {$(
        impl Field for $type {
            #[inline]
            fn word(self) -> u64 {
                let $value = self;
                $word
            }
        }
    )*};
}

plain_fields! {
    bool: |value| value.into(),
    u32: |value| value.into(),
    u64: |value| value,
    Nanos: |value| value.0,
    WaitFlags: |value| value.0.into(),
    SampleSource: |value| value as u64,
    SpanMode: |value| value as u64,
    IdPiece: |value| value.0[0] ^ value.0[1] ^ value.0[2],
}

macro_rules! id_fields {
    ($($type:ty => $variant:ident),* $(,)?) => {$(
        impl Field for $type {
            #[inline]
            fn word(self) -> u64 {
                self.get().into()
            }

            #[inline]
            fn reference(self) -> Option<Reference> {
                Some(Reference::$variant(self))
            }
        }
    )*};
}

id_fields! {
    ThreadId => Thread,
    LockId => Lock,
    StackId => Stack,
    MethodId => Method,
    TextId => Text,
}

impl<T: Field> Field for Option<T> {
    #[inline]
    fn word(self) -> u64 {
        self.map_or(0, T::word)
    }

    #[inline]
    fn reference(self) -> Option<Reference> {
        self.and_then(T::reference)
    }
}

impl Field for Owner {
    #[inline]
    fn word(self) -> u64 {
        match self {
            Self::Free | Self::Unnamed => 0,
            Self::Running(thread) | Self::Resting(thread) => thread.get(),
        }
    }

    #[inline]
    fn reference(self) -> Option<Reference> {
        match self {
            Self::Free | Self::Unnamed => None,
            Self::Running(thread) | Self::Resting(thread) => thread.reference(),
        }
    }
}
