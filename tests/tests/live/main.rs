//! The commands that start or talk to a JVM, on JVMs that these tests start.

mod carriers;
mod container;
mod containers;
mod files;
mod install;
mod other_tools;
mod recording;
mod refusals;
mod resident;
mod run;
mod service;
mod snapshot;
mod top;
mod virtual_threads;
mod warmed_up;
