package planners_test

import (
	"testing"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/seed"
)

// changes are ways to alter a settled preview, each under the words that its Event must hold.
type changes map[string]func(*world, *plan.Application)

// row is what the teardown table promises.
type row struct {
	// live leaves the Application as the change left it; else it is deleted.
	live    bool
	nsState nsState
	copies  []string
	reason  string
}

func (r row) check(t *testing.T, cases changes) {
	t.Helper()
	for text, change := range cases {
		t.Run(text, func(t *testing.T) {
			w, app := opened(t)
			change(w, app)
			if !r.live {
				w.remove(app)
			}
			w.settle()
			w.wantState(r.nsState)
			w.wantSecrets(r.copies...)
			w.wantFinalizer(app, false)
			w.wantEvent("web", r.reason, text)

			w.restart()
			w.pull().Content = content("rotated")
			w.wait(time.Minute)
			w.wantWrites()
		})
	}
}

var frozen = []string{"pull"}

func TestArgoCDWasRemoved(t *testing.T) {
	for name, removal := range map[string]func(*world){
		"the CRD is going":      func(w *world) { w.argo.CRD = "" },
		"the CRD is new":        func(w *world) { w.argo.CRD = "new" },
		"its namespace is gone": func(w *world) { clear(w.argo.AppNamespaces) },
		"its namespace is new":  func(w *world) { w.argo.AppNamespaces["argocd"] = "new" },
	} {
		t.Run(name, func(t *testing.T) {
			row{live: true, nsState: kept, copies: frozen, reason: v1alpha1.ReasonNamespaceKept}.check(t, changes{
				"Argo CD was removed": func(w *world, a *plan.Application) {
					a.Annotations[onDelete] = "force"
					removal(w)
					w.vanish(a)
				},
			})
		})
	}
	t.Run("nothing waits for its finalizers", func(t *testing.T) {
		w, app := opened(t)
		w.argo.CRD = ""
		w.startDeleting(app)
		w.settle()
		w.wantWrites(plan.WriteRecord, lifecycle.RemoveFinalizer)
	})
}

func TestALiveApplicationLetsGo(t *testing.T) {
	row{live: true, nsState: owned, reason: v1alpha1.ReasonClaimEnded}.check(t, changes{
		"no longer labelled":        func(_ *world, a *plan.Application) { clear(a.Labels) },
		"claim is forgotten":        func(_ *world, a *plan.Application) { a.Labels[v1alpha1.LabelManaged] = "False" },
		"is another cluster":        func(_ *world, a *plan.Application) { a.Spec.Destination.Server = farServer },
		"does not permit namespace": func(w *world, _ *plan.Application) { w.project().Destinations = nil },
		"--projects":                func(w *world, _ *plan.Application) { w.policy.Projects = parse.Patterns{"other"} },
	})
	t.Run("the new destination releases the finalizer", func(t *testing.T) {
		w, app := opened(t)
		app.Spec.Destination.Namespace = "next"
		w.settle()
		w.wantWrites(plan.WriteRecord, seed.DeleteCopy)
		w.wantState(owned)
	})
	t.Run("unreadable settings withdraw no permission", func(t *testing.T) {
		w, _ := opened(t)
		w.breakGlobalProjects()
		w.settle()
		w.wantWrites()
	})
}

func TestAlsoHoldsForAChangeThatIsSeenWithTheDeletion(t *testing.T) {
	row{nsState: owned, reason: v1alpha1.ReasonClaimEnded}.check(t, changes{
		"no longer labelled":        func(_ *world, a *plan.Application) { clear(a.Labels) },
		"does not permit namespace": func(w *world, _ *plan.Application) { w.project().Destinations = nil },
		"is another cluster": func(w *world, a *plan.Application) {
			w.breakGlobalProjects()
			a.Spec.Destination.Server = farServer
		},
	})
}

