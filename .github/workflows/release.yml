# Publishes the images, the charts and the binaries of a tag such as v0.1.0. It needs the variables REGISTRY (a host and a
# path) and REGISTRY_USER, and the secret REGISTRY_PASSWORD.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  publish:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    defaults:
      run:
        shell: bash -leo pipefail {0}
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: release
          create-args: just kubernetes-helm
      - name: The tag is the charts' version
        run: |
          helm show chart charts/admission | grep -Fx "appVersion: ${GITHUB_REF_NAME#v}"
      - run: just dist
      - name: Log in
        env:
          REGISTRY_USER: ${{ vars.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: printenv REGISTRY_PASSWORD | docker login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin
      - run: just images "$REGISTRY" "${GITHUB_REF_NAME#v}"
      - name: Push the charts
        run: for chart in dist/*.tgz; do helm push "$chart" "oci://$REGISTRY/charts"; done
      - name: Attach the binaries and the charts
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file CHANGELOG.md dist/*.tar.gz dist/*.tgz
