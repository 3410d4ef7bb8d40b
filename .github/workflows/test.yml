name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: tools/pulumi/go.mod
          cache-dependency-path: "**/go.sum"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 17
      - name: Install Rust
        run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/eksnodes
            ~/.cargo/registry
          key: eksnodes-${{ hashFiles('Cargo.lock', 'Cargo.toml', 'tools/**') }}
          restore-keys: eksnodes-
      - name: Allow the user namespaces that the tests of user data run in
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Remove the runner's own Pulumi, so that the pinned one is tested
        run: while cli=$(command -v pulumi); do sudo rm "$cli"; done
      - run: .ci/run