func TestTheWorkloadsWereMeantToStay(t *testing.T) {
	cases := changes{
		"--cascade=false":             func(_ *world, a *plan.Application) { dropFinalizers(a, argocd.ResourcesFinalizer) },
		"Deployment/web has outlived": func(w *world, a *plan.Application) { w.deploy(a, "web") },
		"Delete=false":                func(_ *world, a *plan.Application) { a.Spec.SyncPolicy.SyncOptions = []string{"Delete=false"} },
		"preserveResourcesOnDeletion": func(_ *world, a *plan.Application) {
			a.AppSet = &argocd.ApplicationSet{Spec: argocd.ApplicationSetSpec{SyncPolicy: argocd.SetSyncPolicy{PreserveResourcesOnDeletion: true}}}
		},
	}
	row{nsState: kept, copies: frozen, reason: v1alpha1.ReasonNamespaceKept}.check(t, cases)
	forceSkips(t, cases)
	row{live: true, nsState: kept, copies: frozen, reason: v1alpha1.ReasonNamespaceKept}.check(t, changes{
		"CronJob/any has outlived": func(w *world, a *plan.Application) {
			w.put(cronJob, "any")
			w.vanish(a)
		},
	})
	t.Run("beside a keep", func(t *testing.T) {
		row{nsState: kept, copies: frozen, reason: v1alpha1.ReasonNamespaceKept}.check(t, changes{
			"is keep": func(w *world, a *plan.Application) { a.Annotations[onDelete] = "keep"; w.deploy(a, "web") },
		})
	})
	t.Run("the record remembers through a restart", func(t *testing.T) {
		w, app := opened(t)
		dropFinalizers(app, argocd.ResourcesFinalizer)
		w.settle()
		w.remove(app)
		w.restart()
		w.settle()
		w.wantState(kept)
	})
}

func forceSkips(t *testing.T, cases changes) {
	t.Helper()
	for name, change := range cases {
		t.Run("force skips "+name, func(t *testing.T) {
			w, app := opened(t)
			app.Annotations[onDelete] = "force"
			change(w, app)
			w.remove(app)
			w.settle()
			w.wantState(gone)
		})
	}
}

func TestNotOwnedProtectedOrKeep(t *testing.T) {
	force := func(a *plan.Application) { a.Annotations[onDelete] = "force" }
	row{nsState: unowned, reason: v1alpha1.ReasonNamespaceKept}.check(t, changes{
		"does not own": func(w *world, a *plan.Application) { force(a); w.ns.UID = w.uid() },
	})
	row{nsState: kept, reason: v1alpha1.ReasonNamespaceKept}.check(t, changes{
		"by berth.dev/protected": func(w *world, a *plan.Application) { force(a); w.ns.Labels[v1alpha1.SwitchProtected] = "true" },
		"--protected-namespaces": func(w *world, a *plan.Application) { force(a); w.policy.Protected = parse.Patterns{"pre*"} },
		"is keep":                func(_ *world, a *plan.Application) { a.Annotations[onDelete] = "keep" },
		"on-delete is keep":      func(_ *world, a *plan.Application) { a.Labels[onDelete] = "keep" },
	})
}

func TestAnUnreadableValueMeansKeep(t *testing.T) {
	for text, change := range (changes{
		`berth.dev/on-delete: "destroy" is not known; use delete, keep or force`: func(_ *world, a *plan.Application) { a.Annotations[onDelete] = "destroy" },
		`berth.dev/grace-period: "30" is not a duration`:                         func(_ *world, a *plan.Application) { a.Annotations[gracePeriod] = "30" },
		`berth.dev/managed: "ture" is not true or false`:                         func(_ *world, a *plan.Application) { a.Labels[v1alpha1.LabelManaged] = "ture" },
	}) {
		t.Run(text, func(t *testing.T) {
			w, app := opened(t)
			change(w, app)
			w.settle()
			w.wantEvent("web", v1alpha1.ReasonInvalidValue, text)
			w.wantSecrets("pull")
			w.remove(app)
			w.settle()
			w.wantState(kept)
		})
	}
}

func TestAVolumeIsMarkedToBeKept(t *testing.T) {
	cases := changes{"PersistentVolumeClaim data": func(w *world, _ *plan.Application) { w.keepVolumes("logs", "data") }}
	row{nsState: kept, reason: v1alpha1.ReasonNamespaceKept}.check(t, cases)
	forceSkips(t, cases)
}

var otherUsers = changes{
	"argocd/other targets it": func(w *world, _ *plan.Application) { w.unmanaged("other") },
	"argocd/unclear targets it": func(w *world, _ *plan.Application) {
		w.unmanaged("unclear").Spec.Destination.Server = "https://kubernetes.default.svc:443"
	},
	"argocd/afar deploys PersistentVolumeClaim data": func(w *world, _ *plan.Application) {
		other := w.unmanaged("afar")
		other.Spec.Destination.Namespace = ""
		w.deployObject(other, volumeClaim, "data")
	},
	"argocd/platform deploys Namespace preview": func(w *world, _ *plan.Application) {
		other := w.unmanaged("platform")
		other.Spec.Destination.Namespace = "default"
		other.Status.Resources = []argocd.Resource{{Kind: "Namespace", Name: w.name}}
	},
	"argocd/foreign targets it": func(w *world, _ *plan.Application) {
		// To its own Argo CD, the name may mean this cluster.
		other := w.unmanaged("foreign")
		other.Spec.Destination.Server, other.Spec.Destination.Name = "", "far"
		other.Status.ControllerNamespace = "other-argocd"
	},
	"holds Application preview/child": func(w *world, _ *plan.Application) {
		child := w.unmanaged("child")
		child.Namespace, child.Spec.Destination.Namespace = w.name, "elsewhere"
	},
	"holds Secret preview/cert": func(w *world, _ *plan.Application) { w.share("cert", forNobody()).Sources[0].Namespace = w.name },
}

