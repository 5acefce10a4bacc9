# The CA roots come from the Dockerfile's builder, and are the same for every platform.
FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS roots

# The last stage of the Dockerfile, around a binary that GoReleaser has built.
FROM scratch
COPY --from=roots /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY berth /berth
USER 65532:65532
ENTRYPOINT ["/berth"]
CMD ["run"]
