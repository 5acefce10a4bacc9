package planners_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

const bindingManifest = `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: binding}, roleRef: {kind: ClusterRole, name: edit}}`

var deployer = argocd.Impersonation{Enabled: true, Namespace: "argocd", Name: "deployer"}

// impersonate has Argo CD deploy as an account that may not do some things.
func (w *world) impersonate(denial plan.Denial) {
	w.argo.Config.Settings = argocd.SettingsFromConfigMap(&corev1.ConfigMap{Data: map[string]string{"application.sync.impersonation.enabled": "true"}})
	w.project().DestinationServiceAccounts = []argocd.DestinationServiceAccount{{Server: "*", Namespace: "*", DefaultServiceAccount: "argocd:deployer"}}
	w.reviews.Denials = map[string]plan.Denial{deployer.String(): denial}
}

func (w *world) confine(namespaces string) {
	w.project().Destinations = []argocd.Destination{{Server: "*", Namespace: namespaces}}
}

// writeAs sets a label on the Namespace in the name of a field manager.
func (w *world) writeAs(manager, key, value string) {
	w.ns.Labels[key] = value
	w.ns.ManagedFields = append(w.ns.ManagedFields, metav1.ManagedFieldsEntry{
		Manager: manager, FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:labels":{"f:` + key + `":{}}}}`),
	})
}

// templatedPreview has a quota and a RoleBinding from a template for Applications.
func templatedPreview(t *testing.T) (*world, *plan.Application) {
	t.Helper()
	w := newWorld(t)
	w.templateOf(quotaManifest, bindingManifest).Targets = forApplications()
	app := w.app("web")
	w.settle()
	w.wantSecrets("binding", "quota")
	return w, app
}

func TestASourceWithoutTargetsLeavesTheCopiesOfAClosedProjectAsTheyAre(t *testing.T) {
	w, app := opened(t)
	w.pull().Targets.Applications.OpenedOnly = true
	w.confine("preview")
	w.pull().Content = content("rotated")
	w.settle()
	w.wantWrites()
	w.wantSecrets("pull")
	w.wantEvent("web", v1alpha1.ReasonNotSeeded, "berth.dev/projects of Secret berth-system/pull")

	w.argo.Config.OpenedProjects = []string{"web"}
	w.settle()
	w.wantWrites(seed.UpdateCopy)

	w.argo.Config.OpenedProjects = nil
	clear(app.Labels)
	w.settle()
	w.wantSecrets()
}

func TestAnApplicationBringsATemplateOnlyToBerthsOwnNamespace(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*world)
		cure    string
	}{
		"another team's":    {func(w *world) { w.namespace(time.Hour) }, v1alpha1.SwitchAdopt},
		"no Namespace kind": {func(w *world) { w.namespace(0); w.project().ClusterResourceWhitelist = nil }, "clusterResourceWhitelist"},
		"a weak account":    {func(w *world) { w.impersonate(plan.Denial{DeleteNamespace: true}) }, "--manage-namespaces-for"},
	} {
		for _, targets := range []*rule.Targets{forApplications(), selecting(t, v1alpha1.LabelClaimed)} {
			t.Run(name, func(t *testing.T) {
				w := newWorld(t)
				c.arrange(w)
				w.templateOf(quotaManifest, bindingManifest).Targets = targets
				w.app("web").Annotations[v1alpha1.AnnotationSleepAfter] = "1m"
				w.settle()
				w.wait(time.Hour)
				w.wantSecrets()
				w.wantEvent("web", v1alpha1.ReasonNotSeeded, c.cure)
				w.wantEvent("web", v1alpha1.ReasonCannotSleep, c.cure)
				NewWithT(t).Expect(w.quota).To(BeNil())

				w.templateOf(quotaManifest, bindingManifest)
				w.settle()
				w.wantSecrets("binding", "quota")
			})
		}
	}
}

func selecting(t *testing.T, selector string) *rule.Targets {
	t.Helper()
	parsed, err := labels.Parse(selector)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return &rule.Targets{Selector: parsed}
}

func TestATemplatesRoleBindingGoesWithTheClaimOrTheTemplateAndItsLimitsStay(t *testing.T) {
	isolate := func(w *world) { w.writeAs("kubectl", v1alpha1.SwitchIsolated, "true") }
	for name, end := range map[string]func(*world, *plan.Application){
		"narrowed":               func(w *world, _ *plan.Application) { w.confine("other") },
		"narrowed, then deleted": func(w *world, _ *plan.Application) { w.confine("other"); w.run(1); w.rules.Rules = nil },
		"no Namespace kind":      func(w *world, _ *plan.Application) { w.project().ClusterResourceWhitelist = nil },
		"opted out":              func(_ *world, a *plan.Application) { clear(a.Labels) },
		"kept":                   func(w *world, a *plan.Application) { a.Annotations[onDelete] = "keep"; w.remove(a) },
		"in a grace period":      func(w *world, a *plan.Application) { a.Annotations[gracePeriod] = "7d"; w.remove(a) },
		"isolated, then deleted": func(w *world, _ *plan.Application) { isolate(w); w.rules.Rules = nil },
		"isolated, then dropped": func(w *world, _ *plan.Application) {
			isolate(w)
			w.templateOf(quotaManifest).Targets = forApplications()
		},
		"isolated, and opted out": func(w *world, a *plan.Application) { isolate(w); clear(a.Labels) },
	} {
		t.Run(name, func(t *testing.T) {
			w, app := templatedPreview(t)
			end(w, app)
			w.settle()
			w.wantSecrets("quota")
		})
	}
}

