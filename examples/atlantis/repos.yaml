# Atlantis's server-side repository configuration. The server needs kubemoor on its PATH.
# The apply exits 75 before it would replace or delete a cluster. To allow that for one pull
# request, add the flag that the plan prints before the `--`.
repos:
  - id: /.*/
    workflow: kubemoor

workflows:
  kubemoor:
    plan:
      steps:
        - init
        # Atlantis's own plan step chooses the workspace and its variables, and a `run` step does not.
        - run: |
            terraform="terraform$ATLANTIS_TERRAFORM_VERSION"
            "$terraform" workspace select "$WORKSPACE" || "$terraform" workspace new "$WORKSPACE" || exit
            set --
            if [ -f "env/$WORKSPACE.tfvars" ]; then set -- "-var-file=env/$WORKSPACE.tfvars"; fi
            kubemoor run -- "$terraform" plan -input=false -no-color "$@" -out="$PLANFILE"
    apply:
      steps:
        - run: kubemoor run -- "terraform$ATLANTIS_TERRAFORM_VERSION" apply -input=false -no-color "$PLANFILE"
