//! The resource types that are clusters, and the providers that talk to one.

/// One row a cloud: the types of its cluster resources. Their data sources have the same names.
const CLOUDS: [&[&str]; 12] = [
    &["aws_eks_cluster", "awscc_eks_cluster"],
    &[
        "google_container_cluster",
        "google_container_aws_cluster",
        "google_container_azure_cluster",
    ],
    &[
        "azurerm_kubernetes_cluster",
        "azurerm_kubernetes_automatic_cluster",
    ],
    &["digitalocean_kubernetes_cluster"],
    &["upcloud_kubernetes_cluster"],
    &["civo_kubernetes_cluster"],
    &["exoscale_sks_cluster"],
    &["kind_cluster"],
    &["linode_lke_cluster"],
    &["oci_containerengine_cluster"],
    &["ovh_cloud_project_kube"],
    &["scaleway_k8s_cluster"],
];

pub fn is_cluster(kind: &str) -> bool {
    CLOUDS.iter().any(|types| types.contains(&kind))
}

/// From a provider's source address, or from a resource's type.
pub fn cluster_provider(name: &str) -> Option<&'static str> {
    let name = name.rsplit('/').next()?.split('_').next()?;
    ["kubernetes", "helm", "kubectl"]
        .into_iter()
        .find(|known| *known == name)
}
