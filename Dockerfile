# An image of one static binary and the public CAs:
#
#   docker build -t registry.example.com/klogwatch:0.1.0 .
#
# `--build-context files=DIR` skips the build. DIR holds klogwatch, ca-certificates.crt and empty/.

FROM docker.io/library/rust:1-bookworm AS build
WORKDIR /src
COPY . .
RUN strip -o /klogwatch "$(scripts/build-static)" && mkdir /empty

FROM scratch AS files
COPY --from=build /klogwatch /etc/ssl/certs/ca-certificates.crt /
COPY --from=build /empty /empty

FROM scratch
COPY --from=files /ca-certificates.crt /etc/ssl/certs/
COPY --from=files /klogwatch /usr/bin/
COPY --from=files --chown=65532:65532 /empty /tmp
COPY --from=files --chown=65532:65532 /empty /var/lib/klogwatch
COPY LICENSE /usr/share/doc/klogwatch/copyright
ENV PATH=/usr/bin STATE_DIRECTORY=/var/lib/klogwatch
USER 65532:65532
EXPOSE 10280
ENTRYPOINT ["/usr/bin/klogwatch"]
CMD ["run"]
