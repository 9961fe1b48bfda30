//! What HotSpot allows beyond JVMTI: its tables of internal structures, raw frames, monitor owners,
//! hooks on its imports and its own log. It knows nothing of traces.
//!
//! Each part finds its offsets in the tables that libjvm exports, and fails with [`Unsupported`]
//! if one is absent. Memory that another thread might free is read through [`Peek`], which cannot
//! fault; direct reads are confined to the calling thread's own structures and to the code cache.

mod call_trace;
mod class_names;
mod code;
mod cpu;
mod flow;
mod frames;
mod heap;
pub mod imports;
mod initialization;
mod inlining;
mod library;
mod memo;
mod methods;
mod monitor;
mod monitor_address;
mod peek;
mod spinning;
mod tables;
mod thread;
pub mod vm_log;

pub use call_trace::{CallTracer, Position};
use cpu::Registers;
pub use cpu::{Caller, Interrupted};
pub use frames::{CallFrame, Frames};
pub use heap::{Heap, HeapField};
pub use initialization::{ClassAddress, Initializations};
pub use library::Library;
pub use memo::KeyMemo;
pub use monitor::{MonitorOwner, Monitors};
pub use monitor_address::MonitorAddress;
pub use peek::Peek;
pub use spinning::SpinField;
pub use tables::Tables;
pub use thread::{Activity, CurrentThread, ThreadAddress, ThreadFacts, Threads};

/// Why a mechanism cannot work in this JVM.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unsupported(pub String);

impl Unsupported {
    /// Fails with `reason` unless `holds`.
    pub fn unless(holds: bool, reason: &str) -> Result<(), Self> {
        if holds {
            Ok(())
        } else {
            Err(Self(reason.to_owned()))
        }
    }
}

/// Reads the `T` at `address`.
///
/// # Safety
/// The address is mapped, and aligned for `T`.
#[inline(always)]
unsafe fn read<T: Copy>(address: usize) -> T {
    // SAFETY: the caller's promise. Volatile, since the JVM may write here at any time.
    unsafe { (address as *const T).read_volatile() }
}
