//! What a trace says, apart from how its bytes say it.

mod definition;
mod event;
mod header;
mod ids;

pub use definition::*;
pub use event::*;
pub use header::*;
pub use ids::*;
