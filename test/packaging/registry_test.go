package packaging

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/install/manifest"
	"github.com/berth-dev/berth/test/testcluster"
)

// startRegistry runs an empty registry on loopback until the test ends, and returns its address.
func startRegistry(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	address, err := testcluster.FreeAddress()
	manifest.Must(t, err)
	config := write(t, dir, "config.yaml", fmt.Sprintf("{version: 0.1, http: {addr: %q}, storage: {filesystem: {rootdirectory: %q}}}", address, dir))
	registry, err := testcluster.StartProcess(testcluster.ProcessOptions{
		Path: filepath.Join(tool(t, "container-runtime").path, "docker-registry"), Args: []string{"serve", config}, LogFile: filepath.Join(dir, "log"),
	})
	manifest.Must(t, err)
	t.Cleanup(registry.Kill)
	NewWithT(t).Eventually(registry.Output, time.Minute).Should(ContainSubstring("listening on"))
	return address
}

// image has the parts of its config that the Dockerfile sets, and its files by path.
type image struct {
	Architecture string `json:"architecture"`
	Config       struct {
		User            string
		Entrypoint, Cmd []string
	} `json:"config"`
	files map[string][]byte
}

// pullImages returns the images of an index by their architecture.
func pullImages(t *testing.T, registry, repository, digest string) map[string]image {
	t.Helper()
	get := func(path string) []byte {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+registry+"/v2/"+repository+path, nil)
		manifest.Must(t, err)
		request.Header.Set("Accept", "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json")
		response, err := http.DefaultClient.Do(request)
		manifest.Must(t, err)
		defer response.Body.Close()
		NewWithT(t).Expect(response).To(HaveHTTPStatus(http.StatusOK))
		body, err := io.ReadAll(response.Body)
		manifest.Must(t, err)
		return body
	}
	type descriptor struct{ Digest string }
	var index, parts struct {
		Manifests, Layers []descriptor
		Config            descriptor
	}
	manifest.Must(t, json.Unmarshal(get("/manifests/"+digest), &index))
	images := map[string]image{}
	for _, entry := range index.Manifests {
		manifest.Must(t, json.Unmarshal(get("/manifests/"+entry.Digest), &parts))
		pulled := image{files: map[string][]byte{}}
		manifest.Must(t, json.Unmarshal(get("/blobs/"+parts.Config.Digest), &pulled))
		layer, err := gzip.NewReader(bytes.NewReader(get("/blobs/" + parts.Layers[0].Digest)))
		manifest.Must(t, err)
		for files := tar.NewReader(layer); ; {
			header, err := files.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			manifest.Must(t, err)
			pulled.files[header.Name], err = io.ReadAll(files)
			manifest.Must(t, err)
		}
		images[pulled.Architecture] = pulled
	}
	return images
}
