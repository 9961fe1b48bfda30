//! `evtrace dump` and `evtrace verify`, on traces whose content is known.

mod dump;
mod fixtures;
mod sample;
mod verify;
