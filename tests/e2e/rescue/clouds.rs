//! Other clouds: Google's and Azure's real providers against stand-ins, and the shapes of others.

use super::*;
use crate::support::http::{self, Response};

/// Imports the cluster from its stand-in, applies, and then plans the cluster's replacement.
fn replace_imported(mut project: Project, address: &str, id: &str) {
    project.sandbox.set("TF_INPUT", "0");
    project.tf("init").ok();
    project.tf(&format!("import {address} {id}")).ok();
    project.tf("apply -auto-approve").ok();
    assert!(holds(&PROD, &project, "a"));
    let apply = format!("apply -auto-approve -replace={address}");
    let stopped = project.run("", &apply).run().exits(75).says(RESCUED);
    stopped
        .says("1 to add, 0 to change, 1 to destroy")
        .keeps_secrets();
}

const GOOGLE: &str = r#"
variable "app" {}
variable "cluster_settings" {}
provider "google" { project = "acme" }
resource "google_container_cluster" "this" {
  name     = "prod"
  location = "us-central1-a"
  lifecycle { ignore_changes = all }
}
data "google_client_config" "this" { depends_on = [google_container_cluster.this] }
provider "kubernetes" {
  host                   = "https://${google_container_cluster.this.endpoint}"
  cluster_ca_certificate = base64decode(google_container_cluster.this.master_auth[0].cluster_ca_certificate)
  token                  = data.google_client_config.this.access_token
}
"#;

#[test]
fn a_real_google_container_cluster() {
    let main = GOOGLE.to_owned() + &config_map("a", "");
    let mut project = written(Engine::Terraform, Providers::New, &main);
    let cluster = json!({"name": "prod", "location": "us-central1-a", "status": "RUNNING",
        "endpoint": PROD.url.trim_start_matches("https://"), "locations": ["us-central1-a"],
        "masterAuth": {"clusterCaCertificate": base64(PROD.authority.pem())},
        "networkConfig": {"network": "projects/acme/global/networks/default"},
        "legacyAbac": {}, "shieldedNodes": {}, "addonsConfig": {}, "ipAllocationPolicy": {},
        "controlPlaneEndpointsConfig": {"ipEndpointsConfig": {"enabled": true}, "dnsEndpointConfig": {}}});
    let url = http::serve(None, move |request| match request.method.as_str() {
        "GET" if request.path.ends_with("/clusters/prod") => Response::json(200, cluster.clone()),
        _ => Response::json(403, json!({})),
    });
    let sandbox = &mut project.sandbox;
    sandbox.set("GOOGLE_CONTAINER_CUSTOM_ENDPOINT", format!("{url}/v1/"));
    sandbox.set("GOOGLE_OAUTH_ACCESS_TOKEN", "SECRET-static-prod");
    // The provider also asks Google who the token's user is. That goes to the stand-in too.
    sandbox.set("HTTPS_PROXY", &url);
    sandbox.set("GCE_METADATA_HOST", url.trim_start_matches("http://"));
    replace_imported(
        project,
        "google_container_cluster.this",
        "acme/us-central1-a/prod",
    );
}

const AZURE: &str = r#"
variable "app" {}
variable "cluster_settings" {}
provider "azurerm" {
  features {}
  resource_provider_registrations = "none"
}
resource "azurerm_kubernetes_cluster" "this" {
  name                = "prod"
  location            = "westeurope"
  resource_group_name = "acme"
  dns_prefix          = "prod"
  default_node_pool {
    name       = "default"
    vm_size    = "Standard_D2_v2"
    node_count = 1
  }
  identity { type = "SystemAssigned" }
  lifecycle { ignore_changes = all }
}
provider "kubernetes" {
  host                   = azurerm_kubernetes_cluster.this.kube_config[0].host
  cluster_ca_certificate = base64decode(azurerm_kubernetes_cluster.this.kube_config[0].cluster_ca_certificate)
  client_certificate     = base64decode(azurerm_kubernetes_cluster.this.kube_config[0].client_certificate)
  client_key             = base64decode(azurerm_kubernetes_cluster.this.kube_config[0].client_key)
}
"#;
const NIL: &str = "00000000-0000-0000-0000-000000000000";

