# The last stage of the Dockerfile, around a binary that GoReleaser has built.
FROM scratch
COPY berth /berth
USER 65532:65532
ENTRYPOINT ["/berth"]
CMD ["run"]
