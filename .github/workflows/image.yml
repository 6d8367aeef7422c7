name: image

on:
  release:
    types: [published]

permissions:
  contents: read
  packages: write

jobs:
  push:
    runs-on: ubuntu-24.04
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: gh release download "$GITHUB_REF_NAME" --dir dist --pattern '*-linux-gnu.tar.gz' --pattern SHA256SUMS
      - run: sha256sum --check --ignore-missing SHA256SUMS
        working-directory: dist
      - run: packaging/image-context context dist/*.tar.gz
      - run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
      - run: docker buildx create --use
      - run: >-
          docker buildx build --push --platform linux/amd64,linux/arm64
          --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          --tag "ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}" context
