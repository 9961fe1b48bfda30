//! Where events come from. Each source records through a [`Context`](crate::context::Context), or
//! has a queue that the writer drains, and one that fails leaves the others working.

pub mod background;
pub mod hooks;
pub mod observer;
pub mod prior_waits;
mod release_sites;
pub mod sampler;
pub mod virtual_threads;
pub mod vm_events;
