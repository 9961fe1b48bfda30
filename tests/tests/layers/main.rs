//! Which top-level modules of each crate use which others. Needs no JVM.

mod uses;

use std::fs;

use evtrace_tests::repository;

use uses::Uses;

/// From the top down. A module may use only those of later floors, and those that are not listed.
const AGENT_FLOORS: [&[&str]; 7] = [
    &["control"],
    &["session"],
    &["sources"],
    &["context"],
    &["writer"],
    &["registry", "buffers"],
    &["jvm"],
];

/// For each module that leads back to itself, a shortest way to do so.
fn circles(uses: &Uses) -> Vec<String> {
    let way_back = |start: &String| {
        let (mut ways, mut index) = (vec![vec![start.as_str()]], 0);
        while let Some(way) = ways.get(index).cloned() {
            for next in &uses[way[way.len() - 1]] {
                let longer = [&way[..], &[next]].concat();
                if next == start {
                    return Some(longer.join(" -> "));
                } else if ways.iter().all(|known| known.last() != longer.last()) {
                    ways.push(longer);
                }
            }
            index += 1;
        }
        None
    };
    uses.keys().filter_map(way_back).collect()
}

#[test]
fn no_crate_has_a_circle_among_its_top_level_modules() {
    let (mut crates, mut found) = (0, Vec::new());
    for folder in fs::read_dir(repository()).unwrap() {
        let folder = folder.unwrap().path();
        for root in ["src/lib.rs", "src/main.rs"].map(|root| folder.join(root)) {
            if root.exists() {
                crates += 1;
                let name = folder.file_name().unwrap().display();
                found.extend(
                    circles(&uses::read(&root))
                        .iter()
                        .map(|way| format!("{name}: {way}")),
                );
            }
        }
    }
    assert!(crates > 0 && found.is_empty(), "\n{}", found.join("\n"));
}

#[test]
fn each_floor_of_the_agent_uses_only_those_below() {
    let uses = uses::read(&repository().join("agent/src/lib.rs"));
    let floor = |module: &str| {
        AGENT_FLOORS
            .iter()
            .position(|floor| floor.contains(&module))
    };
    assert!(
        AGENT_FLOORS
            .concat()
            .iter()
            .all(|&module| uses.contains_key(module))
    );
    for (user, used) in &uses {
        for module in used {
            let is_below = |theirs| floor(user).is_some_and(|own| own < theirs);
            assert!(floor(module).is_none_or(is_below), "{user} uses {module}");
        }
    }
}

#[test]
fn a_circle_is_found_through_any_form_of_path_but_not_through_text_or_tests() {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in [
        (
            "lib.rs",
            "mod a; mod b; mod c; pub mod d; mod e; pub use c::{Old as New}; pub use d::*;",
        ),
        ("a.rs", "use crate::{b::{self, Thing}, Absent};"),
        ("b/mod.rs", "mod inner;"),
        ("b/inner.rs", "fn f() { super::super::New::make(); }"),
        ("c.rs", "pub struct Old; fn f(_: crate::Globbed) {}"),
        (
            "d.rs",
            "pub enum Globbed {} mod nested { use super::super::a; use super::e; } use crate::e::X;",
        ),
        (
            "e.rs",
            "/// [`crate::a`]\nconst X: &str = \"crate::a\"; #[cfg(test)] mod tests { use crate::a; }",
        ),
    ] {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let found = circles(&uses::read(&folder.path().join("lib.rs")));
    assert_eq!((found.len(), &*found[0]), (4, "a -> b -> c -> d -> a"));
}
