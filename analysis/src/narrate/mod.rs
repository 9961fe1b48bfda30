//! Adds to the recorded events those that follow from them.
