//! The scripts and styles of report/web, ready for inlining.
//!
//! Each script stays a module of its own: an import map gives its text as a `data:` address. Such an
//! address has no folder, so modules import each other by the names that package.json also maps.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

macro_rules! text_of {
    ($folder:literal, $file:literal) => {
        include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/web/",
            $folder,
            "/",
            $file
        ))
    };
}

macro_rules! styles {
    ($($file:literal),+) => { concat!($(text_of!("style", $file)),+) };
}

macro_rules! modules {
    ($($file:literal),+) => { &[$((concat!("#page/", $file), text_of!("page", $file))),+] };
}

pub const PAGE_STYLE: &str = styles![
    "base.css",
    "tones.css",
    "findings.css",
    "waterfall.css",
    "timeline.css",
    "flames.css",
    "views.css"
];
pub const DIFF_STYLE: &str = styles!["base.css", "tones.css", "diff.css"];

pub fn page_script() -> String {
    script_elements(modules![
        "main.js",
        "aspects.js",
        "bar.js",
        "brush.js",
        "chart.js",
        "data.js",
        "dom.js",
        "findings.js",
        "flame-tree.js",
        "flame.js",
        "flames.js",
        "format.js",
        "lanes.js",
        "locks.js",
        "longest.js",
        "palette.js",
        "query.js",
        "rows.js",
        "slices.js",
        "stacks.js",
        "theme.js",
        "tooltip.js",
        "tree.js",
        "view.js",
        "waterfall.js"
    ])
}

pub fn diff_script() -> String {
    script_elements(modules!["theme.js", "dom.js"])
}

/// The elements that define `modules`, which are names with their texts, and run the first.
fn script_elements(modules: &[(&str, &str)]) -> String {
    // The comment names the module in stack traces and in the debugger.
    let address = |name: &str, text| {
        let named = format!("{text}//# sourceURL={}", name.trim_start_matches('#'));
        format!(
            "data:text/javascript;base64,{}",
            BASE64_STANDARD.encode(named)
        )
    };
    let imports: BTreeMap<_, _> = modules
        .iter()
        .map(|&(name, text)| (name, address(name, text)))
        .collect();
    format!(
        "<script type=\"importmap\">{}</script>\n<script type=\"module\">import \"{}\";</script>",
        json!({ "imports": imports }),
        modules[0].0
    )
}
