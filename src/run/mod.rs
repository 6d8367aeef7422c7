//! Everything around a child that may start Terraform.

pub mod generate;
pub mod guard;
pub mod saved_plan;
pub mod snapshot;
