// Package packaging tests the chart, the components and the release build with the real tools.
package packaging

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/kubernetes"

	"github.com/berth-dev/berth/test/install/manifest"
	"github.com/berth-dev/berth/test/testcluster"
)

const home = "berth-system"

var (
	scratch string
	built   = sync.OnceValues(func() (string, error) { return testcluster.BuildBerth(context.Background(), scratch) })
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "berth-packaging-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

func berthBinary(t *testing.T) string {
	t.Helper()
	path, err := built()
	manifest.Must(t, err)
	return path
}

// startCluster gives a test a cluster of its own, since each installs Berth in another way.
func startCluster(t *testing.T) (*testcluster.Cluster, kubernetes.Interface) {
	t.Helper()
	c, err := testcluster.Start(t.Context(), testcluster.Options{Progress: os.Stderr, Controllers: []string{}})
	manifest.Must(t, err)
	t.Cleanup(func() { manifest.Must(t, c.Stop()) })
	admin, err := kubernetes.NewForConfig(c.Admin.Config)
	manifest.Must(t, err)
	return c, admin
}

func applySpoke(t *testing.T, c *testcluster.Cluster) {
	t.Helper()
	_, err := c.Kubectl(t.Context(), "apply", "-k", manifest.Path(t, "config", "spoke"))
	manifest.Must(t, err)
}

// program is a way to run something, by default with no cluster in reach.
type program struct {
	path, dir string
	env       []string
}

func tool(t *testing.T, name string) program {
	t.Helper()
	path, err := testcluster.Tool(t.Context(), name, os.Stderr)
	manifest.Must(t, err)
	return program{path: path}
}

func (p program) try(t *testing.T, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), p.path, args...)
	// These would override the kubeconfig, turn git to another repository, or bring the variables of the make that runs this test.
	for _, entry := range os.Environ() {
		if !strings.HasPrefix(entry, "HELM_") && !strings.HasPrefix(entry, "KUBERNETES_") && !strings.HasPrefix(entry, "GIT_") && !strings.HasPrefix(entry, "MAKE") {
			cmd.Env = append(cmd.Env, entry)
		}
	}
	cmd.Env = append(append(cmd.Env, "KUBECONFIG="+os.DevNull), p.env...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = p.dir, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", filepath.Base(p.path), strings.Join(args, " "), err, stdout, &stderr)
	}
	return string(stdout), err
}

func (p program) run(t *testing.T, args ...string) string {
	t.Helper()
	stdout, err := p.try(t, args...)
	manifest.Must(t, err)
	return stdout
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	manifest.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	manifest.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
