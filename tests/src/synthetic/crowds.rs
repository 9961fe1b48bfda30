//! Synthetic traces with many waits, which try the limits of the page and the exports.

use std::collections::VecDeque;
use std::path::Path;

use evtrace_format::EndReason;

use super::stories::RUN;
use super::{MS, Party, Script};
use crate::Trace;

/// Picks a number below a count, the same in every run. The higher the skew, the more the first are favoured.
fn picker() -> impl FnMut(usize, i32) -> usize {
    let mut state = 1_u64;
    move |count, skew| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (((state >> 11) as f64 / (1_u64 << 53) as f64).powi(skew) * count as f64) as usize
    }
}

/// `waits` waits that are hard to sum up: 200 threads, 2,000 locks and 4,000 stacks of 40 frames meet
/// at random, some far more often than others. Returns the blocked time.
pub fn storm(path: &Path, waits: u64) -> u64 {
    let mut script = Script::new(path, "storm.Main");
    let threads: Vec<_> = (0..200)
        .map(|index| script.thread(&format!("worker-{index}")))
        .collect();
    let locks: Vec<_> = (0..2000)
        .map(|index| script.lock(&format!("storm.Table{}", index % 40)))
        .collect();
    let stacks: Vec<_> = (0..4000)
        .map(|index| {
            let class = |depth: u32| {
                format!(
                    "storm.layer{depth}.Service{}",
                    index % (1 + depth * depth * 3)
                )
            };
            let classes: Vec<_> = (0..40).map(class).collect();
            let methods: Vec<_> = classes
                .iter()
                .map(|class| (class.as_str(), "call"))
                .collect();
            script.stack(&methods, 10 + index)
        })
        .collect();

    let mut pick = picker();
    let mut blocked_ns = 0;
    for _ in 0..waits {
        let first = pick(threads.len(), 1);
        let second = (first + 1 + pick(threads.len() - 1, 1)) % threads.len();
        let [holder, waiter] = [first, second].map(|index| Party {
            thread: threads[index],
            stack: stacks[pick(stacks.len(), 8)],
        });
        let (hold_ns, handoff_ns) = (
            20_000 + pick(3_000_000, 8) as u64,
            1000 + pick(9000, 1) as u64,
        );
        script.wait(
            locks[pick(locks.len(), 8)],
            holder,
            waiter,
            hold_ns,
            handoff_ns,
        );
        script.pass(1000);
        blocked_ns += hold_ns + handoff_ns;
    }
    script.finish(EndReason::VmExit);
    blocked_ns
}

/// `threads` threads take turns at one lock for `waits` waits, each of which outlasts a hold by every
/// other thread. Every third thread holds it in `Queue.drain` for 200 µs, and the rest in `Queue.put`
/// for 100 µs.
pub fn queue(path: &Path, threads: usize, waits: usize) -> Trace {
    let mut script = Script::new(path, "queue.Main");
    let lock = script.lock("queue.Queue");
    let party = |index| {
        let (method, hold_ns) = if index % 3 == 0 {
            ("drain", 200_000)
        } else {
            ("put", 100_000)
        };
        (
            script.party(
                &format!("worker-{index}"),
                &[RUN, ("queue.Queue", method)],
                7,
            ),
            hold_ns,
        )
    };
    let mut line: VecDeque<_> = (0..threads).map(party).collect();
    for &(waiter, _) in line.iter().skip(1) {
        script.block(lock, line[0].0, waiter);
    }
    for left in (0..waits).rev() {
        let (holder, hold_ns) = line.pop_front().unwrap();
        script.pass(hold_ns);
        script.hand_over(lock, holder, line[0].0, 10_000);
        if left >= line.len() {
            script.block(lock, line[0].0, holder);
            line.push_back((holder, hold_ns));
        }
    }
    script.finish(EndReason::VmExit)
}

