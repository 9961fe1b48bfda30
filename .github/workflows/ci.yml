name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # .ci/install takes Debian's packages, and the container tests create namespaces.
    container:
      image: rust:1-bookworm
      options: --privileged
    timeout-minutes: 60
    steps:
      - name: Install what .ci/install expects
        run: apt-get update -qq && apt-get install -qq --no-install-recommends bzip2 maven openjdk-17-jdk-headless python3-venv
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: { go-version: stable, cache: false }
      - uses: actions/setup-node@v4
        with: { node-version: 20 }
      - uses: mamba-org/setup-micromamba@v2
        with: { micromamba-binary-path: /usr/local/bin/micromamba, init-shell: none }
      - uses: actions/cache@v4
        with:
          path: ~/.cache/evtrace
          key: downloads-${{ hashFiles('.ci/install', 'java-harness/libraries/pom.xml') }}
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE" && .ci/run