func TestSomethingElseUsesTheNamespace(t *testing.T) {
	row{nsState: pending, reason: v1alpha1.ReasonDeletionScheduled}.check(t, otherUsers)
	blocked := func(t *testing.T, use func(*world, *plan.Application), key, value string) *world {
		w, app := opened(t)
		app.Annotations[key] = value
		use(w, app)
		w.remove(app)
		w.settle()
		w.wantRequeueAfter(w.policy.Settle)
		return w
	}
	for name, use := range otherUsers {
		t.Run(name+" for too long, despite force", func(t *testing.T) {
			w := blocked(t, use, onDelete, "force")
			w.wait(w.policy.Settle + time.Second)
			w.wantState(kept)
			w.wantEvent("preview", v1alpha1.ReasonNamespaceKept, name)
		})
		t.Run(name+" for a while", func(t *testing.T) {
			w := blocked(t, use, onDelete, "delete")
			w.apps, w.rules.Rules = nil, nil
			w.wait(time.Minute)
			w.wantState(gone)
		})
		t.Run(name+" for part of a grace period", func(t *testing.T) {
			w := blocked(t, use, gracePeriod, "1h")
			w.apps, w.rules.Rules = nil, nil
			w.wait(time.Minute)
			w.wait(58 * time.Minute)
			w.wantState(pending)
			w.wait(time.Minute + time.Second)
			w.wantState(gone)
		})
	}
	t.Run("an end that Berth did not see in time keeps it", func(t *testing.T) {
		w := blocked(t, otherUsers["argocd/other targets it"], onDelete, "delete")
		w.apps = nil
		w.wait(time.Hour)
		w.wantState(kept)
	})
	t.Run("before the wait for a vanished Application, so the copies go", func(t *testing.T) {
		w, app := opened(t)
		w.unmanaged("other")
		w.vanish(app)
		w.settle()
		w.wantState(pending)
		w.wantSecrets()
	})
	t.Run("an Application that lives in its own destination", func(t *testing.T) {
		w := newWorld(t)
		w.argo.AppNamespaces[w.name] = w.namespace(0).UID
		w.project().SourceNamespaces = []string{"*"}
		app := w.app("web")
		app.Namespace = w.name
		w.settle()
		w.remove(app)
		w.settle()
		w.wantWrites(plan.WriteRecord, seed.DeleteCopy, lifecycle.RemoveFinalizer, lifecycle.DeleteNamespace)
	})
}

func TestTheApplicationVanished(t *testing.T) {
	for grace, wait := range map[string]time.Duration{"0": 10 * time.Minute, "1m": 10 * time.Minute, "1h": time.Hour} {
		t.Run("grace period "+grace, func(t *testing.T) {
			w, app := opened(t)
			app.Annotations[gracePeriod] = grace
			w.settle()
			w.vanish(app)
			w.settle()
			w.wantEvent("preview", v1alpha1.ReasonDeletionScheduled, "vanished")
			w.wantRequeueAfter(wait)
			w.wait(wait - time.Second)
			w.wantWrites()
			w.wantSecrets("pull")
			w.wait(2 * time.Second)
			w.wantWrites(seed.DeleteCopy, lifecycle.DeleteNamespace)
		})
	}
}

