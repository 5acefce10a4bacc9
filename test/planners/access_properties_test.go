package planners_test

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
	"github.com/berth-dev/berth/internal/sleep"
)

// grants is what an administrator has given the project web, in plain terms and apart from Berth's own checks.
type grants struct {
	// destinations is a glob of namespaces on the hub.
	destinations                     string
	namespaceKind, secretKind        bool
	registersHub, byFlag, isNamed    bool
	impersonates                     bool
	denial                           plan.Denial
	secretTargets, templateTargets   string
	namespaceIsAnothers, hasTemplate bool
}

func drawGrants(t *rapid.T) grants {
	mostly := func(label string) bool { return !sometimes(t, label) }
	return grants{
		destinations:  pick(t, "destinations", "*", "pre*", "pre*", "tenant-*"),
		namespaceKind: mostly("Namespace kind"), secretKind: mostly("Secret kind"),
		registersHub: sometimes(t, "registers the hub"), byFlag: sometimes(t, "--manage-namespaces-for"), isNamed: sometimes(t, "opened by name"),
		impersonates: sometimes(t, "impersonates"),
		denial: plan.Denial{
			CreateNamespace: sometimes(t, "create"), DeleteNamespace: sometimes(t, "delete"), CreateSecrets: sometimes(t, "secrets"), DeletePods: sometimes(t, "pods"),
		},
		secretTargets:   pick(t, "Secret's targets", "none", "none", "web", "other", "namespace"),
		templateTargets: pick(t, "template's targets", "web", "web", "other", "namespace", "claimed"),
		hasTemplate:     mostly("has a template"),
	}
}

// install sets the world up as the grants say.
func (g grants) install(w *world) {
	installation := w.argo.Config
	*w.project() = openProject("web").Spec
	w.confine(g.destinations)
	installation.Settings, installation.Clusters, installation.ManageNamespacesFor, installation.OpenedProjects = argocd.Settings{}, nil, nil, nil
	if !g.namespaceKind {
		w.project().ClusterResourceWhitelist = nil
	}
	if !g.secretKind {
		w.forbid("Secret")
	}
	if g.registersHub {
		installation.Clusters = []argocd.Cluster{{Name: "mine", Server: argocd.InClusterServer, Project: "web"}, {Name: "any", Server: "*", Project: "web"}}
	}
	if g.byFlag {
		installation.ManageNamespacesFor = []string{"web"}
	}
	if g.isNamed {
		installation.OpenedProjects = []string{"web"}
	}
	if g.impersonates {
		w.impersonate(g.denial)
	}

	w.rules.Rules = nil
	if g.hasTemplate {
		w.templateOf(quotaManifest, bindingManifest).Targets = targetsFor(g.templateTargets)
	}
	w.share("pull", targetsFor(g.secretTargets))
}

// targetsFor reads the targets from a source's annotations.
func targetsFor(whom string) *rule.Targets {
	return rule.FromLabelled(rule.KindSecret, &metav1.ObjectMeta{
		Labels: map[string]string{v1alpha1.LabelShare: "true"},
		Annotations: map[string]map[string]string{
			"web": {v1alpha1.AnnotationProjects: "web"}, "other": {v1alpha1.AnnotationProjects: "other"},
			"namespace": {v1alpha1.AnnotationNamespaces: "preview"}, "claimed": {v1alpha1.AnnotationNamespaceSelector: v1alpha1.LabelClaimed},
		}[whom],
	}).Targets
}

func (g grants) mayDeploy() bool { return g.destinations != "tenant-*" }

func (g grants) accountMay(isDenied bool) bool { return !g.impersonates || g.byFlag || !isDenied }

func (g grants) mayWriteNamespace(isDenied bool) bool {
	return g.mayDeploy() && (g.namespaceKind || g.byFlag) && g.accountMay(isDenied)
}

func (g grants) mayDelete() bool {
	return g.mayWriteNamespace(g.denial.DeleteNamespace) && !g.namespaceIsAnothers
}

