//! Puts what a holder was doing into one or two methods.

use crate::tables::{Code, Method, Stack, Tables};

/// What a holder was doing above its locking frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Activity {
    /// The innermost method that a reader would recognize: `Thread.sleep`, and not the native
    /// method in which that ends.
    pub method: Method,
    /// The locking frame's own callee, if that is another.
    pub via: Option<Method>,
}

impl Activity {
    /// `None` if the holder ran the locking frame's own code, or `full` does not contain that frame.
    pub fn of(locking: Stack, full: Stack, tables: &Tables) -> Option<Self> {
        let depth = tables.prefixes(tables.find_frame(locking, full)?).count();
        let above = &tables.frames(full)[depth..];
        let is_jdk = |method: Method| tables.code(method) == Code::Jdk;
        let in_jdk = above
            .iter()
            .rev()
            .take_while(|frame| is_jdk(frame.method))
            .last();
        let (method, callee) = (in_jdk.or(above.last())?.method, above.first()?.method);
        Some(Self {
            method,
            via: (callee != method).then_some(callee),
        })
    }
}
