# One unit. Terragrunt needs no setting for kubemoor; from the folder above, run:
#
#   kubemoor run -- terragrunt run --all apply
#
# Each unit gets its own rescue and its own guard. Do not give `terraform_binary` or
# TG_TF_PATH a path: kubemoor sees only a `terraform` or `tofu` that is looked up on PATH.

terraform {
  source = "../..//ci-wrapper"
}

generate "backend" {
  path      = "backend.tf"
  if_exists = "overwrite_terragrunt"
  contents  = <<-HCL
    terraform {
      backend "local" { path = "${get_terragrunt_dir()}/terraform.tfstate" }
    }
  HCL
}
