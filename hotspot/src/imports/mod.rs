//! Replaces functions that libjvm imports.
