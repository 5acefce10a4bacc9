// Package manifest builds and reads what config ships, for the tests of the install.
package manifest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/test/testcluster"
)

// Set holds YAML documents by KIND/NAME.
type Set map[string]string

// Path names a file of the checkout.
func Path(t *testing.T, elements ...string) string {
	t.Helper()
	root, err := testcluster.Root()
	Must(t, err)
	return filepath.Join(root, filepath.Join(elements...))
}

// Read returns a file of the checkout.
func Read(t *testing.T, elements ...string) string {
	t.Helper()
	content, err := os.ReadFile(Path(t, elements...))
	Must(t, err)
	return string(content)
}

// Components names the folders of config/components.
func Components(t *testing.T) []string {
	t.Helper()
	entries, err := os.ReadDir(Path(t, "config", "components"))
	Must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// Build builds config with some components, from an overlay such as a user would write.
func Build(t *testing.T, c *testcluster.Cluster, components ...string) Set {
	t.Helper()
	overlay := t.TempDir()
	Must(t, os.CopyFS(filepath.Join(overlay, "config"), os.DirFS(Path(t, "config"))))
	kustomization := []byte("resources: [config]\ncomponents:\n")
	for _, component := range components {
		kustomization = fmt.Appendf(kustomization, "- config/components/%s\n", component)
	}
	Must(t, os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), kustomization, 0o600))
	text, err := c.Kubectl(t.Context(), "kustomize", overlay)
	Must(t, err)
	return Split(t, text)
}

// Split reads a stream of YAML documents.
func Split(t *testing.T, text string) Set {
	t.Helper()
	set := Set{}
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return set
		}
		Must(t, err)
		var object metav1.PartialObjectMetadata
		Must(t, yaml.Unmarshal(document, &object))
		if object.Kind != "" {
			set[object.Kind+"/"+object.Name] = string(document)
		}
	}
}

// Get decodes one document of a Set.
func Get[T any](t *testing.T, set Set, id string) *T {
	t.Helper()
	if set[id] == "" {
		t.Fatalf("the manifests have no %s", id)
	}
	object := new(T)
	Must(t, yaml.Unmarshal([]byte(set[id]), object))
	return object
}

// Apply applies a Set with strict field validation, and takes any warning for a failure.
func Apply(t *testing.T, c *testcluster.Cluster, set Set, flags ...string) {
	t.Helper()
	var documents []string
	for id, document := range set {
		if strings.HasPrefix(id, "Namespace/") {
			documents = slices.Insert(documents, 0, document)
		} else {
			documents = append(documents, document)
		}
	}
	args := append([]string{"apply", "--warnings-as-errors", "-f", "-"}, flags...)
	_, err := c.KubectlInput(t.Context(), strings.Join(documents, "\n---\n"), args...)
	Must(t, err)
}

const monitoringCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

// InstallMonitoring installs schemaless stand-ins for the Prometheus Operator's CRDs.
func InstallMonitoring(t *testing.T, c *testcluster.Cluster) {
	t.Helper()
	for _, kind := range []string{"ServiceMonitor", "PrometheusRule"} {
		plural := strings.ToLower(kind) + "s"
		Apply(t, c, Split(t, fmt.Sprintf(monitoringCRD, kind, plural)))
		Eventually(t, func() error {
			_, err := c.Kubectl(t.Context(), "get", plural)
			return err
		})
	}
}

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually polls until check succeeds, and ends the test if it never does.
func Eventually(t *testing.T, check func() error) {
	t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	})
	if err != nil {
		t.Fatalf("%v; last: %v", err, last)
	}
}
