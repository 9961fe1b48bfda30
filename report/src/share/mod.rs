//! The HTML page, exports, diffs and check results.
