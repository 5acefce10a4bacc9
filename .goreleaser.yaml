# A release needs IMAGE, the repository to push to. The binaries alone need only Go:
#   $(hack/tool goreleaser) release --snapshot --clean --skip=docker
version: 2
project_name: berth

builds:
  - &berth
    id: berth
    binary: berth
    main: ./cmd/berth
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin]
    goarch: [amd64, arm64]
  - <<: *berth
    id: kubectl-berth
    binary: kubectl-berth

archives:
  - id: berth
    ids: [berth]
    name_template: &archive "{{ .Binary }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
  - id: kubectl-berth
    ids: [kubectl-berth]
    name_template: *archive

checksum:
  name_template: checksums.txt

dockers:
  - &image
    ids: [berth]
    goarch: amd64
    use: buildx
    dockerfile: hack/release.Dockerfile
    image_templates: ["{{ .Env.IMAGE }}:v{{ .Version }}-amd64"]
    build_flag_templates:
      - --platform=linux/amd64
      # With provenance, each image would be a manifest list already.
      - --provenance=false
      - --label=org.opencontainers.image.version=v{{ .Version }}
      - --label=org.opencontainers.image.revision={{ .FullCommit }}
  - <<: *image
    goarch: arm64
    image_templates: ["{{ .Env.IMAGE }}:v{{ .Version }}-arm64"]
    build_flag_templates:
      - --platform=linux/arm64
      - --provenance=false
      - --label=org.opencontainers.image.version=v{{ .Version }}
      - --label=org.opencontainers.image.revision={{ .FullCommit }}

docker_manifests:
  - name_template: "{{ .Env.IMAGE }}:v{{ .Version }}"
    image_templates:
      - "{{ .Env.IMAGE }}:v{{ .Version }}-amd64"
      - "{{ .Env.IMAGE }}:v{{ .Version }}-arm64"

release:
  draft: true
  prerelease: auto
