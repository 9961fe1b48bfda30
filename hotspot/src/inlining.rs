//! Tells when an instruction's debug information names the wrong inlined method.
//!
//! C2 can give an instruction the information of a like one in another inlined copy, and a loop's
//! last instructions, which draw many samples, are prone to it. Such a stray is short, and the code
//! on both sides of it agrees on callers that the stray denies.

use crate::CallFrame;

/// How many bytes away the neighbours are looked for. A run that reaches the last is no stray.
const DISTANCES: [isize; 3] = [12, 24, 40];
/// More than the JIT inlines into one frame, so that the last is common to all neighbours.
pub(crate) const OWN_FRAMES: usize = 24;
/// Enough to reach that frame from a neighbour that is inlined more deeply.
const NEIGHBOUR_FRAMES: usize = 40;

/// A stack, innermost frame first.
struct Chain {
    frames: [CallFrame; NEIGHBOUR_FRAMES],
    length: usize,
}

impl Chain {
    fn frames(&self) -> &[CallFrame] {
        &self.frames[..self.length]
    }

    /// How many methods the two have in common, from the outside in.
    fn shared_with(&self, other: &Self) -> usize {
        let pairs = self.frames().iter().rev().zip(other.frames().iter().rev());
        pairs.take_while(|(a, b)| a.method == b.method).count()
    }

    fn is_like(&self, other: &Self) -> bool {
        self.length == other.length && self.shared_with(other) == self.length
    }
}

/// If the instruction is a stray, the distance to one whose information should be used instead.
///
/// `decode` writes the stack as seen from the given distance, and returns its length.
pub(crate) fn better_neighbour(decode: impl Fn(isize, &mut [CallFrame]) -> usize) -> Option<isize> {
    let chain_at = |distance, most| {
        let mut frames = [CallFrame::default(); NEIGHBOUR_FRAMES];
        let length = decode(distance, &mut frames[..most]);
        Chain { frames, length }
    };
    let own = chain_at(0, OWN_FRAMES);
    let bottom = own.frames().last()?.method;
    let neighbour_at = |distance| {
        let mut chain = chain_at(distance, NEIGHBOUR_FRAMES);
        let is_bottom = |frame: &CallFrame| frame.method == bottom;
        chain.length = chain.frames().iter().rposition(is_bottom)? + 1;
        Some((distance, chain)).filter(|(_, chain)| !chain.is_like(&own))
    };
    let nearest_other = |direction: isize| {
        let mut distances = DISTANCES.iter();
        distances.find_map(|distance| neighbour_at(distance * direction))
    };
    let (distance, before) = nearest_other(-1)?;
    let (_, after) = nearest_other(1)?;
    (own.shared_with(&before) < before.shared_with(&after)).then_some(distance)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs of code as their lengths in bytes and inlined methods, one letter each and outermost
    /// first, on top of `callers` other frames.
    fn judge(runs: &[(isize, &str)], pc: isize, callers: usize) -> Option<isize> {
        better_neighbour(|distance, frames| {
            let mut end = 0;
            let run = runs.iter().find(|(length, _)| {
                end += length;
                (0..end).contains(&(pc + distance))
            });
            let Some((_, inlined)) = run else { return 0 };
            let methods = inlined.bytes().rev().map(usize::from);
            let places = frames.iter_mut().zip(methods.chain(1000..1000 + callers));
            places.map(|(frame, method)| frame.method = method).count()
        })
    }

    #[test]
    fn a_stray_gives_way_even_if_its_neighbours_differ_at_the_top() {
        let runs = [(300, "vBhs"), (20, "vAhs"), (28, "vBh"), (300, "vChs")];
        for callers in [0, 5, 100] {
            assert_eq!(judge(&runs, 300, callers), Some(-12));
            assert_eq!(judge(&runs, 319, callers), Some(-24));
        }
    }

    #[test]
    fn a_stray_gives_way_even_if_the_copy_that_it_names_comes_next() {
        let runs = [(300, "vBhs"), (12, "vAhs"), (24, "vBh"), (300, "vAhs")];
        assert_eq!(judge(&runs, 305, 5), Some(-12));
    }

    #[test]
    fn long_runs_stand_up_to_their_ends() {
        let runs = [(300, "vBhs"), (100, "vAhs"), (300, "vBhs")];
        assert!((0..700).all(|pc| judge(&runs, pc, 100).is_none()));
    }

    #[test]
    fn a_short_method_stands_within_its_caller_and_between_others() {
        for callers in [0, 100] {
            assert_eq!(
                judge(&[(99, "v"), (8, "vA"), (99, "v")], 100, callers),
                None
            );
            assert_eq!(
                judge(&[(99, "vB"), (8, "vA"), (99, "vC")], 100, callers),
                None
            );
        }
    }
}