func TestAGracePeriodIsSet(t *testing.T) {
	row{nsState: pending, reason: v1alpha1.ReasonDeletionScheduled}.check(t, changes{
		"at 2026-03-02T10:00:01Z": func(_ *world, a *plan.Application) { a.Annotations[gracePeriod] = "1d" },
		"at 2026-03-01T12:00:01Z": func(w *world, _ *plan.Application) { w.policy.GracePeriod = 2 * time.Hour },
	})
	waiting := func(t *testing.T) *world {
		w, app := opened(t)
		app.Annotations[gracePeriod], app.Annotations[onDelete] = "1h", "force"
		w.remove(app)
		w.settle()
		w.restart()
		return w
	}
	t.Run("deleted after it, and not before", func(t *testing.T) {
		w := waiting(t)
		w.wantRequeueAfter(time.Hour)
		w.wait(time.Hour - time.Millisecond)
		w.wantWrites()
		w.wait(time.Second)
		w.wantState(gone)
	})
	t.Run("a guard that arrives meanwhile counts", func(t *testing.T) {
		w := waiting(t)
		w.ns.Labels[v1alpha1.SwitchProtected] = "true"
		w.settle()
		w.wantState(kept)
	})
	t.Run("a new claim inherits the ownership and no setting", func(t *testing.T) {
		w := waiting(t)
		w.policy.Settle = 0
		w.now = w.now.Add(30 * time.Minute)
		next := w.app("next")
		w.settle()
		w.wantWrites(lifecycle.AddFinalizer, plan.WriteRecord, seed.CreateCopy)
		w.wantEvent("next", v1alpha1.ReasonDeletionCancelled, "")
		w.remove(next)
		w.settle()
		w.wantState(gone)
	})
	t.Run("a claim that comes with the deadline wins", func(t *testing.T) {
		w := waiting(t)
		w.now = w.now.Add(2 * time.Hour)
		w.app("next")
		if key := decide(w.input()).ConfirmationKey; key != "" {
			t.Errorf("the pending deletion is judged: %s", key)
		}
	})
}

func TestOtherwiseItIsDeleted(t *testing.T) {
	for name, change := range (changes{
		"an Application's 0 overrides --grace-period": func(w *world, a *plan.Application) {
			w.policy.GracePeriod, a.Annotations[gracePeriod] = time.Hour, "0"
		},
		"its project went with it":       func(w *world, _ *plan.Application) { clear(w.argo.Config.Projects) },
		"its cluster's name went too":    func(_ *world, a *plan.Application) { a.Spec.Destination.Server, a.Spec.Destination.Name = "", "lost" },
		"a workload is not its own":      func(w *world, _ *plan.Application) { w.put(deployment, "by-hand") },
		"a remote twin has another user": func(w *world, _ *plan.Application) { w.app("twin").Spec.Destination.Server = farServer },
		"the resources finalizer came back": func(w *world, a *plan.Application) {
			dropFinalizers(a, argocd.ResourcesFinalizer)
			w.settle()
			setFinalizers(a, v1alpha1.Finalizer, argocd.ResourcesFinalizer)
		},
	}) {
		t.Run(name, func(t *testing.T) {
			w, app := opened(t)
			change(w, app)
			w.remove(app)
			w.settle()
			w.wantState(gone)
			w.wantFinalizer(app, false)
		})
	}
	t.Run("it never had the resources finalizer", func(t *testing.T) {
		w, app := withoutCascade(t)
		w.deploy(app, "web")
		w.remove(app)
		w.settle()
		w.wantState(gone)
	})
}

func TestOnlyAConfirmationWithTheSameKeyAllowsADeletion(t *testing.T) {
	w, first := opened(t)
	second := w.app("second")
	w.settle()
	w.remove(first)
	earlier := decide(w.input()).ConfirmationKey
	w.remove(second)
	for _, confirmation := range []*lifecycle.Confirmation{nil, {}, {Key: earlier}} {
		in := w.input()
		in.Confirmation = confirmation
		if step := decide(in); step.ConfirmationKey == "" || len(step.Actions) > 0 {
			t.Errorf("with %+v: question %q and writes %q, want only a question", confirmation, step.ConfirmationKey, verbs(step.Actions))
		}
	}
}

func TestAnApplicationThatArrivesWithTheAnswerKeepsTheNamespace(t *testing.T) {
	w, app := opened(t)
	w.remove(app)
	key := decide(w.input()).ConfirmationKey
	w.app("next")
	in := w.input()
	in.Confirmation = &lifecycle.Confirmation{Key: key}
	w.writes = nil
	for _, action := range decide(in).Actions {
		w.write(action)
	}
	w.wantWrites(lifecycle.AddFinalizer)
	w.settle()
	w.wantWrites(plan.WriteRecord, plan.WriteRecord, lifecycle.RemoveFinalizer)
	w.wantState(claimed)
}

func TestACrashAfterAnyWriteLeadsToTheSameEnd(t *testing.T) {
	for crash := range 5 {
		w := newWorld(t)
		w.share("everywhere", forNamespaces())
		app := w.app("web")
		w.run(crash)
		w.restart()
		w.settle()
		w.wantSecrets("everywhere", "pull")

		w.remove(app)
		w.run(crash)
		done := len(w.writes)
		w.restart()
		w.settle()
		w.wantWrites([]plan.Verb{seed.DeleteCopy, seed.DeleteCopy, lifecycle.DeleteNamespace, lifecycle.RemoveFinalizer}[done:]...)
		w.wantState(gone)
	}
}
