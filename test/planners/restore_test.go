package planners_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/seed"
)

var generating = v1alpha1.NamespaceTemplateSpec{GeneratedSecrets: []v1alpha1.GeneratedSecret{{Name: "db", Keys: []string{"password"}}}}

func annotating(key, value string) func(*corev1.Namespace) {
	return func(ns *corev1.Namespace) { ns.Annotations[key] = value }
}

func TestAGeneratedSecretWaitsInANamespaceThatLooksRestored(t *testing.T) {
	const applied = corev1.LastAppliedConfigAnnotation
	for name, c := range map[string]struct {
		restore func(*corev1.Namespace)
		sign    string
	}{
		"record":           {annotating(v1alpha1.AnnotationRecord, `{"version":1,"uid":"earlier"}`), "berth.dev/record"},
		"another's record": {annotating(v1alpha1.AnnotationRecord, `{"version":3,"installation":"old","uid":"earlier"}`), "berth.dev/record"},
		"label":            {func(ns *corev1.Namespace) { ns.Labels["velero.io/restore-name"] = "monday" }, "Velero"},
		"field manager":    {func(ns *corev1.Namespace) { ns.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "velero-server"}} }, "Velero"},
		"export":           {annotating(applied, `{"metadata":{"uid":"earlier"}}`), "export"},
		"export, no UID":   {annotating(applied, `{"metadata":{"creationTimestamp":"2025-01-01T00:00:00Z"}}`), "export"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.restore(w.namespace(time.Minute))
			w.template(generating, quotaManifest)
			w.settle()
			w.wantSecrets("quota")
			w.wantTemplateStatus(seed.Failed, v1alpha1.ReasonAwaitingRestore, "Secret db is not generated until 2026-03-01T10:09:00Z")
			w.wantTemplateStatus(seed.Failed, v1alpha1.ReasonAwaitingRestore, c.sign)
			w.wantRequeueAfter(9 * time.Minute)

			w.wait(9 * time.Minute)
			w.wantSecrets("db", "quota")
			w.wantTemplateStatus(seed.Synced, "", "")
		})
	}
}

func TestAGeneratedSecretDoesNotWaitInAnyOtherNamespace(t *testing.T) {
	const applied = corev1.LastAppliedConfigAnnotation
	restored := annotating(v1alpha1.AnnotationRecord, `{"version":1,"uid":"earlier"}`)
	for name, arrange := range map[string]func(*world){
		"new":             func(w *world) { w.namespace(0) },
		"made by Berth":   func(w *world) { w.app("web") },
		"from a manifest": func(w *world) { w.namespace(0).Annotations[applied] = `{"metadata":{"creationTimestamp":null}}` },
		"its own export": func(w *world) {
			ns := w.namespace(0)
			ns.Annotations[applied] = fmt.Sprintf(`{"metadata":{"uid":%q}}`, ns.UID)
		},
		"another Berth's": func(w *world) {
			ns := w.namespace(0)
			ns.Annotations[v1alpha1.AnnotationRecord] = fmt.Sprintf(`{"version":3,"installation":"other","uid":%q}`, ns.UID)
		},
		"restored long ago": func(w *world) { restored(w.namespace(time.Hour)) },
		"no --settle":       func(w *world) { restored(w.namespace(-time.Second)); w.policy.Settle = 0 },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			arrange(w)
			w.template(generating)
			w.settle()
			w.wantSecrets("db")
		})
	}
}

// restoredPreview is a preview that has come back without its Secrets, and has been claimed again. It also returns the backup of its generated Secret.
func restoredPreview(t *testing.T) (*world, *seed.Object) {
	t.Helper()
	w := newWorld(t)
	w.template(generating).Targets = forApplications()
	w.app("web")
	w.settle()
	namespace, secret := w.ns, w.secrets["db"]

	w.now, w.apps = w.now.Add(24*time.Hour), nil
	clear(w.secrets)
	w.namespace(0).Labels, w.ns.Annotations = namespace.Labels, namespace.Annotations
	// A restored namespace is not Berth's, and gets a template for its Application only once it is handed over.
	w.ns.Labels[v1alpha1.SwitchAdopt] = "true"
	w.app("web")
	w.settle()
	w.wantState(claimed)
	return w, secret
}

func TestTheWaitForABackupOutlastsANewClaimAndARestart(t *testing.T) {
	w, _ := restoredPreview(t)
	w.restart()
	w.wait(4 * time.Minute)
	w.wantSecrets()
	w.wantTemplateStatus(seed.Failed, v1alpha1.ReasonAwaitingRestore, "berth.dev/record")
	w.wantRequeueAfter(6 * time.Minute)
	w.wait(6 * time.Minute)
	w.wantWrites(seed.CreateCopy)
}

func TestARestoredGeneratedSecretIsAcceptedAtOnce(t *testing.T) {
	w, backup := restoredPreview(t)
	w.secrets["db"] = backup
	w.settle()
	w.wantWrites(seed.UpdateCopy)
	w.wantTemplateStatus(seed.Synced, "", "")
	NewWithT(t).Expect(w.secrets["db"].OwnerReferences).To(ConsistOf(HaveField("UID", w.ns.UID)))
	w.wait(time.Hour)
	w.wantWrites()
}
