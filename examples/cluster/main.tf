# The cluster of the other examples. Put your own module in its place.

terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

variable "name" {
  type = string
}

variable "settings" {
  type = object({
    role_arn   = string
    subnet_ids = list(string)
    # Changing this forces a replacement.
    bootstrap_addons = optional(bool, true)
  })
}

resource "aws_eks_cluster" "this" {
  name                          = var.name
  role_arn                      = var.settings.role_arn
  bootstrap_self_managed_addons = var.settings.bootstrap_addons

  vpc_config {
    subnet_ids = var.settings.subnet_ids
  }

  # Where `kubemoor run` does not guard the apply, as on a hosted runner, add this. To replace or
  # destroy the cluster on purpose, take it out for that one run.
  # lifecycle {
  #   prevent_destroy = true
  # }
}

output "endpoint" {
  value = aws_eks_cluster.this.endpoint
}

output "ca" {
  value = base64decode(aws_eks_cluster.this.certificate_authority[0].data)
}
