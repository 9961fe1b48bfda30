//! The sentences that the page opens with. Their numbers are exact, and their names fit for one line.

use std::time::{Duration, UNIX_EPOCH};

use evtrace_analysis::{Analysis, Blame, HolderFinding, LockFinding, Overview, Summary, Tables};

use super::catalog::Catalog;
use crate::share::wording::{self, Link};
use crate::terminal;
use crate::units::{count, counted, duration, percent};

const LOCKS: usize = 3;
const SHARES: usize = 4;
const DEADLOCKS: usize = 5;
const LINKS: usize = 8;
const FRAMES: usize = 24;
const CAVEATS: usize = 20;
/// A holder is listed from one part in this many of its lock's blocked time.
const WORTH_A_LINE: u64 = 200;
/// A share of blocked time deserves a warning from one part in this many.
const WORTH_A_WARNING: u64 = 20;
/// What a holder was doing deserves a sentence from one part in this many of its samples.
const WORTH_A_SENTENCE: u64 = 4;

pub struct Findings {
    pub program: String,
    pub about: String,
    /// The first links of each cycle, and how many it has.
    pub deadlocks: Vec<(Vec<Link>, usize)>,
    pub culprit: Option<Culprit>,
    pub locks: Vec<WorstLock>,
    pub caveats: Vec<String>,
}

/// The holder that caused the most waiting on one lock.
pub struct Culprit {
    pub share: Share,
    pub details: Vec<String>,
}

pub struct WorstLock {
    pub name: String,
    pub blocked_ns: u64,
    pub totals: String,
    pub shares: Vec<Share>,
}

/// A holder's share of a lock's blocked time.
pub struct Share {
    /// The index of its method among the page's frames.
    pub frame: u32,
    pub name: String,
    pub place: String,
    pub blocked_ns: u64,
}

impl Findings {
    pub fn new(
        overview: &Overview,
        Analysis { tables, summary }: &Analysis,
        catalog: &Catalog,
    ) -> Self {
        let locks = overview.locks(tables);
        let culprit = locks
            .iter()
            .filter_map(|lock| {
                Some((
                    lock,
                    lock.holders.iter().find(|holder| holder.thread.is_some())?,
                ))
            })
            .max_by_key(|(_, holder)| holder.blocked_ns)
            .map(|(lock, holder)| Culprit {
                share: Share::new(holder, tables, catalog),
                details: details(lock, holder, tables),
            });
        let deadlocks = summary.deadlocks.iter().take(DEADLOCKS).map(|deadlock| {
            let mut links = wording::links(deadlock, tables);
            links.truncate(LINKS);
            links
                .iter_mut()
                .for_each(|link| link.stack.truncate(FRAMES));
            (links, deadlock.waits.len())
        });
        let (program, mut about) = about(summary);
        about.extend(crate::filters::line(&summary.filter).map(|line| format!(" · {line}")));
        Self {
            program,
            about,
            deadlocks: deadlocks.collect(),
            culprit,
            locks: locks
                .iter()
                .take(LOCKS)
                .map(|lock| WorstLock::new(lock, tables, catalog))
                .collect(),
            caveats: caveats(summary),
        }
    }
}

impl WorstLock {
    fn new(lock: &LockFinding, tables: &Tables, catalog: &Catalog) -> Self {
        let instances = if lock.instances > 1 {
            format!(" for {}", counted(lock.instances, "lock"))
        } else {
            String::new()
        };
        let holders = lock
            .holders
            .iter()
            .filter(|holder| holder.blocked_ns > lock.blocked_ns / WORTH_A_LINE)
            .take(SHARES);
        Self {
            name: terminal::name(&lock.name),
            blocked_ns: lock.blocked_ns,
            totals: format!(
                "{} in {}{instances}; median {}, longest {}",
                duration(lock.blocked_ns),
                counted(lock.waits, "wait"),
                duration(lock.p50_ns),
                duration(lock.max_ns)
            ),
            shares: holders
                .map(|holder| Share::new(holder, tables, catalog))
                .collect(),
        }
    }
}

