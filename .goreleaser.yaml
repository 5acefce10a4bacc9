# hack/release runs this, once it has pushed the image and written bin/release.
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

sboms:
  - artifacts: archive
    ids: [berth]
    args: [$artifact, --output, spdx-json=$document]
    env: [SYFT_CHECK_FOR_APP_UPDATE=false, SYFT_FILE_METADATA_CATALOGER_ENABLED=true]

checksum:
  name_template: checksums.txt
  extra_files: &packaged
    - glob: bin/release/*

release:
  prerelease: auto
  extra_files: *packaged
