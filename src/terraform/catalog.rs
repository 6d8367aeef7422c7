//! What kubemoor knows about particular resource types and providers: which resources are clusters, and
//! which providers connect to one.

/// The types of cluster resources outside AWS. Their data sources have the same names.
const OTHER_CLUSTERS: &[&str] = &[
    "alicloud_cs_edge_kubernetes",
    "alicloud_cs_kubernetes",
    "alicloud_cs_managed_kubernetes",
    "alicloud_cs_serverless_kubernetes",
    "azurerm_kubernetes_automatic_cluster",
    "azurerm_kubernetes_cluster",
    "azurerm_redhat_openshift_cluster",
    "civo_kubernetes_cluster",
    "digitalocean_kubernetes_cluster",
    "exoscale_sks_cluster",
    "google_container_aws_cluster",
    "google_container_azure_cluster",
    "google_container_cluster",
    "ibm_container_cluster",
    "ibm_container_vpc_cluster",
    "kind_cluster",
    "linode_lke_cluster",
    "oci_containerengine_cluster",
    "ovh_cloud_project_kube",
    "rancher2_cluster",
    "rancher2_cluster_v2",
    "rhcs_cluster_rosa_classic",
    "rhcs_cluster_rosa_hcp",
    "rke_cluster",
    "scaleway_k8s_cluster",
    "upcloud_kubernetes_cluster",
    "vultr_kubernetes",
];

pub fn is_cluster(kind: &str) -> bool {
    is_eks_cluster(kind) || OTHER_CLUSTERS.contains(&kind)
}

/// This one type stands for every kind of Azure object. Its `type` argument says which.
pub const AZAPI_RESOURCE: &str = "azapi_resource";

const AZURE_CLUSTERS: [&str; 2] = [
    "microsoft.containerservice/managedclusters",
    "microsoft.redhatopenshift/openshiftclusters",
];

/// Takes azapi's `type`, such as `Microsoft.ContainerService/managedClusters@2024-09-01`, or an Azure id.
pub fn is_azure_cluster(type_or_id: &str) -> bool {
    let text = type_or_id.to_lowercase();
    let resource_type = match text.rsplit_once("/providers/") {
        Some((_, type_and_name)) => type_and_name.rsplit_once('/'),
        None => text.split_once('@'),
    };
    resource_type.is_some_and(|(name, _)| AZURE_CLUSTERS.contains(&name))
}

/// Whether the type is like `exoscale_sks_kubeconfig`, which is replaced whenever its credentials are
/// renewed.
pub fn issues_credentials(kind: &str) -> bool {
    let endings = ["_kubeconfig", "_kube_config", "_credentials", "_token"];
    endings.iter().any(|ending| kind.ends_with(ending))
}

/// Some resources only store a value. Returns the argument that such a resource's attribute repeats.
pub fn repeated_argument(kind: &str, attribute: &str) -> Option<&'static str> {
    match (kind, attribute) {
        ("terraform_data", "input" | "output") => Some("input"),
        ("null_resource" | "time_sleep", "triggers") => Some("triggers"),
        _ => None,
    }
}

/// Resources that let an identity into an EKS cluster.
pub fn grants_access(kind: &str) -> bool {
    [
        "aws_eks_access_entry",
        "aws_eks_access_policy_association",
        "awscc_eks_access_entry",
    ]
    .contains(&kind)
}

/// Resources that run the pods of an EKS cluster, or give them a network and disks. A controller needs
/// them in order to clean up after a workload.
pub fn runs_workloads(kind: &str) -> bool {
    [
        "aws_autoscaling_group",
        "aws_eks_addon",
        "aws_eks_fargate_profile",
        "aws_eks_node_group",
        "awscc_eks_addon",
        "awscc_eks_fargate_profile",
        "awscc_eks_nodegroup",
    ]
    .contains(&kind)
}

/// Whether a resource of this type can be the `aws-auth` config map.
pub fn may_be_aws_auth(kind: &str) -> bool {
    kind.starts_with("kubernetes_config_map") || kind == "kubectl_manifest"
}

