//! Asks the agent for a snapshot, and reads it.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use evtrace_analysis::{
    Analysis, Analyzer, Deadlock, Filter, Finding, FindingKind, OpenWait, Standing,
};
use evtrace_control::messages::Command;

use crate::client::agent::Agent;
use crate::client::remote_trace::staged_name;

/// What stands at the end of one snapshot.
pub struct Look {
    pub waits: Vec<OpenWait>,
    pub deadlocks: Vec<Deadlock>,
    pub hangs: Vec<Finding>,
    pub analysis: Analysis,
}

impl Look {
    /// Takes one after `watch_ms`.
    pub fn take(agent: &Agent, watch_ms: u64) -> Result<Self> {
        let private = agent.private_folder()?;
        let name = staged_name(&private);
        let out = name.pattern()?;
        agent.ask(Command::Snapshot { out, watch_ms })?;
        let file = private.folder.open(name.file_name());
        let file = file.context("the agent wrote no snapshot")?;
        let mut recording = evtrace_format::open_stream("the snapshot", file)?;

        let mut analyzer = Analyzer::new(Filter::default(), ());
        analyzer.begin(recording.header());
        while let Some(event) = recording.next_event() {
            analyzer.feed(&event, recording.definitions());
        }
        let Standing {
            waits,
            deadlocks,
            hangs,
        } = analyzer.standing();
        analyzer.end(&recording.outcome());
        let (analysis, ()) = analyzer.finish()?;
        Ok(Self {
            waits,
            deadlocks,
            hangs,
            analysis,
        })
    }

    /// Calls nothing stuck at which a wait of the `earlier` look has ended since. The snapshot of a
    /// recording under way has each wait's true age, but not who got through meanwhile.
    pub fn after(mut self, earlier: &Self) -> Self {
        let earlier_end = earlier.analysis.summary.recordings[0].end;
        let since: HashMap<u64, u64> = (self.waits.iter())
            .map(|wait| (wait.waiter.thread.id, wait.since))
            .collect();
        let is_recorded = self.analysis.summary.recordings[0].start <= earlier_end;
        let has_ended = |wait: &&OpenWait| {
            is_recorded
                && since
                    .get(&wait.waiter.thread.id)
                    .is_none_or(|&since| since > earlier_end)
        };
        let moved: HashSet<String> = (earlier.waits.iter().filter(has_ended))
            .map(|wait| earlier.analysis.tables.lock_class(wait.waiter.lock))
            .collect();
        let tables = &self.analysis.tables;
        self.hangs.retain(|hang| {
            hang.kind != FindingKind::Stuck
                || hang
                    .lock
                    .is_none_or(|lock| !moved.contains(&tables.lock_class(lock)))
        });
        self
    }
}
