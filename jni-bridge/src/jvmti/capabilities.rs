//! Capabilities, by their place in the bit field of `jvmtiCapabilities`.

use super::{Jvmti, jvmti_call};
use crate::Result;

/// The capabilities that an agent of ours may ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Capability {
    TagObjects = 0,
    GetBytecodes = 3,
    GetMonitorInfo = 7,
    RedefineClasses = 9,
    GetSourceFileName = 11,
    GetLineNumbers = 12,
    GenerateCompiledMethodLoadEvents = 27,
    GenerateMonitorEvents = 28,
    GenerateGarbageCollectionEvents = 31,
    GenerateObjectFreeEvents = 32,
    GetConstantPool = 35,
    SupportVirtualThreads = 44,
}

impl Jvmti {
    /// Adds a capability to this environment.
    pub fn add_capability(self, capability: Capability) -> Result<()> {
        let bits = 1u128 << capability as u32;
        // SAFETY: the structure is 128 bits, allotted from the lowest on little-endian Linux.
        unsafe { jvmti_call!(self, AddCapabilities, &raw const bits) }
    }
}
