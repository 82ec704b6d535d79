FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo install --locked --path . --root /out

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home nodeledger
COPY --from=build /out/bin/nodeledger /usr/local/bin/
USER 10001
ENV NODELEDGER_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["nodeledger"]
