# An image with no shell: the static binary, journalctl, the public CAs and the time zones.
#
#   docker build -t registry.example.com/klogwatch:0.1.0 .
#
# `--build-context files=DIR` skips the build. DIR holds the static binary, named klogwatch.

FROM docker.io/library/rust:1-trixie AS build
WORKDIR /src
COPY . .
RUN strip -o /klogwatch "$(scripts/build-static)"

FROM scratch AS files
COPY --from=build /klogwatch /

# A journalctl reads the journals of older releases of systemd, but not always those of newer ones.
FROM docker.io/library/debian:trixie-slim AS system
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates systemd tzdata
COPY config/package/image-root /
RUN /image-root /image && mkdir /empty

FROM scratch
COPY --from=system /image /
COPY --from=system --chown=65532:65532 /empty /tmp
COPY --from=system --chown=65532:65532 /empty /var/lib/klogwatch
COPY --from=files /klogwatch /usr/bin/
COPY LICENSE /usr/share/doc/klogwatch/copyright
ENV PATH=/usr/bin STATE_DIRECTORY=/var/lib/klogwatch
# Otherwise glibc keeps what each thread has freed.
ENV MALLOC_ARENA_MAX=1 MALLOC_MMAP_THRESHOLD_=65536
USER 65532:65532
EXPOSE 10280
ENTRYPOINT ["/usr/bin/klogwatch"]
CMD ["run"]
