# Copy to .github/workflows/. One job plans; another applies that very plan, after any review that
# the `production` environment asks for. The runner needs kubemoor on its PATH: this workflow takes
# the static binary from the repository's bin/ folder.
name: terraform

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      replace:
        description: ADDRESS@MARK of a cluster that may be replaced or deleted, as the plan prints it
        default: ""

concurrency: terraform

permissions:
  contents: read
  id-token: write

jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - run: echo "$PWD/bin" >>"$GITHUB_PATH"
      - run: terraform init -input=false
      - run: kubemoor run -- terraform plan -input=false -out=tfplan
      # A saved plan holds the secrets of the state, so keep the repository private.
      - uses: actions/upload-artifact@v4
        with:
          name: tfplan
          path: tfplan
          retention-days: 1

  apply:
    needs: plan
    runs-on: ubuntu-latest
    environment: production
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - uses: actions/download-artifact@v4
        with:
          name: tfplan
      - run: echo "$PWD/bin" >>"$GITHUB_PATH"
      - run: terraform init -input=false
      # Exits 75, with nothing applied, if the plan replaces or deletes any other cluster.
      - run: kubemoor run ${REPLACE:+"--allow-cluster-replacement=$REPLACE"} -- terraform apply -input=false tfplan
        env:
          REPLACE: ${{ inputs.replace }}
