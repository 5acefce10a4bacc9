package argocd_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/argocd"
)

func TestAProjectIsOpenedByItsDestinationsOrByName(t *testing.T) {
	only := func(entry argocd.Destination) func(*scene) {
		return func(s *scene) { s.project.Destinations = destinations{entry} }
	}
	for name, test := range map[string]struct {
		change func(*scene)
		want   bool
	}{
		"everything":           {func(*scene) {}, true},
		"the source by name":   {only(argocd.Destination{Name: "in-cluster", Namespace: "berth-system"}), true},
		"narrow":               {only(argocd.Destination{Server: "*", Namespace: "tenant-*"}), false},
		"all of another":       {only(argocd.Destination{Server: elsewhere, Namespace: "*"}), false},
		"denied globally":      {func(s *scene) { s.global.Destinations = destinations{{Server: "*", Namespace: "!berth-*"}} }, false},
		"only its own cluster": {func(s *scene) { s.project.PermitOnlyProjectScopedClusters = true }, false},
		"named":                {func(s *scene) { s.project.Destinations, s.OpenedProjects = nil, []string{"w*"} }, true},
		"its own registration": {func(s *scene) {
			s.project.Destinations = destinations{{Name: "web-*", Namespace: "*"}}
			s.Clusters = []argocd.Cluster{{Name: "web-hub", Server: here, Project: "web"}}
		}, false},
	} {
		s := newScene()
		test.change(s)
		if got := s.IsOpened("web", "berth-system"); got != test.want {
			t.Errorf("%s: opened = %t", name, got)
		}
	}
}

func TestOnlyALabelledSetInArgoCDsNamespaceOpensTheProjectThatItSpellsOut(t *testing.T) {
	managed := map[string]string{"berth.dev/managed": "True"}
	for name, test := range map[string]struct {
		change func(*argocd.ApplicationSet)
		want   string
	}{
		"labelled":          {func(*argocd.ApplicationSet) {}, "web"},
		"labelled template": {func(s *argocd.ApplicationSet) { s.Labels, s.Spec.Template.Metadata.Labels = nil, managed }, "web"},
		"unlabelled":        {func(s *argocd.ApplicationSet) { s.Labels = nil }, ""},
		"a tenant's":        {func(s *argocd.ApplicationSet) { s.Namespace = "tenant" }, ""},
		"a parameter":       {func(s *argocd.ApplicationSet) { s.Spec.Template.Spec.Project = "{{.team}}" }, ""},
		"a glob":            {func(s *argocd.ApplicationSet) { s.Spec.Template.Spec.Project = "*" }, ""},
	} {
		set := &argocd.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Labels: managed}}
		set.Spec.Template.Spec.Project = "web"
		test.change(set)
		if got := argocd.ProjectOpenedBy(set, "argocd"); got != test.want {
			t.Errorf("%s opens %q", name, got)
		}
	}
}
