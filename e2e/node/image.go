package node

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
)

// The parts of the OCI image format that an image of one file needs.
type (
	manifest struct {
		SchemaVersion int          `json:"schemaVersion"`
		MediaType     string       `json:"mediaType"`
		Config        descriptor   `json:"config"`
		Layers        []descriptor `json:"layers"`
	}
	descriptor struct {
		MediaType string `json:"mediaType"`
		Digest    string `json:"digest"`
		Size      int    `json:"size"`
	}
	imageConfig struct {
		Architecture string  `json:"architecture"`
		OS           string  `json:"os"`
		Config       process `json:"config"`
		RootFS       rootFS  `json:"rootfs"`
	}
	process struct {
		User       string   `json:"User"`
		Entrypoint []string `json:"Entrypoint"`
		Cmd        []string `json:"Cmd"`
	}
	rootFS struct {
		Type    string   `json:"type"`
		DiffIDs []string `json:"diff_ids"`
	}
)

const manifestType = "application/vnd.oci.image.manifest.v1+json"

// pushImage makes an image of a staged program, with the layout and the user of Berth's Dockerfile.
func pushImage(ctx context.Context, program string, args ...string) error {
	repository := "http://" + OpenRegistry + "/v2/" + program
	archive, err := archiveProgram(program)
	if err != nil {
		return err
	}
	layer, err := pushBlob(ctx, repository, "application/vnd.oci.image.layer.v1.tar", archive)
	if err != nil {
		return err
	}
	content, err := json.Marshal(imageConfig{
		Architecture: runtime.GOARCH, OS: "linux",
		Config: process{User: "65532:65532", Entrypoint: []string{"/" + program}, Cmd: args},
		RootFS: rootFS{Type: "layers", DiffIDs: []string{layer.Digest}},
	})
	if err != nil {
		return err
	}
	settings, err := pushBlob(ctx, repository, "application/vnd.oci.image.config.v1+json", content)
	if err != nil {
		return err
	}
	content, err = json.Marshal(manifest{SchemaVersion: 2, MediaType: manifestType, Config: settings, Layers: []descriptor{layer}})
	if err != nil {
		return err
	}
	_, err = send(ctx, http.MethodPut, repository+"/manifests/"+Tag, manifestType, content)
	return err
}

func archiveProgram(program string) ([]byte, error) {
	content, err := os.ReadFile(staged(program))
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	if err := writer.WriteHeader(&tar.Header{Name: program, Mode: 0o755, Size: int64(len(content))}); err != nil {
		return nil, err
	}
	_, err = writer.Write(content)
	err = errors.Join(err, writer.Close())
	return archive.Bytes(), err
}

func pushBlob(ctx context.Context, repository, mediaType string, content []byte) (descriptor, error) {
	const octets = "application/octet-stream"
	blob := descriptor{MediaType: mediaType, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(content)), Size: len(content)}
	upload, err := send(ctx, http.MethodPost, repository+"/blobs/uploads/", octets, nil)
	if err != nil {
		return blob, err
	}
	_, err = send(ctx, http.MethodPut, upload+"&digest="+blob.Digest, octets, content)
	return blob, err
}

// send returns the Location of the registry's answer.
func send(ctx context.Context, method, url, contentType string, body []byte) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		answer, _ := io.ReadAll(response.Body)
		return "", fmt.Errorf("%s %s: %s: %s", method, url, response.Status, answer)
	}
	return response.Header.Get("Location"), nil
}