func TestARoleBindingStaysWhileItsClaimIsInDoubt(t *testing.T) {
	for name, doubt := range map[string]func(*world){
		"Argo CD unreadable": func(w *world) { w.argo.Readable = false },
		"project missing":    func(w *world) { clear(w.argo.Config.Projects) },
		"protected":          func(w *world) { w.writeAs("kubectl", v1alpha1.SwitchProtected, "true") },
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := templatedPreview(t)
			doubt(w)
			w.settle()
			w.wantSecrets("binding", "quota")
		})
	}
}

func TestWhatAnApplicationWritesOnItsNamespaceLiftsNoTemplate(t *testing.T) {
	for _, key := range []string{v1alpha1.SwitchIsolated, v1alpha1.SwitchProtected, "berth.io/isolated", "unlimited"} {
		t.Run(key, func(t *testing.T) {
			w := newWorld(t)
			w.templateOf(quotaManifest).Targets = selecting(t, "!unlimited")
			w.app("web").Spec.SyncPolicy.ManagedNamespaceMetadata.Labels = map[string]string{key: "true"}
			w.settle()
			w.wantSecrets("quota")

			for manager, want := range map[string][]string{"argocd-controller": {"quota"}, "kubectl-label": nil} {
				w = newWorld(t)
				w.templateOf(quotaManifest).Targets = selecting(t, "!unlimited")
				w.app("web")
				w.settle()
				w.writeAs(manager, key, "true")
				clear(w.secrets)
				w.settle()
				w.wantSecrets(want...)
			}
		})
	}
}

func TestAKeyThatNearlyIsASwitchCountsAsTheSafeChoice(t *testing.T) {
	for _, key := range []string{"berth.dev/isolate", "berth.io/isolated", "berth.dev/protect", "berth.com/protected"} {
		t.Run(key, func(t *testing.T) {
			w, app := opened(t)
			w.ns.Annotations[key] = "true"
			w.settle()
			w.wantSecrets()
			w.wantEvent("preview", v1alpha1.ReasonInvalidValue, "write berth.dev/")
			w.remove(app)
			w.settle()
			w.wantState(kept)
		})
	}
}

func TestNothingIsDecidedBeforeTheImpersonatedAccountIsReviewed(t *testing.T) {
	w, app := opened(t)
	w.impersonate(plan.Denial{})
	w.reviews.Denials = nil
	w.remove(app)
	w.settle()
	w.wantWrites()
	NewWithT(t).Expect(w.last.AwaitsReviews).To(BeTrue())

	w.impersonate(plan.Denial{})
	w.settle()
	w.wantState(gone)
}

func TestAnAccountWithoutRightsCannotEndAnotherProjectsGracePeriod(t *testing.T) {
	w, first := opened(t)
	first.Annotations[gracePeriod] = "7d"
	w.remove(first)
	w.settle()
	w.wantState(pending)

	w.impersonate(plan.DenyAll)
	second := w.app("intruder")
	w.settle()
	w.wantEvent("intruder", v1alpha1.ReasonNotSeeded, "ServiceAccount argocd/deployer, which may not create Secrets")
	w.remove(second)
	w.settle()
	w.wantEvent("intruder", v1alpha1.ReasonNamespaceKept, "account may not delete it")
	w.wantSecrets()
}

func TestWithoutTheAdmissionPolicyNoMarkLeadsToADeletion(t *testing.T) {
	unguarded := &plan.Guard{Absent: "the policy is missing"}
	t.Run("expires", func(t *testing.T) {
		w := newWorld(t)
		w.reviews.Guard = unguarded
		w.namespace(0).Annotations[v1alpha1.AnnotationExpires] = "1h"
		w.settle()
		w.wantEvent("preview", v1alpha1.ReasonExpiryBlocked, "the policy is missing")
		w.wait(48 * time.Hour)
		w.wantState(unmarked)

		w.reviews.Guard = &plan.Guard{}
		w.wait(time.Hour)
		w.wantState(gone)
	})
	t.Run("adopt", func(t *testing.T) {
		w := newWorld(t)
		w.reviews.Guard = unguarded
		w.namespace(time.Hour).Labels[v1alpha1.SwitchAdopt] = "true"
		app := w.app("web")
		w.settle()
		w.wantEvent("preview", v1alpha1.ReasonInvalidValue, "berth.dev/adopt does not count")
		w.remove(app)
		w.settle()
		w.wantState(unowned)
	})
}

func TestAnApplicationThatRelabelsItsNamespaceKeepsTheLimitsAndLosesTheAccess(t *testing.T) {
	for manager, want := range map[string][]string{"argocd-controller": {"quota"}, "kubectl-label": nil} {
		w := newWorld(t)
		w.templateOf(quotaManifest, bindingManifest).Targets = selecting(t, "tier=preview")
		w.app("web")
		w.settle()
		w.ns.Labels["tier"] = "preview"
		w.settle()
		w.wantSecrets("binding", "quota")
		w.writeAs(manager, "tier", "unlimited")
		w.settle()
		w.wantSecrets(want...)
	}
}

func TestAClaimDoesNotLiftTheShieldOfAnotherTeamsNamespace(t *testing.T) {
	w := newWorld(t)
	w.namespace(time.Hour)
	w.writeAs("argocd-controller", v1alpha1.SwitchIsolated, "true")
	w.templateOf(quotaManifest, bindingManifest)
	w.app("web")
	w.settle()
	w.wantState(claimed)
	w.wantSecrets()
}

func TestAClaimedNamespaceThatAFlagComesToProtectLosesItsCopies(t *testing.T) {
	w, _ := opened(t)
	w.policy.Protected = []string{w.name}
	w.settle()
	w.wantSecrets()
}
