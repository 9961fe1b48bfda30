//! What a trace says, apart from how its bytes say it.

mod code;
mod definition;
mod event;
mod header;
mod ids;
mod span;

pub use code::*;
pub use definition::*;
pub use event::*;
pub use header::*;
pub use ids::*;
pub use span::*;
