//! Calls a function of the JVMTI table.
//!
//! `jvmti-sys` declares results and event numbers as closed enums, which newer JVMs exceed. So a
//! function is retyped to return an integer and to take our own types. A call with the wrong number
//! of arguments, or one of the wrong size, does not compile.

use std::mem;

use crate::{Error, Result};

/// Expands to a call of [`Entry::call`], and so needs the caller's `unsafe` block and its proof.
macro_rules! jvmti_call {
    ($jvmti:expr, $function:ident $(, $argument:expr)*) => {{
        let env = $jvmti.as_raw();
        let call = |function| $crate::jvmti::call::Entry::call(function, (env, $($argument,)*));
        $crate::jvmti::call::outcome(stringify!($function), (**env).$function.map(call))
    }};
}
pub(crate) use jvmti_call;

/// A function of the table that can be passed `Arguments`.
pub(crate) trait Entry<Arguments> {
    /// Returns the error code.
    ///
    /// # Safety
    /// Each argument is an integer or a pointer, or wraps one transparently, and is a value that the
    /// specification allows for its parameter.
    unsafe fn call(self, arguments: Arguments) -> u32;
}

macro_rules! entry {
    ($(($declared:ident $given:ident $value:ident))* $(; $dots:tt)?) => {
        impl<Code, $($declared, $given),*> Entry<($($given,)*)> for unsafe extern "C" fn($($declared),* $(, $dots)?) -> Code {
            #[inline(always)]
            unsafe fn call(self, ($($value,)*): ($($given,)*)) -> u32 {
                const { assert!(size_of::<Code>() == size_of::<u32>() $(&& size_of::<$declared>() == size_of::<$given>())*) };
                // SAFETY: integers and pointers of equal size are passed alike.
                let function = unsafe { mem::transmute::<Self, unsafe extern "C" fn($($given),* $(, $dots)?) -> u32>(self) };
                // SAFETY: the caller's promise.
                unsafe { function($($value),*) }
            }
        }
    };
}

entry!((A P a) (B Q b));
entry!((A P a) (B Q b) (C R c));
entry!((A P a) (B Q b) (C R c) (D S d));
entry!((A P a) (B Q b) (C R c) (D S d); ...);
entry!((A P a) (B Q b) (C R c) (D S d) (E T e));
entry!((A P a) (B Q b) (C R c) (D S d) (E T e) (F U f));

#[inline]
pub(crate) fn outcome(function: &'static str, code: Option<u32>) -> Result<()> {
    const NOT_AVAILABLE: u32 = 98;
    match code.unwrap_or(NOT_AVAILABLE) {
        0 => Ok(()),
        code => Err(Error::Jvmti { function, code }),
    }
}
