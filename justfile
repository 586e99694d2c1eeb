set shell := ["bash", "-euo", "pipefail", "-c"]

helm := env("HELM", "helm")

# Format, lint and test, as CI does
check: lint test

# Check the format, and run clippy on all code
lint:
    cargo fmt --all --check
    cargo clippy --locked --workspace --all-targets --test tools --features tests/programs -- -D warnings

# Run the README's test command
test:
    cargo test --workspace

# Run the slow tests: those with Helm, Gitea or PostgreSQL, and those that wait for real crashes or renewals
partners:
    cargo test --workspace --test behaviour --test node -- --ignored --skip backups::

# Run the slow tests of backups, with PostgreSQL, Valkey and SeaweedFS on real nodes
backups *names="backups::":
    cargo test --workspace --test node -- --ignored --test-threads 1 {{ names }}

# Run the example that each task page of the manual opens with, on a real node
manual:
    cargo test --workspace --test tools manual::

# Lint the console's script and styles, and check the script's types; needs biome and tsc
check-web:
    biome lint --error-on-warnings crates/services/api-server/assets/console.{js,css} tests/tools/provider.mjs
    tsc --allowJs --checkJs --noEmit --strict --target es2022 --moduleDetection force crates/services/api-server/assets/console.js

# Lint the one Python script; needs ruff
check-python:
    ruff check --no-cache --extend-select ANN tests/tools/mcp_client.py

# Lint the workflow that publishes a release; needs actionlint
check-workflows:
    actionlint

# Rewrite the CRDs and the reference pages from the code
generate:
    PAVANE_GENERATE=1 cargo test --workspace --test behaviour generated::

# Really run the docker template's steps outside a container, with hostile names; needs root
build-steps:
    cargo test --workspace --test tools build_steps::

# Run pavane up as on a fresh machine, as root and as a user, and try its way out; needs root and uidmap
machines *flags:
    cargo test --workspace --test tools machines:: -- --test-threads 1 --nocapture {{ flags }}

# Check the metrics, rules and traces with a real Prometheus and Jaeger
observe:
    cargo test --workspace --test tools observe::

# Check the console with axe-core, the REST API with Schemathesis, and MCP with its own client; needs chromedriver, npm and python3
conformance:
    npm install --silent --no-save --prefix dist/tools axe-core@4
    python3 -m venv dist/tools/python && dist/tools/python/bin/pip install --quiet 'schemathesis>=4,<5' 'mcp>=2,<3'
    AXE="$PWD/dist/tools/node_modules/axe-core/axe.min.js" PATH="$PWD/dist/tools/python/bin:$PATH" cargo test --workspace --test tools console:: -- --skip screenshot --nocapture

# Sign in through oidc-provider, and wait for its five-minute tokens to expire; needs chromedriver and npm
sign-in:
    npm install --silent --no-save --prefix dist/provider oidc-provider@8
    OIDC_PROVIDER="$PWD/dist/provider/node_modules/oidc-provider" PAVANE_TEST_PATIENCE=6m cargo test --workspace --test tools sign_in::

# Take the README's picture of the console; needs chromedriver
screenshot:
    cargo test --workspace --test tools console::screenshot

# Build every binary for release, with pavane-services as it is shipped: optimised as a whole, and stripped
release:
    cargo build --locked --release --workspace --bins --features tests/programs
    cargo build --locked --profile shipped --package pavane-services
    install -s "${CARGO_TARGET_DIR:-target}"/{shipped,release}/pavane-services

# Measure Pavane against a bare client, and write a table, JSON and a chart into dist/bench
bench *flags: release
    "${CARGO_TARGET_DIR:-target}/release/bench" {{ flags }}

# Deploy a Go, a Rust and a Java folder, on images of conda-forge's compilers
languages:
    cargo test --workspace --test node deploy:: -- --ignored --test-threads 1

# Play 100,000 random sequences over the decision about versions
model:
    cargo test --package plan --lib -- --ignored versions::model

# Keep changing components under faults, check that nothing was lost, and play the model's sequences through the real commands
chaos *flags: release
    "${CARGO_TARGET_DIR:-target}/release/chaos" {{ flags }}

# Run the released commit's services, and open what they stored with this tree's; `record` writes it into tests/stored
compat *flags:
    cargo build --locked --workspace --bins --features tests/programs --test behaviour
    "${CARGO_TARGET_DIR:-target}/debug/compat" {{ flags }}

# Change the decisions one at a time, and see whether their own crates' tests notice; needs cargo-mutants
mutants *flags:
    cargo mutants --package plan --package validation --package hierarchy --output dist {{ flags }}

# Feed the parsers and the renderer damaged input, with overflow checks on
fuzz *flags:
    cargo build --locked --workspace --bins --features tests/programs
    "${CARGO_TARGET_DIR:-target}/debug/fuzz" {{ flags }}

# Put an archive of all binaries, and the packaged charts, into dist/
dist: release
    mkdir -p dist
    tar -czf "dist/pavane-$(uname -s | tr A-Z a-z)-$(uname -m).tar.gz" -C "${CARGO_TARGET_DIR:-target}/release" pavane pavane-services admission api-server audit-recorder credential-broker gateway-auth gateway-certificates plane-agent plane-relay $(ls crates/controllers)
    {{ helm }} package --destination dist charts/{pavane,crds,data-plane,admission,api-server,audit-recorder,credential-broker,plane-relay,*-controller}

# Write every image, named <registry>/<name>:<tag>, as an OCI archive into dist/images, and push them if a registry is given
images registry="pavane" tag="0.1.0": release
    "${CARGO_TARGET_DIR:-target}/release/pavane" image build --output dist/images --registry {{ quote(registry) }} --tag {{ quote(tag) }}
    [[ {{ quote(registry) }} == pavane ]] || "${CARGO_TARGET_DIR:-target}/release/pavane" image push dist/images/*.tar

# Open a folder that the last released commit wrote, on a real node; it builds that commit first
upgrade:
    cargo test --workspace --test tools upgrade::

# Run pavane install on a bare cluster of three nodes, with pebble; and over the last released commit's charts, which it builds first
install *names="install::":
    cargo test --workspace --test tools -- --test-threads 1 {{ names }}
