//! Rebuilds the holds of a pool's things, whose taking and giving back is mostly unseen.
//!
//! A thread holds one from when it runs after its wait, up to its release, and wherever its stack is
//! between the two calls. It holds none while it waits there, has no work, or is elsewhere. A hold
//! whose beginning or end nothing shows is as long as its site's usual hold, as far as there is room.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Hold;
use super::role::release_of;
use crate::tables::words::{is_among, words};
use crate::tables::{Method, Stack, Tables, Thread};
use crate::wait::{Blame, Evidence, Holder, Outcome};
use crate::waits::{Attempt, Spell, State, Tracker, Want, cover};

/// A method named by one of these verbs, alone or with one of these nouns, only wraps the pool.
const VERBS: &str = "acquire borrow lease take get obtain open lock enter release close give return \
    put offer free recycle unlock leave exit check";
const NOUNS: &str = "connection conn resource permit lock object slot buffer client back in out";

/// What is known of a thread for a time, which may have no length.
#[derive(Clone, Copy)]
struct Fact {
    start: u64,
    end: u64,
    kind: Kind,
    /// The stack up to the frame that has the thing, if it has one.
    site: Option<Stack>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Got,
    GaveBack,
    Seen(Spell),
    Away,
}

/// What has been learned of the places that use one pool.
#[derive(Default)]
pub(crate) struct Pool {
    sites: FxHashMap<Method, Site>,
    /// Whether any of the application's was seen to give back.
    shows_releases: bool,
}

#[derive(Default)]
struct Site {
    /// The bytecode indexes of its first call to take a thing, and of its last to give one back.
    takes_at: Option<i32>,
    gives_at: Option<i32>,
    /// Whether a thread was ever seen between the two.
    is_observed: bool,
    /// The total length and the number of its holds that were seen whole.
    whole: (u64, u64),
}

/// The stack of a wait or a release, up to the frame that uses the pool.
pub(crate) fn user_frame(stack: Stack, tables: &Tables) -> Stack {
    let wraps = |at: Stack| match words(&tables.top_method(at).name).collect::<Vec<_>>()[..] {
        [verb] => is_among(verb, VERBS),
        [verb, noun] => is_among(verb, VERBS) && is_among(noun, NOUNS),
        _ => false,
    };
    let user = tables
        .prefixes(stack)
        .find(|&at| tables.is_own(at) && !wraps(at));
    user.unwrap_or_else(|| tables.own_frame(stack))
}

impl Pool {
    /// The holds up to `tracker.now`, and the times in which a thing was on its way to a waiter.
    pub fn holds(&mut self, attempts: &[Attempt], tracker: &Tracker) -> Vec<Hold> {
        let mut holds = Vec::new();
        let mut facts = self.calls(attempts, &tracker.tables, &mut holds);
        let is_own = |method: &Method| tracker.tables.is_app(*method);
        self.shows_releases =
            (self.sites.iter()).any(|(method, site)| site.gives_at.is_some() && is_own(method));
        self.add_spells(&mut facts, tracker);
        let mut runs = Vec::new();
        let mut threads: Vec<_> = facts.into_values().collect();
        threads.sort_by_key(|(thread, _)| thread.id);
        for (thread, facts) in &mut threads {
            facts.sort_by_key(|fact| (fact.start, fact.kind == Kind::Got, fact.end));
            self.find_runs(*thread, facts, &tracker.tables, &mut runs);
        }
        for run in &runs {
            let (first, last) = (run.facts[0], run.facts[run.facts.len() - 1]);
            if (first.kind, last.kind) == (Kind::Got, Kind::GaveBack) {
                let (total, count) = &mut self.site(run.site, &tracker.tables).whole;
                (*total, *count) = (*total + (last.end - first.start), *count + 1);
            }
        }
        // While a thread is parked, a release would wake it. So who got a thing since the last
        // wake-up, and left others waiting, has it still.
        let woken = attempts
            .iter()
            .filter_map(release_of)
            .map(|waking| waking.time)
            .max();
        let open = attempts
            .iter()
            .filter(|each| each.wait.outcome == Outcome::Open);
        let unbroken_since = open
            .map(|each| each.since)
            .min()
            .map(|since| since.max(woken.unwrap_or(0)));
        for run in &runs {
            let (total, count) = self.site(run.site, &tracker.tables).whole;
            run.add_holds(
                total.checked_div(count),
                unbroken_since,
                tracker.now,
                &mut holds,
            );
        }
        holds
    }

    fn site(&mut self, site: Stack, tables: &Tables) -> &mut Site {
        self.sites.entry(tables.top(site).method).or_default()
    }

