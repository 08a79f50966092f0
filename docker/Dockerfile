# From the repository's root: docker build --file docker/Dockerfile --tag detoast .
# Debian 13, since its librdkafka can do SCRAM with Kafka 4.
FROM debian:13-slim AS build
WORKDIR /src
COPY . .
RUN ./dev package

FROM debian:13-slim
# The id is fixed so that volumes and Kubernetes can name it.
RUN --mount=from=build,source=/src/build,target=/build \
    useradd --uid 10001 --user-group --home-dir /var/lib/detoast --no-create-home --shell /usr/sbin/nologin detoast \
    && apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates /build/detoast*.deb \
    && rm -rf /var/lib/apt/lists/*
USER 10001:10001
WORKDIR /var/lib/detoast
VOLUME /var/lib/detoast
EXPOSE 9187
ENTRYPOINT ["detoast"]
CMD ["--help"]
