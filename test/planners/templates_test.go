package planners_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

// Objects for a template. The world stores objects by name, so each has its own.
const (
	quotaManifest    = `{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {pods: "10"}}}`
	sealedManifest   = `{apiVersion: v1, kind: ConfigMap, metadata: {name: sealed}, immutable: true, data: {level: info}}`
	serviceManifest  = `{apiVersion: v1, kind: Service, metadata: {name: service}}`
	databaseManifest = `{apiVersion: example.com/v1, kind: Database, metadata: {name: database}}`
	volumeManifest   = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: volume}}`
)

// template makes a NamespaceTemplate for the namespace the world's only rule. spec is all of its spec but the targets and the objects.
func (w *world) template(spec v1alpha1.NamespaceTemplateSpec, objects ...string) *rule.Rule {
	w.t.Helper()
	for _, object := range objects {
		raw, err := yaml.YAMLToJSON([]byte(object))
		if err != nil {
			w.t.Fatalf("%s: %v", object, err)
		}
		spec.Objects = append(spec.Objects, runtime.RawExtension{Raw: raw})
	}
	spec.TargetNamespaces = []string{w.name}
	r := rule.FromTemplate(&v1alpha1.NamespaceTemplate{ObjectMeta: metav1.ObjectMeta{Name: "previews"}, Spec: spec})
	if r.Problem != nil {
		w.t.Fatalf("the template is broken: %s", r.Problem.Message)
	}
	r.Origin = "origin"
	w.rules.Rules = []*rule.Rule{r}
	return r
}

func (w *world) templateOf(objects ...string) *rule.Rule {
	w.t.Helper()
	return w.template(v1alpha1.NamespaceTemplateSpec{}, objects...)
}

// templated is a settled namespace that holds a template's objects.
func templated(t *testing.T, objects ...string) *world {
	t.Helper()
	w := newWorld(t)
	w.namespace(time.Hour)
	w.templateOf(objects...)
	w.settle()
	return w
}

func (w *world) wantTemplateStatus(state seed.CopyState, reason, text string) {
	w.t.Helper()
	if !slices.ContainsFunc(w.last.Copies, func(c seed.CopyStatus) bool {
		return rule.IsTemplateID(c.Rule) && c.State == state && c.Reason == reason && strings.Contains(c.Message, text)
	}) {
		w.t.Fatalf("copies = %+v, want the template in state %d for %q with %q", w.last.Copies, state, reason, text)
	}
}

// withdrawals are the ways in which a template stops wanting its objects.
var withdrawals = map[string]func(*world){
	"dropped":    func(w *world) { w.templateOf() },
	"unselected": func(w *world) { w.rules.Rules[0].Targets = forNobody() },
	"deleted":    func(w *world) { w.rules.Rules = nil },
}

func TestATemplateThatIsNotKnownToBeWritableRemovesNothing(t *testing.T) {
	forbidden := &rule.Problem{Reason: v1alpha1.ReasonForbidden}
	for name, doubt := range map[string]func(*rule.Rule, *seed.Input){
		"loading": func(r *rule.Rule, _ *seed.Input) { r.Template.Loading = true },
		"broken":  func(r *rule.Rule, _ *seed.Input) { r.Problem = &rule.Problem{Reason: v1alpha1.ReasonInvalidObject} },
		"stale": func(r *rule.Rule, _ *seed.Input) {
			r.ReadProblem = &rule.Problem{Reason: v1alpha1.ReasonClusterUnreadable}
		},
		"hub":       func(r *rule.Rule, _ *seed.Input) { r.Template.HubProblem = forbidden },
		"elsewhere": func(r *rule.Rule, in *seed.Input) { in.Cluster.Unwritable = map[string]*rule.Problem{r.ID: forbidden} },
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			w := templated(t, quotaManifest)
			edited := w.templateOf(serviceManifest)
			in := w.input().ForSeeding()
			g.Expect(seed.Decide(in).Actions).To(HaveExactElements(HaveField("Verb", seed.CreateCopy), HaveField("Verb", seed.DeleteCopy)))

			doubt(edited, in)
			g.Expect(seed.Decide(in).Actions).NotTo(ContainElement(HaveField("Verb", seed.DeleteCopy)))
			edited.Targets = forNobody()
			g.Expect(seed.Decide(in).Actions).To(BeEmpty())
		})
	}
}

func TestADroppedObjectWaitsForTheWritesOfTheOthers(t *testing.T) {
	g := NewWithT(t)
	quota, binding := &seed.Object{Kind: manifest.ResourceQuota}, &seed.Object{Kind: manifest.RoleBinding}
	policy, settings := &seed.Object{Kind: manifest.NetworkPolicy}, manifest.ConfigMap
	g.Expect(quota.WaitsFor(settings, v1alpha1.ReasonForbidden)).To(BeTrue())
	g.Expect(policy.WaitsFor(settings, v1alpha1.ReasonQuotaExceeded)).To(BeTrue())
	g.Expect(binding.WaitsFor(binding.Kind, v1alpha1.ReasonForbidden)).To(BeTrue())
	g.Expect(binding.WaitsFor(settings, v1alpha1.ReasonForbidden)).To(BeFalse(), "access ends whatever else fails")
	g.Expect(quota.WaitsFor(settings, v1alpha1.ReasonQuotaExceeded)).To(BeFalse(), "the quota would wait for itself")
}

func TestADroppedObjectWaitsForAConflictOfAnotherKind(t *testing.T) {
	w := templated(t, quotaManifest)
	theirs := w.foreign("sealed")
	theirs.Kind, theirs.Type = manifest.ConfigMap, ""
	w.templateOf(sealedManifest)
	w.settle()
	w.wantWrites()
	w.wantTemplateStatus(seed.Failed, v1alpha1.ReasonConflict, "ConfigMap sealed exists")

	delete(w.secrets, "sealed")
	w.settle()
	w.wantWrites(seed.CreateCopy, seed.DeleteCopy)
}

func TestAMarkedObjectOutlivesItsTemplateUntilTheMarkGoes(t *testing.T) {
	for name, withdraw := range withdrawals {
		for key, value := range map[string]string{helmPolicy: " Keep", syncOptions: "Prune=false, delete=false"} {
			t.Run(name+"/"+key, func(t *testing.T) {
				w := templated(t, quotaManifest, databaseManifest)
				w.edit("database").Annotations[key] = value
				withdraw(w)
				w.settle()
				w.wantSecrets("database")
				w.wantEvent(w.name, v1alpha1.ReasonObjectKept, "It stays, since it is marked "+key)

				delete(w.edit("database").Annotations, key)
				w.settle()
				w.wantSecrets()
			})
		}
	}
}

func TestAVolumeOutlivesItsTemplateWithoutAMark(t *testing.T) {
	for name, withdraw := range withdrawals {
		t.Run(name, func(t *testing.T) {
			w := templated(t, quotaManifest, volumeManifest)
			withdraw(w)
			w.settle()
			w.wantSecrets("volume")
			NewWithT(t).Expect(w.last.Warnings).To(ConsistOf(And(
				HaveField("Advisory", true), HaveField("Note", MatchRegexp("PersistentVolumeClaim volume .* may hold data; delete it")),
			)))

			w.templateOf(volumeManifest)
			w.settle()
			w.wantWrites()
			w.wantTemplateStatus(seed.Synced, "", "")
		})
	}
}

func TestAMarkedObjectIsNotReplaced(t *testing.T) {
	w := templated(t, sealedManifest)
	w.edit("sealed").Labels[helmPolicy] = "keep"
	w.templateOf(strings.Replace(sealedManifest, "info", "debug", 1))
	w.settle()
	w.wantWrites()
	w.wantTemplateStatus(seed.Failed, v1alpha1.ReasonInvalidObject, "it is marked helm.sh/resource-policy: keep; undo the change in the template, or delete")

	delete(w.edit("sealed").Labels, helmPolicy)
	w.settle()
	w.wantWrites(seed.ReplaceCopy)
}

func TestOnlyTheBuiltInKindsMayBeReplaced(t *testing.T) {
	w := templated(t, quotaManifest, sealedManifest, serviceManifest, databaseManifest, volumeManifest)
	for name, replaceable := range map[string]bool{"quota": true, "sealed": true, "service": false, "database": false, "volume": false} {
		if why := w.secrets[name].WhyNeverReplaced(); (why == "") != replaceable {
			t.Errorf("%s: WhyNeverReplaced = %q", name, why)
		}
	}
}

func TestAnObjectThatATemplateAdoptsKeepsItsMark(t *testing.T) {
	w := templated(t)
	theirs := w.foreign("quota")
	theirs.Kind, theirs.Type, theirs.Annotations[helmPolicy] = manifest.ResourceQuota, "", "keep"
	w.template(v1alpha1.NamespaceTemplateSpec{AdoptExisting: true}, quotaManifest)
	w.settle()
	w.wantWrites(seed.UpdateCopy)
	w.templateOf()
	w.settle()
	w.wantSecrets("quota")
}

func TestNoCopyOfASourceTakesThePlaceOfAMarkedObject(t *testing.T) {
	w := templated(t, sealedManifest)
	w.edit("sealed").Annotations[helmPolicy] = "keep"
	w.rules.Rules = nil
	rival := w.share("sealed", forNamespaces())
	rival.ToConfigMap, rival.Content.Type = true, ""
	w.settle()
	w.wantWrites()
	w.wantReport("sealed", seed.Failed, "is never written over, since it is marked")
}

func TestAManifestThatIsNeverSyncedLeavesAMarkedObjectAlone(t *testing.T) {
	w := templated(t, sealedManifest)
	w.edit("sealed").Annotations[helmPolicy] = "keep"
	w.deployObject(w.unmanaged("web"), configMap, "sealed")
	w.settle()
	w.wantWrites()
	w.wantTemplateStatus(seed.Failed, v1alpha1.ReasonConflict, "deploys ConfigMap sealed itself")
}