    /// What the waits and releases say of each thread.
    fn calls(&mut self, attempts: &[Attempt], tables: &Tables, hand_offs: &mut Vec<Hold>) -> Facts {
        let mut users: FxHashMap<Stack, Stack> = FxHashMap::default();
        let mut user = |stack| {
            *users
                .entry(stack)
                .or_insert_with(|| user_frame(stack, tables))
        };
        // In a home-made pool, the methods that call `wait` and `notify` are the pool's own.
        let is_raw = attempts.iter().all(|each| each.want == Want::Unclear);
        let past_pool = |site: Stack, stack: Stack| {
            let is_pools = is_raw && Some(site) == tables.past_jdk(stack);
            (tables
                .caller(site)
                .filter(|&caller| is_pools && tables.is_own(caller)))
            .unwrap_or(site)
        };
        let method = |stack: Stack| tables.top(stack).method;
        let waiting: FxHashSet<Method> = attempts
            .iter()
            .map(|each| method(user(each.full)))
            .collect();
        let releases = attempts
            .iter()
            .filter_map(release_of)
            .filter_map(|waking| waking.stack);
        let is_inline = releases
            .into_iter()
            .any(|stack| waiting.contains(&method(user(stack))));

        let mut facts = Facts::default();
        let mut add = |thread: Thread, start, end, kind, site| {
            let (_, list) = facts.entry(thread.id).or_insert((thread, Vec::new()));
            list.push(Fact {
                start,
                end,
                kind,
                site,
            });
        };
        let mut takers = FxHashSet::default();
        for Attempt {
            wait,
            full,
            retried,
            waking,
            resumed,
            ..
        } in attempts
        {
            let site = if is_inline {
                user(*full)
            } else {
                past_pool(user(*full), *full)
            };
            let (takes_at, bci) = (&mut self.site(site, tables).takes_at, tables.top(site).bci);
            *takes_at = Some(takes_at.map_or(bci, |first| first.min(bci)));
            takers.insert(method(site));
            add(wait.waiter.thread, wait.start, *resumed, Kind::Away, None);
            if wait.outcome == Outcome::Acquired && !retried {
                add(
                    wait.waiter.thread,
                    *resumed,
                    *resumed,
                    Kind::Got,
                    Some(site),
                );
            }
            hand_offs.extend(waking.map(|waking| Hold {
                start: waking.time.min(wait.end),
                end: *resumed,
                blame: Blame::HandOff,
                evidence: Evidence::Release,
                running: true,
                held: false,
            }));
        }
        let mut seen = FxHashSet::default();
        for waking in attempts.iter().filter_map(release_of) {
            let Some(stack) = waking
                .stack
                .filter(|_| seen.insert((waking.by.id, waking.time)))
            else {
                continue;
            };
            let site = user(stack);
            let site = if is_inline || takers.contains(&method(site)) {
                site
            } else {
                past_pool(site, stack)
            };
            let gives_at = &mut self.site(site, tables).gives_at;
            *gives_at = (*gives_at).max(Some(tables.top(site).bci));
            add(
                waking.by,
                waking.time,
                waking.time,
                Kind::GaveBack,
                Some(site),
            );
        }
        facts
    }

    /// Adds what sleeps, other waits and samples say, also of threads that were not seen at the pool.
    fn add_spells(&mut self, facts: &mut Facts, tracker: &Tracker) {
        let tables = &tracker.tables;
        let mut found: FxHashMap<Stack, Option<Stack>> = FxHashMap::default();
        for thread in tracker.threads_with_spells() {
            let mut own = Vec::new();
            for spell in tracker.spells_of(thread.id) {
                let site = spell.stack.and_then(|stack| {
                    *found
                        .entry(stack)
                        .or_insert_with(|| self.site_within(stack, tables))
                });
                let kind = match site {
                    Some(_) => Kind::Seen(spell),
                    None if spell.state == State::Unemployed || spell.stack.is_some() => Kind::Away,
                    None => continue,
                };
                own.push(Fact {
                    start: spell.start,
                    end: spell.end,
                    kind,
                    site,
                });
            }
            if facts.contains_key(&thread.id) || own.iter().any(|fact| fact.site.is_some()) {
                let (_, known) = facts.entry(thread.id).or_insert((thread, Vec::new()));
                // The waits at the pool itself are spells too, and a sample may lag one's beginning.
                let waits: Vec<_> = known
                    .iter()
                    .filter(|fact| fact.kind == Kind::Away)
                    .copied()
                    .collect();
                own.retain(|fact| {
                    let next = waits.partition_point(|wait| wait.end <= fact.start);
                    waits.get(next).is_none_or(|wait| wait.start > fact.start)
                });
                own.iter()
                    .filter_map(|fact| fact.site)
                    .for_each(|site| self.site(site, tables).is_observed = true);
                known.append(&mut own);
            }
        }
    }

