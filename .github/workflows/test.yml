name: test

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      # The portable tarballs take Debian 12's libraries.
      image: debian:12
      # Tests make user namespaces and control groups, and leave orphans for an init to reap.
      options: --privileged --init --volume /usr/local/lib/android:/spare
    steps:
      - name: Make room for the Pythons, PyTorch and the toolchains
        run: find /spare -mindepth 1 -delete
      - name: Install what the actions need
        run: |
          apt-get update
          apt-get install -y --no-install-recommends bzip2 ca-certificates curl git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: scripts/test
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build-packages/memtop[-_]*
          if-no-files-found: error
