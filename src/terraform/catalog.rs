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

/// Its token lasts fifteen minutes, and is stored in the plan.
pub const EKS_TOKEN: &str = "aws_eks_cluster_auth";

pub fn is_eks_cluster(kind: &str) -> bool {
    CLOUDS[0].contains(&kind)
}

/// `kubernetes`, `helm` or `kubectl`.
pub type ProviderKind = &'static str;

/// The provider that talks to a cluster, from its source address or from a resource's type.
pub fn cluster_provider(name: &str) -> Option<ProviderKind> {
    let name = name.rsplit('/').next()?.split('_').next()?;
    ["kubernetes", "helm", "kubectl"]
        .into_iter()
        .find(|known| *known == name)
}

/// Data sources of those providers that only read or render files.
pub fn needs_no_cluster(kind: &str) -> bool {
    [
        "helm_template",
        "kubectl_file_documents",
        "kubectl_filename_list",
        "kubectl_kustomize_documents",
        "kubectl_path_documents",
    ]
    .contains(&kind)
}

/// Resources that write the file in their `filename`.
pub fn writes_a_file(kind: &str) -> bool {
    ["local_file", "local_sensitive_file"].contains(&kind)
}
