//! Provider blocks, and where their values come from.

pub mod providers;
pub mod references;
pub mod servers;
