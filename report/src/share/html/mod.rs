//! The report as one page that works offline.
//!
//! The template writes the findings. The script in report/web/page draws the views from the waits
//! themselves. If they are too many, it has a sample of them, the longest ones, and exact sums for
//! the commonest questions.

pub(super) mod assets;
mod axis;
mod catalog;
mod collector;
mod columns;
mod cube;
mod data;
mod deadlocks;
mod ids;
mod longest;
mod opening;
mod point;
mod sample;
mod sites;
mod waterfall;

use std::io::{self, Write};

use askama::Template;
use evtrace_analysis::{Analysis, Sink, Span, Summary, Tables, Wait};
use evtrace_format::Header;

use self::collector::Collector;
use self::data::PageData;
use self::opening::Opening;
pub use self::waterfall::{MOST_SPANS, Waterfalls};
use crate::units;

/// A sink that gathers all that the page shows.
#[derive(Default)]
pub struct Page {
    collector: Collector,
    /// The slowest spans, which take a reading of their own.
    pub waterfalls: Waterfalls,
}

#[derive(Template)]
#[template(path = "page.html")]
struct Document<'a> {
    summary: &'a Summary,
    opening: Opening,
    waterfalls: Waterfalls,
    sampled_waits: Option<u64>,
    has_other: bool,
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
            opening: Opening::new(analysis),
            waterfalls: self.waterfalls,
            sampled_waits: data.sampled_waits(),
            has_other: data.catalog.has_other(),
            data: data.encode()?,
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
        self.collector.wait(wait, tables);
    }

    fn span(&mut self, span: &Span<'_>) {
        self.collector.span(span);
    }
}
