//! Is the answer right? Traces of real JVMs, against what their scenarios know for themselves.

mod truth;
