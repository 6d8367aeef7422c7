//! Writes the pieces of an exec block for a cure.

use super::wording::hcl_string;
use crate::terraform::{module::Term, providers::Provider};

/// A term as HCL that means the same in `provider`'s block, if the term stands in `module`.
pub fn spelled(term: &Term, module: &str, provider: &Provider) -> Option<String> {
    let source = term.source.clone().filter(|_| module == provider.id.module);
    source.or(term.text().map(hcl_string))
}

/// A whole block that calls kubemoor. Each argument is HCL already.
pub fn calling_kubemoor(provider: &Provider, arguments: &[String]) -> String {
    // helm 3 takes its settings as an object.
    let is_object = provider
        .settings
        .connection
        .is_some_and(|connection| !connection.is_block);
    let opening = if is_object { "exec = {" } else { "exec {" };
    format!(
        "{opening}\n  api_version = \"client.authentication.k8s.io/v1beta1\"\n  command     = \"kubemoor\"\n  args        = [\"token\", {}]\n}}",
        arguments.join(", ")
    )
}
