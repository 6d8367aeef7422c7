#!/bin/sh
# The apply step of a pipeline. It serves the first apply too, and exits 75 before it would replace
# or delete the cluster. To allow that once: ./apply.sh --allow-cluster-replacement=ADDRESS
set -eu

exec kubemoor run "$@" -- "${TERRAFORM:-terraform}" apply -auto-approve -input=false
