//! The writer and the reader, through the crate's public interface.

mod bytes;
mod damage;
mod files;
mod forge;
mod limits;
mod order;
mod round_trip;
mod samples;
