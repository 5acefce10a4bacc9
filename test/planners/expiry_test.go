package planners_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// expiring is a namespace that Berth did not make, and that expires in two days.
func expiring(t *testing.T) *world {
	w := newWorld(t)
	w.namespace(5 * 24 * time.Hour).Annotations[v1alpha1.AnnotationExpires] = "1 week"
	w.settle()
	return w
}

func TestANamespaceExpiresAfterANoticeAndAConfirmation(t *testing.T) {
	w := expiring(t)
	if len(w.last.Warnings) > 0 || w.last.Requeue.At.Sub(w.now).Round(time.Hour) != 24*time.Hour {
		t.Fatalf("two days ahead the Plan is %+v", w.last)
	}
	w.wait(25 * time.Hour)
	w.wantEvent("preview", v1alpha1.ReasonExpiresSoon, "will be deleted at 2026-03-03T10:00:00Z")
	w.now = w.now.Add(24 * time.Hour)
	if step := decide(w.input()); len(step.Actions) > 0 || !step.Query.EveryKind {
		t.Fatalf("without a Confirmation the Plan is %+v", step)
	}
	w.settle()
	w.wantState(gone)
	w.wantEvent("preview", v1alpha1.ReasonDeletingNamespace, "it expired")
}

func TestEachGuardKeepsAnExpiredNamespace(t *testing.T) {
	for reason, guard := range map[string]func(*world){
		"it is protected by":        func(w *world) { w.ns.Labels[v1alpha1.SwitchProtected] = "yes" },
		"by --protected-namespaces": func(w *world) { w.policy.Protected = parse.Patterns{"pre*"} },
		"has berth.dev/on-delete":   func(w *world) { w.ns.Annotations[onDelete] = "keep" },
		"berth.dev/kep, which":      func(w *world) { w.ns.Annotations["berth.dev/kep"] = "true" },
		"berth.dev/expires, which":  func(w *world) { w.ns.Labels[v1alpha1.AnnotationExpires] = "later" },
		"Namespace is marked":       func(w *world) { w.ns.Annotations[helmPolicy] = "keep" },
		"Database main is marked":   func(w *world) { w.put(database, "main", syncOptions, "Delete=false") },
		"a newer release":           func(w *world) { w.ns.Annotations[v1alpha1.AnnotationRecord] = newerRecord },
		"a restore or a clone":      func(w *world) { w.store(&record.Record{UID: "another"}) },
		"argocd/web targets it":     func(w *world) { w.unmanaged("web") },
		"argocd/web claims it":      func(w *world) { w.app("web") },
		"deploys Deployment web": func(w *world) {
			far := w.unmanaged("far")
			far.Spec.Destination.Namespace = "other"
			w.deploy(far, "web")
		},
		"it holds":                    func(w *world) { w.pull().Sources[0].Namespace = w.name },
		"cannot read the Application": func(w *world) { w.argo.Readable = false },
		"Argo CD has deployed":        func(w *world) { w.argo.CRD = ""; w.put(deployment, "web").AppliedByArgoCD = true },
		"Argo CD has written": func(w *world) {
			w.argo.Readable, w.policy.IgnoresArgoCD, w.ns.ManagedFields = false, true, []metav1.ManagedFieldsEntry{{Manager: "argocd-controller"}}
		},
	} {
		t.Run(reason, func(t *testing.T) {
			w := expiring(t)
			guard(w)
			w.wait(72 * time.Hour)
			w.wait(time.Hour)
			if w.ns == nil || !strings.Contains(w.last.Expiry.KeptBecause, reason) {
				t.Fatalf("the writes are %q and the status %+v", verbs(w.writes), w.last.Expiry)
			}
		})
	}
}

func TestExpiryWaitsForKeepUntilAndForAGracePeriod(t *testing.T) {
	w := expiring(t)
	w.ns.Annotations[keepUntil] = "2026-03-10"
	w.wait(9 * 24 * time.Hour)
	w.wantState(unmarked)

	w.ns.Labels[v1alpha1.SwitchAdopt] = "true"
	app := w.app("web")
	app.Annotations[gracePeriod] = "2d"
	w.settle()
	w.remove(app)
	w.settle()
	w.wait(47 * time.Hour)
	w.wantState(pending)
	w.wait(2 * time.Hour)
	w.wantState(gone)
}

func TestANamespaceExpiresWithoutArgoCD(t *testing.T) {
	w := expiring(t)
	w.argo, w.policy.IgnoresArgoCD = plan.Argo{}, true
	w.put(deployment, "web")
	w.restart()
	w.settle()
	w.wait(72 * time.Hour)
	w.wantState(gone)
}

// setExpiry annotates the Namespace as kubectl does, which leaves the time in managedFields.
func (w *world) setExpiry(value string) {
	w.t.Helper()
	w.ns.Annotations[v1alpha1.AnnotationExpires] = value
	w.ns.ManagedFields = []metav1.ManagedFieldsEntry{{
		Manager: "kubectl-annotate", Time: new(w.stamp()), FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:annotations":{"f:berth.dev/expires":{}}}}`),
	}}
	w.settle()
}

