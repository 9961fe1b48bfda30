//! Names a holder in the application's own code.

use crate::tables::{Stack, Tables};
use crate::wait::Holder;

impl Tables {
    /// The stack up to the application's method behind a holder. That is its locking frame if it is
    /// the application's. Where a library took the lock, it is the method that the library called
    /// meanwhile, such as a cache's loader, or else the one that called the library.
    pub fn cause_of(&self, holder: &Holder) -> Option<Stack> {
        Some(self.cause_at(holder.stack?, holder.doing))
    }

    pub(super) fn cause_at(&self, site: Stack, doing: Option<Stack>) -> Stack {
        let within = doing.and_then(|doing| Some((self.find_frame(site, doing)?, doing)));
        let callee = within.and_then(|(site, doing)| {
            self.prefixes(doing)
                .find(|&at| self.caller(at) == Some(site))
        });
        // A method that runs a lambda under the lock does so for others.
        let runs_callback =
            callee.is_some_and(|callee| self.top_method(callee).class.ends_with("$$Lambda"));
        let entered = within
            .filter(|_| runs_callback || !self.is_own(site))
            .and_then(|(site, doing)| self.entered_after(site, doing));
        entered.unwrap_or_else(|| self.own_frame(site))
    }

    /// The method for which a proxy stands, if `site` calls one. A proxy that opens a transaction
    /// borrows and returns the connection, so the method that uses it is on neither of those stacks.
    pub(super) fn behind_proxy(&self, site: Stack, doing: Stack) -> Option<Stack> {
        let site = self.find_frame(site, doing)?;
        let within: Vec<Stack> = self.prefixes(doing).take_while(|&at| at != site).collect();
        let is_proxy = |at: Stack| {
            let class = &self.top_method(at).class;
            class.contains("CGLIB") || class.ends_with("$Proxy")
        };
        let proxy = *within.last().filter(|&&callee| is_proxy(callee))?;
        within.into_iter().rev().find(|&at| {
            self.top_method(at).name == self.top_method(proxy).name
                && !is_proxy(at)
                && self.is_own(at)
        })
    }
}
