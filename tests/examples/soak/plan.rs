//! What a seed stands for: a JDK, its flags, and how it is traced.

use std::fmt;
use std::process::Command;

use evtrace_tests::{Jdk, Sharing, jdks, run_to_end};

/// All but Epsilon, which frees nothing and so cannot run a load that churns.
const COLLECTORS: [&[&str]; 7] = [
    &["-XX:+UseG1GC"],
    &["-XX:+UseZGC"],
    &["-XX:+UseSerialGC"],
    &["-XX:+UseShenandoahGC"],
    &["-XX:+UseParallelGC"],
    &[
        "-XX:+UseConcMarkSweepGC",
        "-XX:+ExplicitGCInvokesConcurrent",
    ],
    &["-XX:+UseZGC", "-XX:+ZGenerational"],
];
pub const UNLOCK: &str = "-XX:+UnlockExperimentalVMOptions";

/// When the agent records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracing {
    Never,
    FromLaunch,
    AttachCycles,
    /// From launch until it is stopped, and then in attach cycles.
    Both,
}

pub struct Plan {
    pub seed: u32,
    pub jdk: &'static Jdk,
    pub flags: Vec<&'static str>,
    pub checks_jni: bool,
    pub tracing: Tracing,
    pub options: String,
    /// With a way to share class data, the load runs from a multi-release jar.
    pub sharing: Option<Sharing>,
}

impl Plan {
    /// Consecutive seeds go through every JDK with each of its collectors. The rest is chance.
    pub fn new(seed: u32, with_agent: bool) -> Self {
        let jdk = &jdks()[seed as usize % jdks().len()];
        let collectors: Vec<_> = COLLECTORS
            .into_iter()
            .filter(|flags| accepts(jdk, flags))
            .collect();
        let mut dice = Dice(seed.into());
        let mut flags = collectors[seed as usize / jdks().len() % collectors.len()].to_vec();
        flags.extend(dice.pick(&[
            None,
            None,
            None,
            Some("-Xint"),
            Some("-XX:TieredStopAtLevel=1"),
            Some("-XX:-TieredCompilation"),
        ]));
        flags.extend(dice.pick(&[None, Some("-XX:ReservedCodeCacheSize=8m")]));
        let rarer = [
            dice.pick(&[None, Some("-XX:+UseCompactObjectHeaders")]),
            dice.pick(&[None, None, Some("-XX:LockingMode=2")]),
        ];
        flags.extend(
            rarer
                .into_iter()
                .flatten()
                .filter(|flag| accepts(jdk, &[flag])),
        );

        let tracing = dice.pick(&[Tracing::FromLaunch, Tracing::AttachCycles, Tracing::Both]);
        let all_events = if jdk.version >= 11 {
            ",events=+class-load+compile+inflation"
        } else {
            ",events=+class-load+compile"
        };
        let options = [
            dice.pick(&["memory=2m", "memory=8m"]),
            dice.pick(&["", "", all_events]),
            dice.pick(&["", "", "", "", "", ",holders=safe"]),
            dice.pick(&["", "", ",depth=2048", ",roll=256k"]),
            dice.pick(&["", ",recompile=on"]),
        ];
        // A dynamic archive needs the JDK's own as its base, which not every collector has.
        let ways = Sharing::of(jdk)
            .iter()
            .copied()
            .filter(|&way| way != Sharing::Dynamic || !flags.contains(&"-XX:+UseZGC"));
        let sharing: Vec<_> = [None].into_iter().chain(ways.map(Some)).collect();
        Self {
            seed,
            jdk,
            flags,
            checks_jni: dice.pick(&[true, false]),
            tracing: if with_agent { tracing } else { Tracing::Never },
            options: options.concat(),
            sharing: dice.pick(&sharing),
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let checked = if self.checks_jni { " -Xcheck:jni" } else { "" };
        let sharing = self
            .sharing
            .map_or(String::new(), |way| format!(", {way:?} archive"));
        write!(
            out,
            "{} {}{checked}{sharing}, {:?} with {}",
            self.jdk,
            self.flags.join(" "),
            self.tracing,
            self.options
        )
    }
}

/// Whether the JDK has these flags, and does not merely ignore them.
fn accepts(jdk: &Jdk, flags: &[&str]) -> bool {
    let output = run_to_end(
        Command::new(jdk.tool("java"))
            .args([UNLOCK, "-Xmx64m"])
            .args(flags)
            .arg("-version"),
    );
    output.status.success() && !output.stderr.contains("Ignoring option")
}

/// SplitMix64. It is spelled out so that no upgrade of a crate changes what a seed stands for.
pub struct Dice(pub u64);

impl Dice {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mut bits = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        choices[((bits ^ bits >> 31) % choices.len() as u64) as usize]
    }
}
