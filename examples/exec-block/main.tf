# kubemoor in place of `aws eks get-token`, for a cluster that is managed elsewhere.

terraform {
  required_providers {
    aws        = { source = "registry.terraform.io/hashicorp/aws" }
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
  }
}

variable "cluster_name" {
  default = "prod"
}

variable "api_version" {
  default = "client.authentication.k8s.io/v1"
}

variable "app" {
  default = "hello"
}

data "aws_eks_cluster" "this" {
  name = var.cluster_name
}

provider "kubernetes" {
  host                   = data.aws_eks_cluster.this.endpoint
  cluster_ca_certificate = base64decode(data.aws_eks_cluster.this.certificate_authority[0].data)

  exec {
    api_version = var.api_version
    command     = "kubemoor"
    # A variable, not a resource's attribute: an argument unknown at plan time arrives empty.
    args = ["token", "--cluster-name", var.cluster_name]
  }
}

resource "kubernetes_config_map_v1" "app" {
  metadata {
    name = var.app
  }
}
