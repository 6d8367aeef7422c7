//! A cause that the state cannot cure, since the cluster does not exist yet.

use crate::{
    process::paste::shell_word,
    report,
    terraform::{
        hcl::{Configuration, ProviderBlock},
        plan::{Action, Plan},
    },
};

/// The kubernetes provider waits for its cluster only if it knows nothing of it. With a known
/// certificate authority and an unknown host, it fails at once.
pub fn explain_failure(configuration: &Configuration, plan: &Plan) {
    let root = configuration.root();
    let awaited_cluster = |block: &ProviderBlock| {
        let authority = block.body.get("cluster_ca_certificate")?;
        if !configuration.trace(root, authority).resources.is_empty() {
            return None;
        }
        let origins = configuration.trace(root, block.body.get("host")?).resources;
        plan.changes.iter().find(|change| {
            let resource = change.address.split('[').next();
            let mut addresses = origins
                .iter()
                .map(|origin| origin.address.split('[').next());
            change.action == Action::Create && addresses.any(|address| address == resource)
        })
    };
    for block in &root.providers {
        if root.provider_type(&block.name) == "kubernetes"
            && let Some(cluster) = awaited_cluster(block)
        {
            report::warn(format!(
                "provider `{}` has a certificate authority but no host yet, which gives \"default cluster has no server defined\"\n\
                 cure: take cluster_ca_certificate from the cluster too\n\
                 cure: create the cluster first: {} apply {}",
                block.address(),
                plan.command(),
                shell_word(&format!("-target={}", cluster.address))
            ));
        }
    }
}