fn azure(request: &http::Request, id: &str, kubeconfig: &str) -> Response {
    let own = format!("https://{}", request.header("host"));
    let path = request.path.as_str();
    let body = if path.ends_with("/metadata/endpoints") {
        json!({"name": "AzureCloud", "resourceManager": own, "microsoftGraphResourceId": own,
            "authentication": {"loginEndpoint": own, "audiences": [own], "tenant": "common", "identityProvider": "AAD"},
            "suffixes": {"storage": "invalid", "keyVaultDns": "invalid"}})
    } else if path.ends_with("/token") {
        let claims = base64(json!({"oid": NIL, "tid": NIL, "appid": NIL}).to_string());
        let token = format!("e30.{}.x", claims.trim_end_matches('='));
        json!({"access_token": token, "token_type": "Bearer", "expires_in": 3600})
    } else if path.ends_with("Credential") {
        json!({"kubeconfigs": [{"name": "clusterUser", "value": base64(kubeconfig)}]})
    } else if path.eq_ignore_ascii_case(id) {
        json!({"id": id, "name": "prod", "location": "westeurope", "identity": {"type": "SystemAssigned"},
            "properties": {"dnsPrefix": "prod", "fqdn": "127.0.0.1", "provisioningState": "Succeeded",
                "agentPoolProfiles": [{"name": "default", "mode": "System", "count": 1, "vmSize": "Standard_D2_v2"}]}})
    } else if path.ends_with("/providers") {
        json!({"value": []})
    } else {
        return Response::json(404, json!({"error": {"code": "NotFound"}}));
    };
    Response::json(200, body)
}

#[test]
fn a_real_azurerm_kubernetes_cluster() {
    let main = AZURE.to_owned() + &config_map("a", "");
    let mut project = written(Engine::Terraform, Providers::New, &main);
    let id = format!(
        "/subscriptions/{NIL}/resourceGroups/acme/providers/Microsoft.ContainerService/managedClusters/prod"
    );
    let (own_id, kubeconfig) = (
        id.clone(),
        PROD.kubeconfig(PROD.certificate_user()).to_string(),
    );
    let url = http::serve(pki::SHARED.server(&["127.0.0.1"]), move |request| {
        azure(request, &own_id, &kubeconfig)
    });
    let sandbox = &mut project.sandbox;
    let authority = sandbox.write("azure.pem", pki::SHARED.pem());
    sandbox.set("SSL_CERT_FILE", authority.display());
    sandbox.set("ARM_METADATA_HOSTNAME", url.trim_start_matches("https://"));
    for name in ["ARM_SUBSCRIPTION_ID", "ARM_TENANT_ID", "ARM_CLIENT_ID"] {
        sandbox.set(name, NIL);
    }
    sandbox.set("ARM_CLIENT_SECRET", "unused");
    sandbox.set("ARM_USE_CLI", false);
    sandbox.set("ARM_PROVIDER_ENHANCED_VALIDATION", false);
    replace_imported(project, "azurerm_kubernetes_cluster.this", &id);
}

/// DigitalOcean's cluster has a sensitive `kube_config` list with a token. UpCloud's client
/// certificate comes from a data source that takes the cluster's id.
fn the_shapes_of_digitalocean_and_upcloud(engine: Engine, providers: Providers) {
    let shapes = r#"
variable "app" {}
variable "cluster_settings" {}
variable "generation" { default = 1 }
locals { at = var.cluster_settings.servers["prod-true"] }
resource "terraform_data" "digitalocean" {
  triggers_replace = var.generation
  input = { endpoint = local.at.endpoint, kube_config = sensitive([{ token = "SECRET-static-prod", ca = base64encode(local.at.ca) }]) }
}
provider "kubernetes" {
  host                   = terraform_data.digitalocean.output.endpoint
  token                  = terraform_data.digitalocean.output.kube_config[0].token
  cluster_ca_certificate = base64decode(terraform_data.digitalocean.output.kube_config[0].ca)
}
resource "terraform_data" "upcloud" { triggers_replace = var.generation }
data "external" "upcloud" {
  program    = ["cat", "certificate.json"]
  depends_on = [terraform_data.upcloud]
}
provider "kubernetes" {
  alias                  = "upcloud"
  host                   = data.external.upcloud.result.host
  cluster_ca_certificate = data.external.upcloud.result.ca
  client_certificate     = base64decode(data.external.upcloud.result.client-certificate-data)
  client_key             = base64decode(data.external.upcloud.result.client-key-data)
}
"#;
    let maps = config_map("a", "") + &config_map("b", "provider = kubernetes.upcloud");
    let project = written(engine, providers, &(shapes.to_owned() + &maps));
    let mut user = PROD.certificate_user();
    user["host"] = json!(PROD.url);
    user["ca"] = json!(PROD.authority.pem());
    project
        .sandbox
        .write("project/certificate.json", user.to_string());
    project.tf("init").ok();
    project.tf("apply -auto-approve").ok();
    let planned = project.run("", "plan -var generation=2").ok();
    assert_eq!(planned.stderr.matches(RESCUED).count(), 2, "{planned}");
    assert!(!planned.stderr.contains("SECRET"));
    planned.says("2 to add, 0 to change, 2 to destroy");
}

on_each!(the_shapes_of_digitalocean_and_upcloud:
    terraform = Terraform Old, old_terraform = OldTerraform New, tofu = Tofu New);
