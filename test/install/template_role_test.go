package install

import (
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/test/install/manifest"
	"github.com/berth-dev/berth/test/testcluster"
)

func TestALabelledClusterRoleGivesBerthAFurtherKind(t *testing.T) {
	applyFolder(t, cluster, spokeFolder)
	manifest.Must(t, admin.Create(t.Context(), &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: unique("role"), Labels: map[string]string{v1alpha1.LabelAggregateToTemplates: "true"}},
		Rules:      []rbacv1.PolicyRule{right("create", "poddisruptionbudgets.policy")},
	}))
	for _, name := range []string{testcluster.BerthUser, hubUser} {
		awaitRight(t, newUser(t, name), authorizationv1.ResourceAttributes{Group: "policy", Resource: "poddisruptionbudgets", Verb: "create"})
	}
	awaitRight(t, newUser(t, hubUser), authorizationv1.ResourceAttributes{Resource: "resourcequotas", Verb: "create"})
}

func TestTheSpokeHasTheHubsRightsInNamespaces(t *testing.T) {
	rules := func(name string, path ...string) []rbacv1.PolicyRule {
		return manifest.Get[rbacv1.ClusterRole](t, manifest.Split(t, manifest.Read(t, path...)), "ClusterRole/"+name).Rules
	}
	want := slices.DeleteFunc(manifest.Rights(rules("berth", fullFolder, "rbac", "role.yaml")), func(right string) bool {
		onlyOnTheHub := []string{".argoproj.io", ".berth.dev", "tokenreviews."}
		return slices.ContainsFunc(onlyOnTheHub, func(part string) bool { return strings.Contains(right, part) })
	})
	got := manifest.Rights(slices.Concat(
		rules("berth-hub", spokeFolder, "role.yaml"), rules("berth-hub-template-kinds", spokeFolder, "template-kinds.yaml")))
	if !slices.Equal(got, want) {
		t.Errorf("the spoke's roles have:\n%s\n\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
