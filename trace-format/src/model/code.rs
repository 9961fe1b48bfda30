//! The code that a JVM had loaded. Stacks name only the code that waited or held, so without this a
//! mistyped name could not be told from code that never had to wait.

use bincode::{Decode, Encode};

/// A class that was loaded at some time during the recording.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct LoadedClass {
    /// Its name, with dots.
    pub name: String,
    /// Its methods' names with `;` between them, which no name can hold. Absent if they are not listed.
    pub methods: Option<String>,
}
