//! Says where the time of single requests went.
//!
//! The traces are read twice: [`find`] picks the requests, and [`explain`] keeps only what happened
//! during those and follows each one's critical path through it.

mod evidence;
mod find;
mod ids;
mod jobs;
mod parts;
mod path;
mod spread;
mod stretches;

use evtrace_format::Recording;

pub use find::{Found, MOST_REQUESTS, Request, Target, find};
pub use parts::{Link, Part, State};
pub use spread::{SLICES, Spread};

use crate::analyzer::{Analyzer, FilterError};
use crate::filter::Filter;
use crate::summary::Analysis;
use crate::tables::Thread;
use evidence::Evidence;

/// One request, and where its time went.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// The request.
    pub request: Request,
    /// The thread that began it.
    pub thread: Thread,
    /// In the order in which they first occur. They add up to its duration.
    pub parts: Vec<Part>,
}

/// Explains `requests`, which [`find`] found in the same `recordings`. Of the filter, only `app` applies.
pub fn explain(
    recordings: Vec<Recording>,
    requests: &[Request],
    filter: &Filter,
) -> Result<(Analysis, Vec<Explanation>), FilterError> {
    let filter = Filter {
        app: filter.app.clone(),
        ..Filter::default()
    };
    let mut analyzer = Analyzer::new(filter, Evidence::default()).with_idle_waits();
    let mut explanations = Vec::new();
    for (index, mut recording) in recordings.into_iter().enumerate() {
        let own = || (requests.iter().enumerate()).filter(|(_, each)| each.recording == index);
        if own().next().is_none() {
            continue;
        }
        *analyzer.sink_mut() = Evidence::during(own().map(|(_, each)| (each.start, each.end)));
        evidence::gather(&mut analyzer, &mut recording);
        let (evidence, tables) = (analyzer.sink(), analyzer.tables());
        explanations.extend(own().map(|(place, request)| {
            let explanation = Explanation {
                request: request.clone(),
                thread: evidence.thread(request.thread),
                parts: path::follow(request, evidence, tables),
            };
            (place, explanation)
        }));
    }
    explanations.sort_by_key(|&(place, _)| place);
    let explanations = explanations.into_iter().map(|(_, each)| each).collect();
    Ok((analyzer.finish()?.0, explanations))
}
