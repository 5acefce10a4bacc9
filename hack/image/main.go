// Image pushes an image that is like the Dockerfile's, with no container engine, and prints its name with its digest.
// It takes one static Go program for each platform, and logs in as docker does.
package main

import (
	"archive/tar"
	"bytes"
	"debug/buildinfo"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "Usage: image REGISTRY/REPOSITORY:TAG PROGRAM...")
		os.Exit(2)
	}
	if err := push(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func push(reference string, programs []string) error {
	// A name without a registry must not send the image to Docker Hub.
	tag, err := name.NewTag(reference, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("%w; write it like registry.example.com/berth:dev", err)
	}
	var index v1.ImageIndex = empty.Index
	for _, program := range programs {
		platform, err := platformOf(program)
		if err != nil {
			return err
		}
		image, err := imageOf(program, platform)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return err
	}
	_, err = fmt.Printf("%s@%s\n", reference, digest)
	return err
}

func platformOf(program string) (*v1.Platform, error) {
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return nil, err
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	return &v1.Platform{OS: settings["GOOS"], Architecture: settings["GOARCH"]}, nil
}

func imageOf(program string, platform *v1.Platform) (v1.Image, error) {
	content, err := os.ReadFile(program)
	if err != nil {
		return nil, err
	}
	entrypoint := filepath.Base(program)
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	err = errors.Join(addFile(files, "etc/ssl/certs/ca-certificates.crt", 0o644, caRoots()), addFile(files, entrypoint, 0o755, content), files.Close())
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"},
		// A numeric user lets the kubelet verify runAsNonRoot.
		Config: v1.Config{User: "65532:65532", Entrypoint: []string{"/" + entrypoint}, Cmd: []string{"run"}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(mutate.ConfigMediaType(mutate.MediaType(base, types.OCIManifestSchema1), types.OCIConfigJSON), layer)
}

// caRoots are Mozilla's, for other clusters whose Secret has no CA and for the clouds' login services.
func caRoots() (roots []byte) {
	for root := range bundle.Roots() {
		// A file cannot say that a root is trusted only in part.
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}

func addFile(files *tar.Writer, path string, mode int64, content []byte) error {
	if err := files.WriteHeader(&tar.Header{Name: path, Mode: mode, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err := files.Write(content)
	return err
}
