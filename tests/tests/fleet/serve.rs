//! `evtrace serve` on traces whose numbers are known.

use std::fs::{self, File};
use std::io::Write;
use std::net::TcpStream;
use std::path::Path;
use std::time::SystemTime;

use evtrace_format::EndReason;
use evtrace_tests::synthetic::{self, MS, Party, Script, Shop};
use evtrace_tests::{Trace, evtrace, until};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::server::{BLOCKED, Server};
use crate::{labelled, shop};

const WAITS: &str = "evtrace_wait_seconds_count";

fn parties(script: &mut Script) -> (Party, Party) {
    (
        script.party("billing", &[("shop.Cart", "checkout")], 40),
        script.party("web", &[("shop.Cart", "add")], 12),
    )
}

/// Makes a file look as if its writer had long been silent.
fn backdate(path: &Path) {
    let file = File::options().append(true).open(path).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
}

#[test]
fn counts_what_is_there_and_what_comes_and_no_copy_of_either() {
    let folder = TempDir::new().unwrap();
    let path = |name| folder.path().join(name);
    shop(
        &path("a.bin"),
        &["service=shop", "k8s.pod=a", "kind=canary"],
    );
    let server = Server::serve(folder.path(), &[]);
    let metrics = server.metrics();
    let checkout = r#"evtrace_blocked_seconds_total{k8s_pod="a",label_kind="canary",service="shop",kind="monitor",lock="shop.cart.Cart in Cart.add",lock_class="shop.cart.Cart",cause="shop.cart.Cart.checkout"} 0.2"#;
    assert!(
        metrics.0.lines().any(|line| line == checkout),
        "{}",
        metrics.0
    );
    assert_eq!(metrics.ns(&[BLOCKED]), 265 * MS);
    assert_eq!(metrics.ns(&[BLOCKED, "[hand-off]"]), 15 * MS);
    let buckets = ["0.01", "0.1"].map(|most| metrics.sum(&[&format!("le=\"{most}\"")]));
    assert_eq!((buckets, metrics.sum(&[WAITS])), ([0.0, 15.0], 15.0));

    fs::copy(path("a.bin"), path("copy.bin")).unwrap();
    fs::rename(path("a.bin"), path("a.bin.1")).unwrap();
    let mut script = Shop::USUAL.play(labelled(&path("a.bin"), &["service=bank"]));
    script.lose(7);
    script.finish(EndReason::VmExit);
    let metrics = server.metrics_when(&["evtrace_lost_events_total", "bank"], 7.0);
    assert_eq!(metrics.ns(&[BLOCKED]), 2 * 265 * MS);
    assert_eq!(metrics.sum(&["evtrace_recordings"]), 0.0);
    assert!(server.get("/").contains("Cart.checkout"));

    let from_now = Server::serve(folder.path(), &["--from-now"]).metrics();
    assert_eq!(from_now.values(&[BLOCKED]), [0.0, 0.0]);
    assert_eq!(from_now.sum(&["evtrace_lost_events_total"]), 0.0);
}

#[test]
fn a_long_wait_counts_while_it_lasts_and_once_in_all() {
    let folder = TempDir::new().unwrap();
    let mut script = labelled(&folder.path().join("a.bin"), &[]);
    let ((holder, waiter), cart) = (parties(&mut script), script.lock("shop.Cart"));
    script.block(cart, holder, waiter);
    script.flush();
    let server = Server::serve(folder.path(), &[]);
    let mut seconds = 0;
    until("the open wait counts", || {
        script.pass(1000 * MS);
        script.sample(cart, holder);
        script.flush();
        seconds += 1;
        server.metrics().sum(&[BLOCKED, "Cart.checkout"]) > 0.0
    });
    let metrics = server.metrics();
    assert_eq!(metrics.sum(&["evtrace_recordings"]), 1.0);
    assert_eq!(metrics.sum(&[WAITS]), 0.0);

    script.finish(EndReason::Stopped);
    let metrics = server.metrics_when(&[WAITS], 1.0);
    assert_eq!(metrics.values(&[BLOCKED]), [seconds as f64, 0.0]);
}

#[test]
fn a_silent_trace_is_closed_and_goes_on_where_it_left_off() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("a.bin");
    let mut script = Shop::USUAL.play(labelled(&path, &[]));
    script.lose(3);
    let ((holder, waiter), cart) = (parties(&mut script), script.lock("shop.Cart"));
    script.block(cart, holder, waiter);
    script.pass(100 * MS);
    script.flush();
    backdate(&path);
    let server = Server::serve(folder.path(), &[]);
    assert_eq!(server.metrics().ns(&[BLOCKED]), 365 * MS);

    script.pass(50 * MS);
    let report = script.finish(EndReason::Stopped).report("kind");
    assert_eq!((report.blocked_ns, report.waits), (415 * MS, 16));
    let metrics = server.metrics_when(&[BLOCKED], 0.415);
    assert_eq!(metrics.sum(&[WAITS]), 16.0);
    assert_eq!(metrics.sum(&["evtrace_lost_events_total"]), 3.0);
}