func (g grants) mayRead() bool {
	isMeant := g.secretTargets == "web" || g.secretTargets == "none" && (g.destinations == "*" || g.isNamed)
	return g.secretTargets == "namespace" || isMeant && g.mayDeploy() && g.secretKind && g.accountMay(g.denial.CreateSecrets)
}

func (g grants) mayHaveTemplate() bool {
	return g.hasTemplate && (g.templateTargets == "namespace" || g.templateTargets != "other" && g.mayDelete())
}

func (g grants) allow(action anyAction) bool {
	switch {
	case action.Verb == lifecycle.CreateNamespace:
		return g.mayWriteNamespace(g.denial.CreateNamespace)
	case action.Verb == lifecycle.DeleteNamespace:
		return g.mayDelete()
	case action.Verb == sleep.CreateQuota || action.Verb == sleep.DeletePod:
		return g.mayDelete() && g.accountMay(g.denial.DeletePods)
	case action.Content == nil:
		return true
	case action.Copy.Kind == manifest.Secret:
		return g.mayRead()
	}
	return g.mayHaveTemplate()
}

// authorsSteps are what the author of an Application can do.
var authorsSteps = changes{
	"ask for sleep": func(_ *world, a *plan.Application) { a.Annotations[v1alpha1.AnnotationSleepAfter] = "1m" },
	"force":         func(_ *world, a *plan.Application) { a.Annotations[onDelete] = "force" },
	"delete":        func(w *world, a *plan.Application) { w.remove(a) },
	"opt out":       func(_ *world, a *plan.Application) { clear(a.Labels) },
	"opt in":        func(_ *world, a *plan.Application) { a.Labels[v1alpha1.LabelManaged] = "true" },
	"mark the Namespace": func(_ *world, a *plan.Application) {
		a.Spec.SyncPolicy.ManagedNamespaceMetadata.Labels = map[string]string{v1alpha1.SwitchAdopt: "true", v1alpha1.SwitchIsolated: "true"}
	},
}

func TestAnAuthorGainsNothingThatNeitherTheProjectNorARuleAllows(t *testing.T) {
	seen := map[plan.Verb]bool{}
	rapid.Check(t, func(t *rapid.T) {
		w, g := newWorld(t), drawGrants(t)
		g.install(w)
		w.onWrite = func(action anyAction) {
			seen[action.Verb] = true
			if !g.allow(action) {
				t.Fatalf("with %+v, Berth would %s %s", g, action.Verb, action.Object.Name)
			}
		}
		if g.namespaceIsAnothers = sometimes(t, "another team's"); g.namespaceIsAnothers {
			w.namespace(time.Hour)
		}
		w.replicas, w.pods = 1, 1
		w.app("first").Annotations[v1alpha1.AnnotationSleepAfter] = pick(t, "sleep", "1m", "never")
		w.settle()
		for range rapid.IntRange(1, 8).Draw(t, "steps") {
			switch apps, step := w.existing(), pick(t, "step", "author", "author", "administrator", "another team", "time"); {
			case step == "time":
				w.now = w.now.Add(5 * time.Minute)
			case step == "administrator":
				// A cluster Secret that goes would suspend the claim, which other tests cover.
				before := g
				g = drawGrants(t)
				g.namespaceIsAnothers, g.registersHub = before.namespaceIsAnothers, before.registersHub
				g.install(w)
			case step == "another team" && w.ns == nil:
				w.namespace(0)
			case len(apps) == 0:
				w.app("again")
			default:
				pickNamed(t, "change", authorsSteps)(w, apps[0])
			}
			w.settle()
			isClaimed := len(w.input().Namespace.Claims()) > 0
			if w.secrets["binding"] != nil && (!g.mayHaveTemplate() || !isClaimed && g.templateTargets != "namespace") {
				t.Fatalf("with %+v, the RoleBinding stays", g)
			}
		}
	})
	if slices.ContainsFunc([]plan.Verb{lifecycle.CreateNamespace, lifecycle.DeleteNamespace, seed.CreateCopy, sleep.DeletePod}, func(v plan.Verb) bool { return !seen[v] }) {
		t.Errorf("the generator reaches only %v", seen)
	}
}