    /// The stack up to a frame that is between taking a thing and giving it back.
    fn site_within(&self, stack: Stack, tables: &Tables) -> Option<Stack> {
        tables.prefixes(stack).find(|&at| {
            let frame = tables.top(at);
            self.sites
                .get(&frame.method)
                .is_some_and(|site| match (site.takes_at, site.gives_at) {
                    // A library takes the thing and gives it back within one call.
                    (Some(first), Some(last)) if first == last => frame.bci == first,
                    (first, Some(last)) => {
                        first.is_none_or(|first| first < frame.bci) && frame.bci < last
                    }
                    // What follows the call may as well come after a release that went unseen. But
                    // where none is ever seen, as when a library's own threads give back, nothing is better.
                    (first, None) => {
                        !self.shows_releases && first.is_some_and(|first| first < frame.bci)
                    }
                })
        })
    }

    /// Cuts a thread's facts into those of one hold each.
    fn find_runs<'a>(
        &self,
        thread: Thread,
        facts: &'a [Fact],
        tables: &Tables,
        runs: &mut Vec<Run<'a>>,
    ) {
        let method = |fact: &Fact| fact.site.map(|site| tables.top(site).method);
        let known = |fact: &Fact| method(fact).and_then(|method| self.sites.get(&method));
        // A thing may be taken in one method and given back in another.
        let is_split = |a: &Fact, b: &Fact| {
            known(a).is_some_and(|site| site.gives_at.is_none())
                && known(b).is_some_and(|site| site.takes_at.is_none())
        };
        let mut first = 0;
        for run in facts.chunk_by(|a, b| {
            a.kind != Kind::GaveBack
                && b.kind != Kind::Got
                && (method(a) == method(b) || is_split(a, b))
        }) {
            let next = first + run.len();
            if let Some(site) = run[run.len() - 1].site {
                // Where no stack ever shows the site, being elsewhere does not show that the thing is back.
                let is_observed = known(&run[0]).is_some_and(|site| site.is_observed);
                let bounds =
                    |fact: &&Fact| is_observed || fact.end > fact.start || fact.site.is_some();
                runs.push(Run {
                    thread,
                    site,
                    facts: run,
                    earliest: facts[..first]
                        .iter()
                        .rev()
                        .find(bounds)
                        .map_or(0, |fact| fact.end),
                    latest: facts[next..]
                        .iter()
                        .find(bounds)
                        .map_or(u64::MAX, |fact| fact.start),
                });
            }
            first = next;
        }
    }
}

type Facts = FxHashMap<u64, (Thread, Vec<Fact>)>;

/// The facts of one hold, and the times beyond which it cannot reach.
struct Run<'a> {
    thread: Thread,
    site: Stack,
    facts: &'a [Fact],
    earliest: u64,
    latest: u64,
}

impl Run<'_> {
    fn add_holds(
        &self,
        usual_ns: Option<u64>,
        unbroken_since: Option<u64>,
        now: u64,
        holds: &mut Vec<Hold>,
    ) {
        let (first, last) = (self.facts[0], self.facts[self.facts.len() - 1]);
        let (has_start, has_end) = (first.kind == Kind::Got, last.kind == Kind::GaveBack);
        let missing = usual_ns.map(|usual| usual.saturating_sub(last.end - first.start));
        let each_way = missing.map(|ns| if has_start || has_end { ns } else { ns / 2 });
        let start = match each_way {
            _ if has_start => first.start,
            Some(ns) => first.start.saturating_sub(ns).max(self.earliest),
            None => self.earliest,
        };
        let is_kept = has_start && unbroken_since.is_some_and(|since| since <= first.start);
        let end = match (each_way, last.kind) {
            _ if has_end => last.end,
            _ if is_kept => now,
            // A thread that rests in a call is not sampled again until it moves.
            (_, Kind::Seen(spell)) if spell.state == State::InCall => self.latest.min(now),
            (Some(ns), _) => (last.end + ns).min(self.latest).min(now),
            (None, Kind::Got) => last.end,
            (None, _) => self.latest.min(now),
        };
        let holder = Holder::at(self.thread, Some(self.site));
        let evidence = if has_end {
            Evidence::Release
        } else if has_start {
            Evidence::Owner
        } else {
            Evidence::Sample
        };
        let seen = self.facts.iter().filter_map(|fact| match fact.kind {
            Kind::Seen(spell) => Some(spell),
            _ => None,
        });
        cover(seen, (start, end), |start, end, spell| {
            let doing = spell.and_then(|spell| spell.stack);
            holds.push(Hold {
                start,
                end,
                blame: Blame::Holder(Holder { doing, ..holder }),
                evidence,
                running: spell.is_some_and(|spell| spell.state == State::Running),
                held: true,
            });
        });
    }
}
