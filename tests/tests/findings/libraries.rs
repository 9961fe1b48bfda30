//! Stalls within real pools, caches, loggers and HTTP clients.

use evtrace_tests::stalling_libraries;

use crate::{Planted, attached, each, planted};

#[rustfmt::skip]
const STALLS: [Planted; 12] = [
    planted("libraries.Connections", "pool=hikari", "resource", "plantedExport"),
    planted("libraries.Connections", "pool=dbcp", "resource", "plantedExport"),
    planted("libraries.Connections", "pool=tomcat", "resource", "plantedExport"),
    // Its own threads give connections back, so only a wait shows that a method takes any.
    planted("libraries.Connections", "pool=c3p0 exporters=3", "resource", "plantedExport"),
    planted("libraries.Responses", "version=4", "resource", "plantedDownload"),
    planted("libraries.Responses", "version=5", "resource", "plantedDownload"),
    planted("libraries.Responses", "version=4 leak=true millis=1500", "stuck", ""),
    planted("libraries.Caches", "cache=guava", "result", "plantedRate"),
    planted("libraries.Caches", "cache=caffeine", "lock", "plantedRate"),
    planted("libraries.Caches", "cache=caffeine-async", "result", "plantedRate"),
    planted("libraries.AsyncLogback", "", "backpressure", "plantedShip"),
    planted("libraries.AsyncLog4j", "", "backpressure", "plantedShip"),
];

/// The attach leaves out the libraries' start, in which threads wait for classes for longer than
/// these short programs stall.
#[test]
fn each_stall_is_found_in_the_applications_code() {
    let Some(class_path) = stalling_libraries() else {
        return;
    };
    each(&STALLS, 11, 0, |stall, jdk| {
        let scenario = stall
            .scenario(jdk)
            .class_path(class_path)
            .arg("early", true);
        stall.assert_first(&crate::findings(&attached(scenario.clone())), scenario);
    });
}
