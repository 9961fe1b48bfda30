//! Safe JNI and JVMTI for agents: references, memory that the VM lends, callbacks and the
//! rebinding of native methods. It knows nothing of traces.
//!
//! Calls go straight through the `jni` crate's function table. Its `Env` checks for an exception
//! around each call, and every such check is a thread state transition that a probe cannot afford.
//! Instead, each function here that can throw clears the exception and returns an error, so that
//! no exception of the agent's reaches Java.

mod env;
mod error;
mod foreign;
mod jvmti;
mod members;
mod natives;
mod references;
mod resources;
mod vm;

pub use env::{Jni, Obj};
pub use error::{Error, Result};
pub use jni::sys;
pub use jvmti::*;
pub use members::{Arg, Field, Method};
pub use natives::{Binding, Native};
pub use references::{Global, Weak};
pub use vm::Vm;
