FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo install --locked --path . --root /out

FROM debian:bookworm-slim
# Postgres is for running without --database-url. Its data opens only with the major version that wrote it.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates postgresql-common \
    && echo 'create_main_cluster = false' >>/etc/postgresql-common/createcluster.conf \
    && apt-get install -y --no-install-recommends postgresql-15 \
    && rm -rf /var/lib/apt/lists/* /etc/ssl/private/ssl-cert-snakeoil.key \
    && useradd --uid 10001 --create-home nodeledger \
    && install -d -o nodeledger -m 700 /var/lib/nodeledger
COPY --from=build /out/bin/nodeledger /usr/local/bin/
USER 10001
ENV NODELEDGER_LISTEN=0.0.0.0:8080 NODELEDGER_DATA_DIR=/var/lib/nodeledger
# By default, glibc keeps freed memory apart for each thread, which raises the peak of a large fleet.
ENV MALLOC_ARENA_MAX=2
VOLUME /var/lib/nodeledger
EXPOSE 8080
ENTRYPOINT ["nodeledger"]