/// 4,000 locks with names of 200 characters, too many for the page to name. The wait for the n-th
/// is n µs long.
pub fn many_locks(path: &Path) -> Trace {
    let mut script = Script::new(path, "many.Main");
    let [holder, waiter] =
        ["holder", "waiter"].map(|name| script.party(name, &[RUN, ("many.Main", name)], 1));
    for index in 1..=4000 {
        let lock = script.lock(&format!("many.{}", "Long".repeat(50)));
        script.wait(lock, holder, waiter, index * 1000, 0);
    }
    script.finish(EndReason::VmExit)
}

/// A web service with names as long as real ones, and 600 waits of all lengths.
///
/// `PriceCache.reload` holds its lock while it reads a socket. Requests for `/orders` hold the lock of
/// a library's appender, of which there are two. The markers `warm` and `cool` cut the trace in three.
/// Waits are shortest in the middle, where 7 events are lost too.
pub fn service(path: &Path) -> Trace {
    const APPENDER: &str = "ch.qos.logback.core.OutputStreamAppender";
    const CACHE: &str = "com.example.shop.pricing.PriceCache";
    let request = |handler, inner: &[(&'static str, &'static str)]| {
        let server = [
            RUN,
            ("org.apache.tomcat.util.net.SocketProcessorBase", "run"),
            (
                "org.apache.catalina.core.ApplicationFilterChain",
                "doFilter",
            ),
            (
                "org.springframework.web.servlet.DispatcherServlet",
                "doDispatch",
            ),
            ("com.example.shop.web.OrderController", handler),
        ];
        [&server, inner].concat()
    };
    let logging = [
        ("ch.qos.logback.classic.Logger", "info"),
        ("ch.qos.logback.core.UnsynchronizedAppenderBase", "doAppend"),
        (APPENDER, "writeBytes"),
    ];
    let reading = [
        ("com.example.shop.pricing.PriceClient", "fetchAll"),
        ("java.io.BufferedInputStream", "read"),
        ("java.net.Socket$SocketInputStream", "read"),
        ("sun.nio.ch.Net", "poll"),
    ];

    let mut script = Script::new(path, "com.example.shop.ShopApplication");
    let threads: Vec<_> = (1..=14)
        .map(|index| script.thread(&format!("http-nio-127.0.0.1-18470-exec-{index}")))
        .collect();
    let reload = script.party("price-refresher", &[RUN, (CACHE, "reload")], 31);
    let busy = Party {
        stack: script.stack_beyond(&[RUN, (CACHE, "reload")], &reading, 31),
        ..reload
    };
    let price = script.stack(&request("showPrice", &[(CACHE, "priceOfArticle")]), 52);
    let logs =
        ["placeOrder", "listOrders"].map(|handler| script.stack(&request(handler, &logging), 201));
    let (cache, appenders) = (
        script.lock(CACHE),
        [script.lock(APPENDER), script.lock(APPENDER)],
    );

    let mut pick = picker();
    for (marker, longest_ns) in [
        (None, 20 * MS),
        (Some("warm"), 3 * MS),
        (Some("cool"), 10 * MS),
    ] {
        marker.inspect(|marker| script.mark(marker));
        for round in 0..200 {
            script.pass(MS);
            let first = pick(threads.len(), 1);
            let [one, other] = [first, (first + 1) % threads.len()].map(|index| threads[index]);
            let hold_ns = 50_000 + pick(longest_ns as usize, 2) as u64;
            if round % 3 == 0 {
                let waiter = Party {
                    thread: one,
                    stack: price,
                };
                script.block(cache, reload, waiter);
                script.pass(hold_ns);
                script.sample(cache, busy);
                script.pass(hold_ns / 2);
                script.hand_over(cache, reload, waiter, 60_000);
            } else {
                let [holder, waiter] = [one, other].map(|thread| Party {
                    thread,
                    stack: logs[pick(2, 2)],
                });
                script.wait(appenders[round % 2], holder, waiter, hold_ns, 200_000);
            }
        }
        script.collect(12 * MS);
        if marker == Some("warm") {
            script.lose(7);
            script.pass(MS);
        }
    }
    script.finish(EndReason::VmExit)
}