/// So many locks that the analysis is renewed and the reader forgets the first files' names.
#[test]
fn rolls_and_renewals_count_nothing_twice_and_lose_no_open_wait() {
    let folder = TempDir::new().unwrap();
    let path = |part: u32| folder.path().join(format!("t.{part:06}.bin"));
    let mut script = labelled(&path(0), &[]);
    let (keeper, sleeper) = parties(&mut script);
    let door = script.lock("shop.Door");
    script.block(door, keeper, sleeper);
    script.define_in_every_file();
    for part in 1..=4 {
        let (holder, waiter) = parties(&mut script);
        for _ in 0..50_000 {
            let cart = script.lock("shop.Cart");
            script.wait(cart, holder, waiter, 50_000, 10_000);
        }
        script = script.roll(&path(part));
    }
    script.finish(EndReason::Stopped);

    let metrics = Server::serve(folder.path(), &[]).metrics();
    let carts = |cause| metrics.ns(&[BLOCKED, "lock_class=\"shop.Cart\"", cause]);
    // A renewal may lose the blame for the one wait that it cuts.
    assert!(carts("Cart.checkout").abs_diff(10_000 * MS) < MS);
    assert!(carts("[hand-off]").abs_diff(2_000 * MS) < MS);
    assert_eq!(
        metrics.ns(&[BLOCKED, "lock_class=\"shop.Door\""]),
        12_000 * MS
    );
    assert_eq!(metrics.ns(&[BLOCKED]), 24_000 * MS, "{}", metrics.0);
    assert_eq!(metrics.sum(&[WAITS]), 200_001.0);
}

#[test]
fn series_past_the_cap_count_as_other() {
    let folder = TempDir::new().unwrap();
    let blocked_ns = synthetic::storm(&folder.path().join("storm.bin"), 3000);
    let metrics = Server::serve(folder.path(), &["--max-series", "20"]).metrics();
    assert_eq!(metrics.values(&[BLOCKED]).len(), 21);
    assert_eq!(metrics.ns(&[BLOCKED]), blocked_ns);
    assert!(metrics.ns(&[BLOCKED, "cause=\"other\""]) > 0);
}

#[test]
fn a_damaged_file_and_a_slow_client_cost_only_themselves() {
    let folder = TempDir::new().unwrap();
    let path = |name| folder.path().join(name);
    shop(&path("good.bin"), &["service=good"]);
    let mut script = Shop::USUAL.play(labelled(&path("bad.bin"), &["service=bad"]));
    script.flush();
    let spoiled = fs::metadata(path("bad.bin")).unwrap().len() as usize - 5;
    let (holder, waiter) = parties(&mut script);
    let cart = script.lock("shop.Cart");
    script.pass(MS);
    script.wait(cart, holder, waiter, 9 * MS, MS);
    script.finish(EndReason::VmExit);
    let mut bytes = fs::read(path("bad.bin")).unwrap();
    bytes[spoiled] ^= 0xFF;
    fs::write(path("bad.bin"), bytes).unwrap();
    let damaged_ns = Trace::at(path("bad.bin")).report("kind").blocked_ns;
    fs::write(path("junk.bin"), "no trace").unwrap();
    fs::write(path("notes.txt"), "private").unwrap();

    let mut server = Server::serve(folder.path(), &[]);
    let starts = [
        "",
        "GET /metr",
        "GET /debug/pprof/mutex?seconds=600 HTTP/1.1\r\nHost: a\r\n\r\n",
    ];
    let _slow = starts.map(|start| {
        let mut stream = TcpStream::connect(server.address).unwrap();
        stream.write_all(start.as_bytes()).unwrap();
        stream
    });
    let metrics = server.metrics();
    assert_eq!(metrics.ns(&[BLOCKED, "good"]), 265 * MS);
    assert_eq!(metrics.ns(&[BLOCKED, "bad"]), damaged_ns);
    assert_eq!(
        metrics.sum(&["evtrace_damaged_recordings_total", "bad"]),
        1.0
    );
    assert_eq!(
        metrics.sum(&["evtrace_damaged_recordings_total", "good"]),
        0.0
    );
    assert_eq!(metrics.sum(&["evtrace_unreadable_files"]), 1.0);
    assert!(server.log().contains("junk.bin is not an evtrace trace"));
    assert!(server.get("/").contains("Cart.checkout"));

    for (method, path, status) in [
        ("GET", "/notes.txt", 404),
        ("GET", "/metrics/../good.bin", 404),
        ("DELETE", "/", 405),
        ("GET", "/debug/pprof/block?seconds=0", 400),
        ("GET", "/debug/pprof/block?seconds=soon", 400),
    ] {
        assert_eq!(server.request(method, path).0, status, "{path}");
    }
    kill_process(Pid::from_child(&server.child), Signal::TERM).unwrap();
    assert!(server.child.wait().unwrap().success());
}

#[test]
fn says_why_it_cannot_start() {
    let folder = TempDir::new().unwrap();
    let empty = folder.path().to_str().unwrap();
    let server = Server::serve(folder.path(), &[]);
    assert!(server.get("/").contains("no traces yet"));
    assert!(server.log().contains("at http://127.0.0.1:"));
    let (taken, missing) = (server.address.to_string(), format!("{empty}/missing"));
    for (folder, address, reason) in [
        (empty, &*taken, "cannot listen on"),
        (&missing, &taken, "cannot read the folder"),
        (empty, ":0", "names no host"),
        (empty, "0", "names no port"),
    ] {
        let refusal = evtrace(["serve", folder, "--listen", address])
            .code(2)
            .stderr;
        assert!(refusal.contains(reason), "{refusal}");
    }
}
