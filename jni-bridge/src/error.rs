//! What a call into the JVM can answer instead of a result.

/// A failed JNI or JVMTI call.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A JVMTI function returned this error code.
    #[error("JVMTI's {function} failed with error {code}")]
    Jvmti {
        /// The function's name in the specification.
        function: &'static str,
        /// Its `jvmtiError`.
        code: u32,
    },
    /// A class, field or method does not exist in this JVM.
    #[error("this JVM has no {0}")]
    Missing(String),
    /// A JNI call threw, and the exception was cleared.
    #[error("JNI's {0} threw an exception")]
    Threw(&'static str),
}

/// The outcome of a call into the JVM.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn missing(name: &std::ffi::CStr) -> Self {
        Self::Missing(name.to_string_lossy().into_owned())
    }
}
