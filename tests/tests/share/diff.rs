//! `diff` finds the real changes, and no others.

use evtrace_tests::synthetic::{self, MS, Shop};
use evtrace_tests::{Output, Trace};
use serde_json::Value;

use crate::{Scratch, assert_harmless, assert_has};

fn diff(scratch: &Scratch, old: Shop, new: Shop, args: &[&str]) -> Output {
    new.write(&scratch.path("new.bin"));
    old.write(&scratch.path("old.bin"))
        .command("diff", &[&[scratch.arg("new.bin").as_str()], args].concat())
        .success()
}

/// The last frame or name of each row's key, its trend and its change in milliseconds.
fn changes(old: Shop, new: Shop, args: &[&str]) -> Vec<String> {
    let json = diff(
        &Scratch::new(),
        old,
        new,
        &[&["--format", "json"], args].concat(),
    )
    .stdout;
    let json: Value = serde_json::from_str(&json).unwrap();
    let describe = |row: &Value| {
        let key = row["key"]
            .as_array()
            .unwrap()
            .last()
            .unwrap()
            .as_str()
            .unwrap();
        let change = row["change_ns"].as_i64().unwrap() / MS as i64;
        format!(
            "{} {} {change}",
            key.rsplit(';').next().unwrap(),
            row["trend"].as_str().unwrap()
        )
    };
    json["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .collect()
}

#[test]
fn stacks_match_despite_lambda_names_and_moved_lines() {
    let found = changes(
        Shop::USUAL,
        Shop {
            build: 3,
            ..Shop::USUAL
        },
        &[],
    );
    assert_eq!(found.len(), 4);
    assert!(
        found.iter().all(|row| row.ends_with("steady 0")),
        "{found:?}"
    );
}

#[test]
fn a_longer_run_at_the_same_rate_is_a_change_unless_scaled() {
    let longer = Shop {
        rounds: 3,
        seconds: 3,
        ..Shop::USUAL
    };
    assert_eq!(
        changes(Shop::USUAL, longer, &["--by", " Kind"]),
        ["monitor grew 530"]
    );
    let found = changes(Shop::USUAL, longer, &["--by", "lock", "--scale", "time"]);
    assert_eq!(
        found,
        [
            "shop.cart.Cart in Cart.add steady 0",
            "shop.stock.Stock in Stock.take steady 0"
        ]
    );
}

#[test]
fn rows_grow_shrink_come_and_go() {
    let other = Shop {
        checkout_ms: 40,
        refill_ms: 0,
        ..Shop::USUAL
    };
    let by = ["--by", "holder-method"];
    assert_eq!(
        changes(Shop::USUAL, other, &by)[..2],
        [
            "shop.cart.Cart.checkout grew 200",
            "shop.stock.Stock.refill gone -50"
        ]
    );
    assert_eq!(
        changes(other, Shop::USUAL, &by)[..2],
        [
            "shop.cart.Cart.checkout shrank -200",
            "shop.stock.Stock.refill new 50"
        ]
    );
}

#[test]
fn filters_apply_to_both_runs() {
    let slower = Shop {
        checkout_ms: 40,
        ..Shop::USUAL
    };
    assert_eq!(
        changes(Shop::USUAL, slower, &["--by", "kind", "--from", "warm"]),
        ["monitor steady 0"]
    );
}

#[test]
fn text_and_html_name_what_grew() {
    let (scratch, slower) = (
        Scratch::new(),
        Shop {
            checkout_ms: 40,
            ..Shop::USUAL
        },
    );
    let text = diff(&scratch, Shop::USUAL, slower, &[]).stdout;
    diff(
        &scratch,
        Shop::USUAL,
        slower,
        &["-o", &scratch.arg("diff.html")],
    );
    let page = scratch.read("diff.html");
    assert!(page.starts_with("<!doctype html>"));
    for form in [&text, &page] {
        assert_has(
            form,
            &[
                "Blocked time grew from 265 ms to 465 ms (+75%).",
                "+200 ms",
                "shop.cart.Cart.checkout",
            ],
        );
    }
    assert!(!text.contains("refill"), "{text}");
}

#[test]
fn names_stay_text() {
    let scratch = Scratch::new();
    let hostile: Trace = synthetic::hostile(&scratch.path("hostile.bin"));
    scratch.shop();
    let form = |format| {
        hostile
            .command("diff", &[&scratch.arg("shop.bin"), "--format", format])
            .success()
            .stdout
    };
    assert_harmless(&form("text"));
    let page = form("html");
    let harmless = diff(&scratch, Shop::USUAL, Shop::USUAL, &["--format", "html"]).stdout;
    assert_has(&page, &["onerror", "Old run: It ends with 1 deadlock."]);
    assert_eq!(
        (
            page.matches("<script").count(),
            page.matches("<img").count()
        ),
        (harmless.matches("<script").count(), 0)
    );
}
