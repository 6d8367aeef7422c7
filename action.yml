name: Set up kubemoor
description: Installs a release of kubemoor, checks its checksum, and puts it on PATH.

inputs:
  version:
    description: The version to install. The default is the version of this action.
    default: ""
  repository:
    description: The URL of a mirror, which has releases/download/vVERSION. The default is the project's repository.
    default: ""

runs:
  using: composite
  steps:
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/packaging/action"
      env:
        KUBEMOOR_VERSION: ${{ inputs.version }}
        KUBEMOOR_REPOSITORY: ${{ inputs.repository }}
