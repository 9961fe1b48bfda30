//! The JVM's own log of safepoints and monitor inflation.
