# From the repository's root: docker build -f deploy/Dockerfile --target service --build-arg SERVICE=admission .
# `just images` builds them all.

FROM rust:1.95-bookworm AS compile
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --locked --release --workspace --exclude tests \
    && mkdir /binaries && find target/release -maxdepth 1 -type f -executable -exec cp {} /binaries \;

FROM debian:bookworm-slim AS with-git
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/* && useradd --uid 65532 --home-dir /tmp pavane

# It makes commits, so it needs git.
FROM with-git AS build-controller
COPY --from=compile /binaries/build-controller /service
USER 65532
ENTRYPOINT ["/service"]

# The steps of the build templates. They run on the build plane, as root, which buildah needs to unpack an image.
FROM with-git AS build-steps
RUN apt-get update && apt-get install --yes --no-install-recommends buildah && rm -rf /var/lib/apt/lists/* \
    && echo 'unqualified-search-registries = ["docker.io"]' >>/etc/containers/registries.conf \
    && git config --system safe.directory '*'
COPY --from=compile /binaries/pavane /usr/local/bin/
COPY deploy/build-templates/pavane-step /usr/local/bin/

FROM gcr.io/distroless/cc-debian12:nonroot AS service
ARG SERVICE
COPY --from=compile /binaries/${SERVICE} /service
USER 65532
ENTRYPOINT ["/service"]
