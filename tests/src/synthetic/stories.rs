//! The synthetic traces that several tests, the browser's among them, have in common.

use std::path::Path;

use evtrace_format::EndReason;

use super::{MS, Party, Script};
use crate::Trace;

pub(super) const RUN: (&str, &str) = ("java.lang.Thread", "run");

/// Two locks, one in each half of the trace. Each wait ends with 1 ms of hand-off.
///
/// | Half | Lock | Holder | Waiter | Waits |
/// |---|---|---|---|---|
/// | first | `shop.cart.Cart` | `Cart.checkout` on `billing` | `Cart.add` on `web-1` | 10 of `checkout_ms` |
/// | second | `shop.stock.Stock` | `Stock.refill` on `batch` | `Stock.take` on `web-2` | 5 of `refill_ms` |
///
/// Between them are a collection of 30 ms and then the marker `warm`.
#[derive(Clone, Copy)]
pub struct Shop {
    /// Each hold of the cart.
    pub checkout_ms: u64,
    /// Each hold of the stock; 0 leaves them out.
    pub refill_ms: u64,
    /// Multiplies the numbers of waits.
    pub rounds: u64,
    /// The trace's length.
    pub seconds: u64,
    /// Moves all lines, and renumbers the lambda and its class.
    pub build: u32,
}

impl Shop {
    /// 265 ms of blocked time in one second: 200 by checkout, 50 by refill, and 15 of hand-off.
    pub const USUAL: Self = Self {
        checkout_ms: 20,
        refill_ms: 10,
        rounds: 1,
        seconds: 1,
        build: 0,
    };

    /// Writes the trace.
    pub fn write(self, path: &Path) -> Trace {
        self.script(path).finish(EndReason::VmExit)
    }

    /// The trace without its end.
    pub fn script(self, path: &Path) -> Script {
        self.play(Script::new(path, "shop.Main"))
    }

    /// Adds the story to `script`.
    pub fn play(self, mut script: Script) -> Script {
        let build = self.build;
        let (cart, stock) = ("shop.cart.Cart", "shop.stock.Stock");
        let (hidden, lambda) = (
            format!("shop.Billing$$Lambda${build}/0x7f0{build}"),
            format!("lambda$start${build}"),
        );
        let checkout = [
            RUN,
            (&hidden, "run"),
            ("shop.Billing", &lambda),
            (cart, "checkout"),
        ];
        let checkout = script.party("billing", &checkout, 40 + build);
        let add = script.party(
            "web-1",
            &[RUN, ("shop.Web", "serve"), (cart, "add")],
            12 + build,
        );
        let refill = script.party("batch", &[RUN, (stock, "refill")], 70 + build);
        let take = script.party(
            "web-2",
            &[RUN, ("shop.Web", "serve"), (stock, "take")],
            25 + build,
        );
        let (cart, stock) = (script.lock(cart), script.lock(stock));

        for _ in 0..10 * self.rounds {
            script.pass(2 * MS);
            script.wait(cart, checkout, add, self.checkout_ms * MS, MS);
        }
        script.pass_until(self.seconds * 500 * MS - 30 * MS);
        script.collect(30 * MS);
        script.mark("warm");
        for _ in (0..5 * self.rounds).filter(|_| self.refill_ms > 0) {
            script.pass(20 * MS);
            script.wait(stock, refill, take, self.refill_ms * MS, MS);
        }
        script.pass_until(self.seconds * 1000 * MS);
        script
    }
}

/// `north` and `south` each wait for the other's lock.
pub fn deadlock(path: &Path) -> Trace {
    let mut script = Script::new(path, "bank.Main");
    let north = script.party("north", &[RUN, ("bank.Transfer", "out")], 10);
    let south = script.party("south", &[RUN, ("bank.Transfer", "back")], 20);
    deadlock_between(
        &mut script,
        (north, "bank.Savings"),
        (south, "bank.Checking"),
    );
    script.finish(EndReason::Stopped)
}

fn deadlock_between(
    script: &mut Script,
    (one, ones_class): (Party, &str),
    (other, others_class): (Party, &str),
) {
    let (ones, others) = (script.lock(ones_class), script.lock(others_class));
    script.block(others, other, one);
    script.block(ones, one, other);
    for _ in 0..100 {
        script.pass(10 * MS);
        script.sample(ones, one);
        script.sample(others, other);
    }
}

/// Names that mean something to some format.
pub const HOSTILE_NAMES: [&str; 9] = [
    "</script><script>window.injected=1</script><!--<script>",
    "<img src=x onerror=\"window.injected=1\">&amp;'",
    "a;b c 12\nd 34\r\u{2028}",
    "\x1b[2J\x1b]0;title\x07\0\u{9b}\u{202e}",
    "`` ` [link](x) @all | *b* ]]>",
    "=1+1\\\"",
    "😀\u{fffd}\u{ffff}",
    "__proto__",
    "",
];

/// Each of [`HOSTILE_NAMES`], and one of 100 KB, names everything in one wait of 10 ms and 1 ms of
/// hand-off. The first two also make a deadlock, for one second.
pub fn hostile(path: &Path) -> Trace {
    let mut script = Script::new(path, HOSTILE_NAMES[0]);
    let endless = "long".repeat(25_000);
    let mut holders = Vec::new();
    for name in HOSTILE_NAMES.into_iter().chain([endless.as_str()]) {
        let holder = script.party(name, &[RUN, (name, name)], 1);
        let waiter = script.party(name, &[(name, name), ("Waiter", name)], 2);
        let lock = script.lock(name);
        script.mark(name);
        script.notice(name);
        script.wait(lock, holder, waiter, 10 * MS, MS);
        holders.push((holder, name));
    }
    deadlock_between(&mut script, holders[0], holders[1]);
    script.finish(EndReason::Stopped)
}
