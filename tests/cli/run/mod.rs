//! `run`, with scripts in the place of Terraform.
