//! What HotSpot allows beyond JVMTI.

pub mod imports;
pub mod vm_log;
