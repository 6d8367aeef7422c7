//! `run` with the real Terraform and providers.
