//! The EKS cluster that a provider connects to, and how a cure's HCL refers to it.

use crate::terraform::{
    address::Address,
    analysis::{PlanAnalysis, providers::Provider},
    catalog::is_eks_cluster,
    hcl::quoted,
};

/// The resource or the data source that the provider's host comes from.
pub fn cluster_of(provider: &Provider) -> Option<&Address> {
    let mut hosts = provider.settings.sources_of_host();
    hosts.find(|address| is_eks_cluster(address.resource_type()))
}

pub fn name_of<'a>(analysis: &'a PlanAnalysis, cluster: &Address) -> Option<&'a str> {
    let existing = || analysis.state.only(cluster)?.cluster_name();
    let planned = || analysis.changes.only(cluster)?.cluster_name();
    let written = || {
        analysis
            .configuration
            .resource(cluster)?
            .block
            .body
            .get("name")?
            .text()
    };
    existing().or_else(planned).or_else(written)
}

/// Rewrites the provider's `host` to another attribute of the same cluster, for the provider's own
/// module. `output` is the name under which terraform-aws-eks and its like return that attribute.
pub fn beside_host(
    analysis: &PlanAnalysis,
    provider: &Provider,
    attribute: &str,
    output: &str,
) -> Option<String> {
    cluster_of(provider)?;
    let host = provider.settings.body.get("host")?;
    let reference = (analysis
        .configuration
        .behind_locals(&provider.id.module, host))
    .plain_reference()?;
    let owner = Address::from_steps(
        reference
            .steps()
            .take(reference.steps().count().checked_sub(1)?),
    );
    if owner.steps().next()?.name != "module" {
        return (owner.resource_type() == "aws_eks_cluster")
            .then(|| format!("{owner}.{attribute}"));
    }
    let module = analysis
        .configuration
        .module(&provider.id.module.join(&owner))?;
    module
        .outputs
        .contains_key(output)
        .then(|| format!("{owner}.{output}"))
}

/// HCL for the cluster's name, in the provider's own module.
pub fn name_as_hcl(analysis: &PlanAnalysis, provider: &Provider) -> Option<String> {
    let by_name = || name_of(analysis, cluster_of(provider)?).map(quoted);
    beside_host(analysis, provider, "name", "cluster_name").or_else(by_name)
}

/// The policy that makes an identity the administrator of a cluster. `identity` is an ARN if it is known.
pub fn admin_policy(identity: Option<&str>) -> String {
    let partition = identity.and_then(|arn| arn.strip_prefix("arn:")?.split(':').next());
    quoted(&format!(
        "arn:{}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy",
        partition.unwrap_or("aws")
    ))
}
