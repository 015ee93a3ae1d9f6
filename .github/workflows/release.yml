# Pushing the tag vVERSION builds, checks and publishes that version. Run by hand, it publishes nothing.
# docs/install.md lists what the repository needs first.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    # Only a Mac links for macOS, and it can link for the others too.
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-python@v6
        with: { python-version: "3.13" }
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - name: Check that the tag names this version
        if: github.event_name == 'push'
        run: test "v$(cargo pkgid tenter-cli | sed 's/.*[#@]//')" = "$GITHUB_REF_NAME"
      - name: Make `tenter init` send teammates to npm
        if: github.event_name == 'push'
        run: echo TENTER_PUBLISHED=1 >> "$GITHUB_ENV"
      - run: scripts/release --all
      - uses: actions/upload-artifact@v4
        with: { name: dist, path: dist }

  check:
    needs: build
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-python@v6
        with: { python-version: "3.11" }
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - uses: actions/download-artifact@v5
        with: { name: dist, path: dist }
      - run: scripts/check-packages npm wheel archive
      - name: Run on Alpine and on an old distribution
        if: runner.os == 'Linux'
        run: |
          mkdir unpacked
          tar -xzf dist/tenter-*-"$(uname -m)"-unknown-linux-musl.tar.gz -C unpacked --strip-components 1
          for image in alpine:3 centos:7; do
            docker run --rm --volume "$PWD/unpacked:/tenter:ro" --workdir /tmp "$image" /tenter/tenter explain ls
          done

  check-windows:
    needs: build
    runs-on: windows-2025
    steps:
      - uses: actions/setup-python@v6
        with: { python-version: "3.11" }
      - uses: actions/download-artifact@v5
        with: { name: dist, path: dist }
      - run: pip install --no-index --find-links dist tenter && tenter explain ls

  publish:
    if: github.event_name == 'push'
    needs: [check, check-windows]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - uses: actions/download-artifact@v5
        with: { name: dist, path: dist }
      - name: Publish to npm, the binaries before the package that needs them
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          for package in ./dist/tenter-{linux,darwin,win32}-*.tgz ./dist/tenter-[0-9]*.tgz; do
            npm publish "$package"
          done
      - run: mkdir wheels && cp dist/*.whl wheels
      - name: Publish to PyPI
        uses: pypa/gh-action-pypi-publish@release/v1
        with: { packages-dir: wheels }
      - name: Publish the archives
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file CHANGELOG.md dist/*
      - name: Publish the crates
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
        run: |
          rustup toolchain install 1.95.0 --profile minimal
          cargo +1.95.0 publish --workspace --locked
