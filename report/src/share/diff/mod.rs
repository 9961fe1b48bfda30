//! A diff as text, JSON or an HTML page.

mod html;
mod json;
mod text;
mod view;

pub use html::write_html;
pub use json::write_json;
pub use text::write_text;
