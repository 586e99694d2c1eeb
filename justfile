set shell := ["bash", "-euo", "pipefail", "-c"]

helm := env("HELM", "helm")

# Format, lint and test, as CI does
check:
    cargo fmt --all --check
    cargo clippy --locked --workspace --all-targets --test tools -- -D warnings
    cargo test --workspace

# Rewrite the CRDs and the reference pages from the code
generate:
    PAVANE_GENERATE=1 cargo test --workspace --test behaviour generated::

# Really run the docker template's steps; needs root, buildah and docker-registry
build-steps:
    cargo test --workspace --test tools build_steps::

# Check the metrics, rules and traces with a real Prometheus and Jaeger; needs promtool
observe:
    cargo test --workspace --test tools observe::

# Measure Pavane against a bare client, and write a table, JSON and a chart into dist/bench
bench *flags:
    cargo build --locked --release --workspace --bins
    "${CARGO_TARGET_DIR:-target}/release/bench" {{ flags }}

# Keep changing components under faults, then check that nothing was lost
chaos *flags:
    cargo build --locked --release --workspace --bins
    "${CARGO_TARGET_DIR:-target}/release/chaos" {{ flags }}

# Feed the parsers and the renderer damaged input, with overflow checks on
fuzz *flags:
    cargo build --locked --workspace --bins
    "${CARGO_TARGET_DIR:-target}/debug/fuzz" {{ flags }}

# Put an archive of all binaries, and the packaged charts, into dist/
dist:
    cargo build --locked --release --workspace --bins
    mkdir -p dist
    tar -czf "dist/pavane-$(uname -s | tr A-Z a-z)-$(uname -m).tar.gz" -C "${CARGO_TARGET_DIR:-target}/release" pavane admission credential-broker $(cd crates && echo *-controller)
    {{ helm }} package --destination dist charts/{pavane,crds,admission,credential-broker,*-controller}

# Build every image as <registry>/<name>:<tag>
images registry="pavane" tag="0.1.0":
    for name in admission credential-broker build-steps $(cd crates && echo *-controller); do \
      docker build -f deploy/Dockerfile --target "$([[ $name == build-* ]] && echo "$name" || echo service)" --build-arg SERVICE="$name" -t {{ quote(registry) }}/"$name":{{ quote(tag) }} .; \
    done
