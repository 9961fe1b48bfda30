//! Weeds out stack samples that lie.
//!
//! Between safepoints, the JIT's debug information is only a best effort. Where one helper is
//! inlined at several sites, an instruction that the copies share can name the wrong one every
//! time. Such a stack gives itself away by contradicting the releases with exact stacks.

use rustc_hash::{FxHashMap, FxHashSet};

use super::claims::{Basis, Sighted};
use super::mark::Source;
use super::memory::Memory;
use super::sites::Sites;
use super::stretch::{Batch, Closing, Sort};
use crate::tables::{Stack, Tables};
use crate::wait::Holder;

/// A thread that released this often, but never at a site that others did, does not run that site.
const RELEASES_THAT_TELL: u32 = 20;

/// Marks the samples of stacks that the releases of `batch` contradict as inferred.
pub(super) fn screen(
    batch: &Batch,
    sighted: &mut [Sighted],
    memory: &Memory,
    sites: &Sites,
    tables: &Tables,
) {
    if !batch
        .sightings
        .iter()
        .any(|sample| sample.value.source == Source::Signal)
    {
        return;
    }
    let method = |holder: &Holder| {
        holder
            .stack
            .filter(|_| !holder.inferred)
            .map(|stack| tables.top(stack).method)
    };
    let mut releases: FxHashMap<u64, u32> = FxHashMap::default();
    // By thread, and by `None` for any thread.
    let mut released_in = FxHashSet::default();
    for stretch in &batch.stretches {
        if let Closing::Released(release) = &stretch.closing
            && let Some(method) = method(&sites.releaser(release))
        {
            *releases.entry(release.thread.id).or_default() += 1;
            if released_in.insert((Some(release.thread.id), method)) {
                released_in.insert((None, method));
            }
        }
    }

    let holds_are_whole = memory.direct_stretches_are_holds();
    // How often each stack could be tested, and how often it failed.
    let mut tests: FxHashMap<Stack, (u32, u32)> = FxHashMap::default();
    for stretch in batch.sampled() {
        for (seen, sample) in stretch
            .share_of(sighted)
            .iter()
            .zip(batch.sightings_of(stretch))
        {
            let (seen, sighting) = (&seen.holder, &sample.value);
            let Some(claimed) = method(seen).filter(|_| sighting.source == Source::Signal) else {
                continue;
            };
            let is_foreign = releases
                .get(&seen.thread.id)
                .is_some_and(|&count| count >= RELEASES_THAT_TELL)
                && released_in.contains(&(None, claimed))
                && !released_in.contains(&(Some(seen.thread.id), claimed));
            let end = stretch
                .end_of(seen.thread, sites)
                .filter(|_| holds_are_whole && stretch.sort() == Sort::Direct);
            let fails = match end.as_ref().and_then(method) {
                Some(truly) => truly != claimed,
                None if is_foreign => true,
                None => continue,
            };
            let (tested, failed) = tests.entry(sighting.stack).or_default();
            *tested += 1;
            *failed += u32::from(fails);
        }
    }

    tests.retain(|_, &mut (tested, failed)| failed * 3 >= tested);
    let lies = |index: &usize| tests.contains_key(&batch.sightings[*index].value.stack);
    let liars: Vec<usize> = (0..sighted.len()).filter(lies).collect();
    // If so many disagree, it may be the releases that miss what goes on.
    if memory.holds_are_proven() || liars.len() * 3 <= sighted.len() {
        for index in liars {
            let seen = &mut sighted[index];
            (seen.holder.inferred, seen.basis) = (true, Basis::Exact);
        }
    }
}
