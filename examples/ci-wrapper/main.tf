# A cluster and what runs on it, in one configuration. Apply it with ./apply.sh.

terraform {
  required_providers {
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
  }
}

variable "cluster_name" {
  default = "prod"
}

variable "cluster_settings" {
  description = "See ../cluster."
}

variable "app" {
  default = "hello"
}

module "cluster" {
  source   = "../cluster"
  name     = var.cluster_name
  settings = var.cluster_settings
}

# While `host` is unknown, `kubemoor run` plans with the value that it has in the state.
provider "kubernetes" {
  host                   = module.cluster.endpoint
  cluster_ca_certificate = module.cluster.ca

  exec {
    api_version = "client.authentication.k8s.io/v1"
    command     = "kubemoor"
    args        = ["token", "--cluster-name", var.cluster_name]
  }
}

resource "kubernetes_config_map_v1" "app" {
  metadata {
    name = var.app
  }
}
