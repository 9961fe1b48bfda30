//! Reads, patches and generates class files.
#![forbid(unsafe_code)]
