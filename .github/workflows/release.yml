# NOT YET RUN: this file has only been checked with actionlint, and jitstack has never been built on macOS or
# on Windows itself. Start it by hand first, which publishes nothing.
#
# For a tag such as v0.2.0, it attaches the files of `make dist` to a draft release. It pushes nothing to NuGet.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test-linux:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: make test

  test-macos:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      - run: brew install cmocka libarchive openssl xxhash zstd
      - run: |
          CMAKE_PREFIX_PATH="$(brew --prefix libarchive)"
          CPPFLAGS="-I$CMAKE_PREFIX_PATH/include -I$(brew --prefix)/include"
          export CMAKE_PREFIX_PATH CPPFLAGS
          make test

  test-windows:
    runs-on: windows-2025
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: msys2/setup-msys2@v2
        with:
          msystem: UCRT64
          install: make
          pacboy: cc:p cmake:p cmocka:p curl:p libarchive:p libiconv:p openssl:p python:p sqlite3:p xxhash:p zlib:p zstd:p
      - run: make test demo
        shell: msys2 {0}
        env:
          CMAKE_GENERATOR: MSYS Makefiles

  dist:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git make
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: make dist
      - if: github.ref_type == 'tag'
        name: Check that the tag names the version in CMakeLists.txt
        run: test -f "dist/jitstack.${GITHUB_REF_NAME#v}.nupkg"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  attach:
    if: github.event_name == 'push'
    needs: [test-linux, test-macos, test-windows, dist]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." dist/*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
