name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  DOWNLOAD_URL: github://api.github.com/${{ github.repository }}
  REPOSITORY: github.com/${{ github.repository }}

jobs:
  # The plugin for Linux on x86, with the schema and the SDKs.
  dist:
    # The oldest image, since the plugin needs a C library as new as the one that it was linked with.
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag names the version
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version sdk-gen/schema.json)"
      - uses: actions/setup-go@v6
        with:
          go-version-file: tools/pulumi/go.mod
          cache: false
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
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: make --jobs=2 dist DOWNLOAD_URL="$DOWNLOAD_URL" REPOSITORY="$REPOSITORY"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: build/dist

  plugin:
    strategy:
      matrix:
        runner: [ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    env:
      # Spares the TLS library an assembler on Windows.
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install Rust
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --release --locked -p eksnodes
      - run: python scripts/host_schema.py build/schema.json --download-url "$DOWNLOAD_URL" --repository "$REPOSITORY"
      - run: python scripts/pack_plugin.py target/release build/schema.json build/dist
      - uses: actions/upload-artifact@v4
        with:
          name: plugin-${{ matrix.runner }}
          path: build/dist

  publish:
    needs: [dist, plugin]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: build/dist
          merge-multiple: true
      - run: scripts/write-checksums build/dist "${GITHUB_REF_NAME#v}"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes build/dist/*
        env:
          GH_TOKEN: ${{ github.token }}
