ARG BUILDER_IMAGE=docker.io/library/golang:1.26

# Go cross-compiles, so the builder runs natively whatever the target is.
# For another platform, buildah 1.28 also needs --build-arg BUILDPLATFORM=linux/amd64 (the host's).
FROM --platform=$BUILDPLATFORM $BUILDER_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /berth ./cmd/berth

FROM scratch
# For other clusters whose Secret has no CA, and for the clouds' login services.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /berth /berth
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/berth"]
CMD ["run"]
