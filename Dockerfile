# The builder needs Rust, a C compiler and CA roots; the runtime needs the builder's libc and libgcc.
ARG BUILDER_IMAGE=docker.io/library/rust:1.95-bookworm
ARG RUNTIME_IMAGE=gcr.io/distroless/cc-debian12:nonroot

FROM ${BUILDER_IMAGE} AS builder
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin fleetwright

FROM ${RUNTIME_IMAGE}
LABEL org.opencontainers.image.title="fleetwright" \
      org.opencontainers.image.description="One controller manager for the hub of a Kubernetes fleet" \
      org.opencontainers.image.licenses="Apache-2.0"
# Copied, so that the image has them on any runtime base.
COPY --from=builder /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=builder /src/LICENSE /usr/share/doc/fleetwright/LICENSE
COPY --from=builder /src/target/release/fleetwright /usr/local/bin/fleetwright
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 8080 8081 9443
ENTRYPOINT ["/usr/local/bin/fleetwright"]
CMD ["run"]
