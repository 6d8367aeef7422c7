# Atlantis's server-side repository configuration. The server needs kubemoor on its PATH.
# The apply exits 75 before it would replace or delete a cluster. To allow that for one pull
# request, add --allow-cluster-replacement=ADDRESS before the `--`.
repos:
  - id: /.*/
    workflow: kubemoor

workflows:
  kubemoor:
    plan:
      steps:
        - init
        - run: kubemoor run -- "terraform$ATLANTIS_TERRAFORM_VERSION" plan -input=false -no-color -out="$PLANFILE"
    apply:
      steps:
        - run: kubemoor run -- "terraform$ATLANTIS_TERRAFORM_VERSION" apply -input=false -no-color "$PLANFILE"
