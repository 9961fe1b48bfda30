//! The JVMTI agent.

pub mod output;