func TestAKeepOutranksAnExpiryThatWasSetBeforeIt(t *testing.T) {
	for name, keep := range (changes{
		"keep":            func(_ *world, a *plan.Application) { a.Annotations[onDelete] = "keep" },
		"--cascade=false": func(_ *world, a *plan.Application) { dropFinalizers(a, argocd.ResourcesFinalizer) },
		"an opt-out":      func(_ *world, a *plan.Application) { clear(a.Labels) },
	}) {
		t.Run(name, func(t *testing.T) {
			w, app := opened(t)
			w.setExpiry("1h")
			w.wait(48 * time.Hour)
			keep(w, app)
			w.settle()
			w.remove(app)
			for range 3 {
				w.restart()
				w.wait(0)
				w.wait(48 * time.Hour)
			}
			w.wantStatus("is kept in spite of its expiry")
			w.wantEvent("preview", v1alpha1.ReasonExpiryBlocked, "set a new berth.dev/expires")

			w.setExpiry(w.now.Add(time.Hour).Format(time.RFC3339))
			w.wait(time.Hour)
			w.wantState(gone)
		})
	}
}

func TestATimeThatHadPassedWhenItWasSetGetsADaysNotice(t *testing.T) {
	for _, hasManagedFields := range []bool{true, false} {
		w := newWorld(t)
		w.namespace(30 * 24 * time.Hour).Annotations[v1alpha1.AnnotationExpires] = "7d"
		if hasManagedFields {
			w.setExpiry("7d")
		}
		w.settle()
		w.wantEvent("preview", v1alpha1.ReasonExpiresSoon, "at 2026-03-02T10:00:00Z")
		w.wait(24*time.Hour - time.Second)
		w.wantState(unmarked)
		w.wait(time.Second)
		w.wantState(gone)
	}
}

func TestAnExpiryThatMayBeASlipDeletesNothing(t *testing.T) {
	for value, advice := range map[string]string{"1M": "minutes or months", "3m": "minutes or months", "0": "no lifetime", "2025-03-02": "before the namespace was created"} {
		w := newWorld(t)
		w.namespace(0)
		w.setExpiry(value)
		w.wait(1000 * time.Hour)
		w.wantState(unmarked)
		w.wantEvent("preview", v1alpha1.ReasonInvalidValue, advice)
	}
}

func TestAnExpiryWaitsForSettleOnceNothingHoldsItUp(t *testing.T) {
	for name, c := range map[string]struct{ begin, end func(*world) }{
		"an Application":        {func(w *world) { w.unmanaged("web") }, func(w *world) { w.apps = nil }},
		"and a restart":         {func(w *world) { w.unmanaged("web") }, func(w *world) { w.apps = nil; w.restart() }},
		"an unreadable Argo CD": {func(w *world) { w.argo.Readable = false }, func(w *world) { w.argo.Readable = true }},
		"an absent Argo CD": {
			func(w *world) { w.argo.CRD = ""; w.put(deployment, "web").AppliedByArgoCD = true }, func(w *world) { w.argo.CRD = "new" },
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.namespace(0)
			w.setExpiry("1h")
			c.begin(w)
			w.wait(2 * time.Hour)
			c.end(w)
			w.settle()
			w.wait(w.policy.Settle - time.Second)
			w.wantState(unmarked)
			w.wait(time.Second)
			w.wantState(gone)
		})
	}
}

func TestAnExpiredNamespaceThatIsKeptIsReadOnceAnHour(t *testing.T) {
	w := expiring(t)
	w.keepVolumes("data")
	w.wait(72 * time.Hour)
	w.share("rotated", forNamespaces())
	w.wait(59 * time.Minute)
	if w.lists != 1 {
		t.Fatalf("the contents were read %d times", w.lists)
	}
	w.wantEvent("preview", v1alpha1.ReasonExpiryBlocked, "PersistentVolumeClaim data")
	w.contents = nil
	w.wait(time.Minute)
	w.wantState(gone)
}

func TestAnExpiredNamespaceThatSticksIsWarnedOf(t *testing.T) {
	w := expiring(t)
	w.stuck, w.ns.Finalizers = true, []string{otherFinalizer}
	w.wait(72 * time.Hour)
	w.wait(time.Minute)
	w.wantEvent("preview", v1alpha1.ReasonNamespaceStuck, otherFinalizer)
}

func TestWhatAnEarlierReleaseKeptExpiresOnlyByATimeThatIsSetAfterTheUpgrade(t *testing.T) {
	for setAfter, want := range map[time.Duration]nsState{-time.Minute: unowned, time.Minute: gone} {
		w := newWorld(t)
		w.namespace(time.Hour)
		w.ns.Annotations[v1alpha1.AnnotationRecord] = `{"version":1,"uid":"` + string(w.ns.UID) + `"}`
		w.ns.Annotations[v1alpha1.AnnotationExpires] = "1d"
		w.ns.ManagedFields = []metav1.ManagedFieldsEntry{
			{Manager: "kubectl-annotate", Time: new(w.stamp()), FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:annotations":{"f:berth.dev/expires":{}}}}`)},
			{Manager: v1alpha1.ManagedByBerth, Time: new(metav1.NewTime(w.now.Add(-setAfter)))},
		}
		w.settle()
		w.ns.ManagedFields[1].Time = new(w.stamp())
		w.wait(48 * time.Hour)
		w.wantState(want)
	}
}
