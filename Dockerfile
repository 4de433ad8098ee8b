# This image is untested: it has never been built or run by a container engine.
#
# Docker's default seccomp profile forbids io_uring, so Ramjet warns and falls back to epoll.
# docs/operating.md says how to allow it, and how to run the image.

FROM debian:12-slim AS build
COPY . /source
RUN /source/dev package

FROM debian:12-slim
# The user's number is fixed, so that a volume stays its own from one image to the next.
RUN --mount=from=build,source=/source/build/release,target=/build \
    groupadd --gid 10911 ramjet && \
    useradd --uid 10911 --gid ramjet --home-dir /var/lib/ramjet --shell /usr/sbin/nologin ramjet && \
    apt-get update && \
    apt-get install --yes --no-install-recommends /build/ramjet_*.deb ca-certificates && \
    rm -rf /var/lib/apt/lists/*
COPY packaging/container.toml /etc/ramjet/ramjet.toml

USER 10911:10911
WORKDIR /var/lib/ramjet
VOLUME /var/lib/ramjet
# The name server, the VIP channel, the broker, replication, and metrics.
EXPOSE 9876 10909 10911 10912 5557
ENTRYPOINT ["ramjet"]
CMD ["serve", "--config", "/etc/ramjet/ramjet.toml"]
