//! The report as one page that works offline.
//!
//! The template writes the findings, from exact sums. The views are drawn by the script in
//! report/web/page from sums of bounded size.

pub(super) mod assets;
mod axis;
mod catalog;
mod collector;
mod cube;
mod data;
mod findings;
mod ids;
mod longest;
mod sums;

use std::io::{self, Write};

use askama::Template;
use evtrace_analysis::{Analysis, Overview, Sink, Span, Summary, Tables, Wait};
use evtrace_format::Header;

use self::collector::Collector;
use self::data::PageData;
use self::findings::Findings;
use crate::units;

/// A sink that gathers all that the page shows.
#[derive(Default)]
pub struct Page {
    overview: Overview,
    collector: Collector,
}

#[derive(Template)]
#[template(path = "page.html")]
struct Document<'a> {
    summary: &'a Summary,
    findings: Findings,
    is_folded: bool,
    data: String,
    style: &'static str,
    script: String,
}

impl Page {
    /// Writes the page.
    pub fn write(self, analysis: &Analysis, out: &mut impl Write) -> io::Result<()> {
        let data = PageData::new(self.collector, analysis);
        let document = Document {
            summary: &analysis.summary,
            findings: Findings::new(&self.overview, analysis, &data.catalog),
            is_folded: data.is_folded(),
            data: data::inline_json(&data),
            style: assets::PAGE_STYLE,
            script: assets::page_script(),
        };
        document.write_into(out)
    }
}

impl Sink for Page {
    fn recording(&mut self, header: &Header) {
        self.collector.recording(header);
    }

    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        self.overview.wait(wait, tables);
        self.collector.wait(wait, tables);
    }

    fn span(&mut self, span: &Span<'_>) {
        self.collector.span(span);
    }
}
