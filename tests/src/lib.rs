//! Support for tests that start real JVMs.
