#!/bin/sh
# The apply step of a pipeline. It serves the first apply too, and exits 75 before it would replace
# or delete the cluster. To allow that once: ./apply.sh --allow-cluster-replacement=ADDRESS
set -eu
export TF_VAR_cluster_name="${TF_VAR_cluster_name:-prod}"

exec kubemoor run --cluster-name "$TF_VAR_cluster_name" --if-absent=placeholder "$@" -- \
  "${TERRAFORM:-terraform}" apply -auto-approve -input=false