/// The `aws-auth` config map lets nodes and people into an EKS cluster.
pub fn is_id_of_aws_auth(id: &str) -> bool {
    id == "kube-system/aws-auth" || id.ends_with("/kube-system/configmaps/aws-auth")
}

/// The token of this data source lasts fifteen minutes, and is stored in the plan.
pub const EKS_TOKEN: &str = "aws_eks_cluster_auth";
/// The token of this data source lasts an hour at most, and is stored in the plan too.
pub const GOOGLE_TOKEN: &str = "google_client_config";
/// The data source that names the AWS provider's identity.
pub const AWS_CALLER: &str = "aws_caller_identity";

pub fn is_eks_cluster(kind: &str) -> bool {
    ["aws_eks_cluster", "awscc_eks_cluster"].contains(&kind)
}

/// A provider that talks to a cluster.
#[derive(PartialEq)]
pub struct ProviderKind {
    pub name: &'static str,
    /// The nested block or object that holds the connection settings. `None` if they are at the top
    /// level of the provider block.
    pub settings_in: Option<&'static str>,
    /// The setting that says where the cluster is.
    pub host: &'static str,
    /// The settings that name a kubeconfig.
    pub kubeconfigs: &'static [&'static str],
    pub reads_kube_config_path: bool,
    /// Without any settings, the provider finds a kubeconfig by itself or needs none.
    pub needs_no_settings: bool,
    /// Without a host it reads `KUBECONFIG` or `~/.kube/config`, unless `load_config_file` is false.
    pub reads_default_kubeconfig: bool,
}

const USUAL: ProviderKind = ProviderKind {
    name: "kubernetes",
    settings_in: None,
    host: "host",
    kubeconfigs: &["config_path", "config_paths"],
    reads_kube_config_path: true,
    needs_no_settings: false,
    reads_default_kubeconfig: false,
};

pub static KUBERNETES: &ProviderKind = &PROVIDERS[0];

static PROVIDERS: [ProviderKind; 6] = [
    USUAL,
    ProviderKind {
        name: "helm",
        settings_in: Some("kubernetes"),
        ..USUAL
    },
    ProviderKind {
        name: "kubectl",
        reads_default_kubeconfig: true,
        needs_no_settings: true,
        ..USUAL
    },
    ProviderKind {
        name: "flux",
        settings_in: Some("kubernetes"),
        ..USUAL
    },
    // Only its port forwarding goes to the cluster. Otherwise it talks to Argo CD's own server.
    ProviderKind {
        name: "argocd",
        settings_in: Some("kubernetes"),
        kubeconfigs: &[],
        reads_kube_config_path: false,
        needs_no_settings: true,
        ..USUAL
    },
    ProviderKind {
        name: "kustomization",
        host: "kubeconfig_raw",
        kubeconfigs: &["kubeconfig_path"],
        reads_kube_config_path: false,
        needs_no_settings: true,
        ..USUAL
    },
];

/// Looks a provider up by its name or its source address.
pub fn provider_named(name: &str) -> Option<&'static ProviderKind> {
    let name = name.rsplit('/').next()?;
    PROVIDERS.iter().find(|known| known.name == name)
}

/// The provider through which resources of this type reach a cluster.
pub fn provider_of(kind: &str) -> Option<&'static ProviderKind> {
    provider_named(kind.split('_').next()?).filter(|_| !NEEDING_NO_CLUSTER.contains(&kind))
}

/// Data sources of those providers that only read or render files.
const NEEDING_NO_CLUSTER: [&str; 10] = [
    "flux_install",
    "flux_sync",
    "helm_template",
    "kubectl_file_documents",
    "kubectl_filename_list",
    "kubectl_kustomize_documents",
    "kubectl_path_documents",
    "kustomization",
    "kustomization_build",
    "kustomization_overlay",
];

/// Resources that write the file in their `filename`.
pub fn writes_a_file(kind: &str) -> bool {
    ["local_file", "local_sensitive_file"].contains(&kind)
}

/// Whether a Kubernetes provider needs its cluster to plan this object, even before the object exists.
pub fn reads_while_planning(address: &super::address::Address) -> bool {
    address.is_data() || address.resource_type() == "kubernetes_manifest"
}