impl Share {
    fn new(holder: &HolderFinding, tables: &Tables, catalog: &Catalog) -> Self {
        let (method, name, place) = match holder.stack {
            Ok(stack) => {
                let method = tables.top_method(stack);
                let inferred = if holder.inferred_ns > holder.blocked_ns / 2 {
                    " (inferred)"
                } else {
                    ""
                };
                (
                    method.to_string(),
                    method.short_name(),
                    wording::place(tables.top(stack), tables) + inferred,
                )
            }
            Err(key) => {
                let meaning = if key == Blame::HAND_OFF {
                    "free, until the next owner woke"
                } else {
                    ""
                };
                (key.to_owned(), key.to_owned(), meaning.to_owned())
            }
        };
        Self {
            frame: catalog.frame_index(&terminal::name(&method)),
            name: terminal::name(&name),
            place: if place.is_empty() {
                place
            } else {
                terminal::name(&place)
            },
            blocked_ns: holder.blocked_ns,
        }
    }
}

/// What else there is to say of a holder, a sentence each.
fn details(lock: &LockFinding, holder: &HolderFinding, tables: &Tables) -> Vec<String> {
    let short = |method| terminal::name(&tables.method(method).short_name());
    let is_telling = |ns: u64| ns >= holder.watched_ns / WORTH_A_SENTENCE;
    let mut sentences = vec![format!("They waited for {}.", terminal::name(&lock.name))];
    if let Some((cause, ns)) = holder.cause.filter(|&(_, ns)| is_telling(ns)) {
        let place = cause
            .stack
            .map(|stack| format!(", held in {}", short(tables.top(stack).method)));
        sentences.push(format!(
            "For {} of that time the holder was itself kept waiting by {}{}.",
            percent(ns, holder.watched_ns.max(ns)),
            terminal::name(&tables.lock_name(cause.lock)),
            place.unwrap_or_default()
        ));
    } else if let Some((activity, ns)) = holder.activity.filter(|&(_, ns)| is_telling(ns)) {
        let via = activity
            .via
            .map(|via| format!(", by way of {}", short(via)))
            .unwrap_or_default();
        sentences.push(format!(
            "The holder spent {} of that time in {}{via}.",
            percent(ns, holder.watched_ns),
            short(activity.method)
        ));
    }
    let paused_ns = holder.gc_ns + holder.safepoint_ns;
    if paused_ns > holder.blocked_ns / WORTH_A_WARNING {
        sentences.push(format!(
            "For {} of it the JVM had paused all threads.",
            percent(paused_ns, holder.blocked_ns)
        ));
    }
    if lock.sampled_ns > lock.blocked_ns / 2 {
        sentences.push(format!(
            "This rests on {}.",
            counted(lock.samples.owners + lock.samples.stacks, "sample")
        ));
    }
    sentences
}

/// What was traced, and a line about it.
fn about(summary: &Summary) -> (String, String) {
    let [recording] = &summary.recordings[..] else {
        let recordings = counted(summary.recordings.len() as u64, "recording");
        return (recordings, "each starts at 0 on the time axis".to_owned());
    };
    let header = &recording.header;
    let began = humantime::format_rfc3339_seconds(
        UNIX_EPOCH + Duration::from_nanos(recording.unix_ns(recording.start)),
    );
    let about = format!(
        "pid {} · {} {} · {began}",
        header.pid, header.vm_name, header.vm_version
    );
    (terminal::name(&header.program), terminal::name(&about))
}

fn caveats(summary: &Summary) -> Vec<String> {
    let notable = |ns: u64| {
        (ns > summary.blocked_ns / WORTH_A_WARNING).then(|| percent(ns, summary.blocked_ns))
    };
    let unknown = notable(summary.unknown_ns).map(|share| {
        format!("The trace does not say who held the lock for {share} of the blocked time.")
    });
    let stackless = notable(summary.stackless_ns).map(|share| {
        format!("For {share} of the blocked time the holder's thread is known, but not its code.")
    });
    let all = unknown
        .into_iter()
        .chain(stackless)
        .chain(summary.caveats());
    let mut caveats: Vec<_> = all
        .map(|caveat| terminal::shorten(&terminal::escape(&caveat), 500).into_owned())
        .collect();
    if caveats.len() > CAVEATS {
        let rest = caveats.split_off(CAVEATS).len();
        caveats.push(format!(
            "There are {} more, which `evtrace report` lists.",
            count(rest as u64)
        ));
    }
    caveats
}
