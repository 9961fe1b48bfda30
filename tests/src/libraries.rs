//! Loads on code that we did not write, from Debian's packages.

use crate::{Jdk, Scenario, debian_jars};

/// A library, and the class of `harness.loads` that drives it.
#[derive(Clone, Copy, Debug)]
pub struct Library {
    /// The load's simple class name.
    pub load: &'static str,
    /// The first JDK that can run Debian's build.
    pub since: u32,
    jars: &'static [&'static str],
}

#[allow(missing_docs)]
impl Library {
    pub const LOG4J: Self = Self::new("Log4j", 8, &["log4j-1.2"]);
    pub const LOGBACK: Self = Self::new(
        "Logback",
        8,
        &["logback-core", "logback-classic", "slf4j-api"],
    );
    pub const H2: Self = Self::new("H2", 11, &["h2"]);
    pub const DERBY: Self = Self::new("Derby", 8, &["derby"]);
    pub const TOMCAT: Self = Self::new(
        "Tomcat",
        11,
        &["tomcat10-embed-core", "jakarta-annotation-api"],
    );
    pub const ALL: [Self; 5] = [
        Self::H2,
        Self::DERBY,
        Self::LOG4J,
        Self::LOGBACK,
        Self::TOMCAT,
    ];

    const fn new(load: &'static str, since: u32, jars: &'static [&'static str]) -> Self {
        Self { load, since, jars }
    }

    /// The `Throughput` scenario on this load, or a [`skip`](crate::skip) if the jars are absent.
    pub fn scenario(&self, jdk: &Jdk) -> Option<Scenario> {
        let scenario = Scenario::new(jdk, "Throughput").arg("load", self.load);
        Some(scenario.class_path(debian_jars(self.jars)?))
    }
}
