package install

import (
	"os"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/test/install/manifest"
	"github.com/berth-dev/berth/test/testcluster"
)

const (
	fullFolder  = "config"
	spokeFolder = "config/spoke"
	hubUser     = "system:serviceaccount:berth-system:berth-hub"
)

func startBareCluster(t *testing.T) *testcluster.Cluster {
	t.Helper()
	c, err := testcluster.Start(t.Context(), testcluster.Options{Progress: os.Stderr, Controllers: []string{}})
	manifest.Must(t, err)
	t.Cleanup(func() { manifest.Must(t, c.Stop()) })
	return c
}

func applyFolder(t *testing.T, c *testcluster.Cluster, folder string) {
	t.Helper()
	_, err := c.Kubectl(t.Context(), "apply", "--warnings-as-errors", "-k", manifest.Path(t, folder))
	manifest.Must(t, err)
}

// applyBeside applies a folder, and checks that this leaves the objects of an earlier one as they were.
func applyBeside(t *testing.T, c *testcluster.Cluster, folder, earlier string) {
	t.Helper()
	state := func() string {
		// The controllers write to some objects, so those go by generation.
		text, err := c.Kubectl(t.Context(), "get", "-k", manifest.Path(t, earlier), "-o",
			`go-template={{range .items}}{{.kind}} {{or .metadata.generation .metadata.resourceVersion}} {{.metadata.labels}}, {{end}}`)
		manifest.Must(t, err)
		return text
	}
	before := state()
	applyFolder(t, c, folder)
	if after := state(); after != before {
		t.Errorf("%s changed what %s had installed\nbefore: %s\nafter:  %s", folder, earlier, before, after)
	}
}

func TestTheSpokeRoleHasExactlyTheRightsThatBerthChecks(t *testing.T) {
	var checked []rbacv1.PolicyRule
	for _, right := range kube.DestinationRights {
		checked = append(checked, rbacv1.PolicyRule{APIGroups: []string{right.Group}, Resources: []string{right.Resource}, Verbs: right.Verbs})
	}
	role := manifest.Get[rbacv1.ClusterRole](t, manifest.Split(t, manifest.Read(t, spokeFolder, "role.yaml")), "ClusterRole/berth-hub")
	if got, want := manifest.Rights(role.Rules), manifest.Rights(checked); !slices.Equal(got, want) {
		t.Errorf("the role has:\n%s\n\nBerth checks:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestTheSpokeAppliesOnABareClusterAndBeforeAFullInstall(t *testing.T) {
	bare := startBareCluster(t)
	applyFolder(t, bare, spokeFolder)

	identity, err := bare.ServiceAccount(t.Context(), home, "berth-hub")
	manifest.Must(t, err)
	hub, err := connect(identity.Config)
	manifest.Must(t, err)
	for _, right := range kube.DestinationRights {
		for _, verb := range right.Verbs {
			awaitRight(t, hub, authorizationv1.ResourceAttributes{Group: right.Group, Resource: right.Resource, Verb: verb})
		}
	}
	ns := withRecord(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "preview"}}, hubRecord)
	manifest.Must(t, hub.Create(t.Context(), ns))

	applyBeside(t, bare, fullFolder, spokeFolder)
}

func TestTheSpokeAppliesAfterAFullInstall(t *testing.T) {
	bare := startBareCluster(t)
	applyFolder(t, bare, fullFolder)
	applyBeside(t, bare, spokeFolder, fullFolder)
}
