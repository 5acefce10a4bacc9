package planners_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

// TestMain fixes the cases. -rapid.seed=0 -rapid.checks=100000 tries others.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	// The properties allocate fast on a tiny heap, so by default much of their time goes to the collector.
	debug.SetGCPercent(1000)
	os.Exit(m.Run())
}

func pick[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func sometimes(t *rapid.T, label string) bool { return pick(t, label, false, false, false, true) }

func pickNamed[T any](t *rapid.T, label string, choices map[string]T) T {
	return choices[pick(t, label, slices.Sorted(maps.Keys(choices))...)]
}

// applicationEvents are what users, sets and Argo CD do to one Application.
var applicationEvents = changes{
	"delete":              func(w *world, a *plan.Application) { w.startDeleting(a) },
	"delete and cascade":  func(w *world, a *plan.Application) { w.remove(a) },
	"vanish":              func(w *world, a *plan.Application) { w.vanish(a) },
	"keep":                func(_ *world, a *plan.Application) { a.Annotations[onDelete] = "keep" },
	"force":               func(_ *world, a *plan.Application) { a.Annotations[onDelete] = "force" },
	"grace":               func(_ *world, a *plan.Application) { a.Annotations[gracePeriod] = "5m" },
	"garble":              func(_ *world, a *plan.Application) { a.Labels[v1alpha1.LabelManaged] = "ture" },
	"opt in":              func(_ *world, a *plan.Application) { a.Labels[v1alpha1.LabelManaged] = "true" },
	"opt out":             func(_ *world, a *plan.Application) { clear(a.Labels) },
	"move away":           func(_ *world, a *plan.Application) { a.Spec.Destination.Namespace = "elsewhere" },
	"move to far cluster": func(_ *world, a *plan.Application) { a.Spec.Destination.Server = farServer },
	"move to unknown":     func(_ *world, a *plan.Application) { a.Spec.Destination.Server = argocd.InClusterServer + ":443" },
	"lose the project":    func(_ *world, a *plan.Application) { a.Spec.Project = "missing" },
	"lose the set":        func(_ *world, a *plan.Application) { a.AppSet = nil },
	"sync":                func(_ *world, a *plan.Application) { a.Operation = &argocd.Operation{} },
	"deploy":              func(w *world, a *plan.Application) { w.deploy(a, a.Name) },
	"deploy a database":   func(w *world, a *plan.Application) { w.deployObject(a, database, a.Name) },
	"deploy a marked one": func(w *world, a *plan.Application) { w.deployObject(a, database, a.Name, syncOptions, "Delete=false") },
	"deploy from afar": func(w *world, a *plan.Application) {
		a.Spec.Destination.Namespace = "elsewhere"
		w.deployObject(a, volumeClaim, a.Name)
	},
	"deploy the copy's name": func(w *world, a *plan.Application) {
		a.Status.Resources = append(a.Status.Resources, argocd.Resource{Kind: "Secret", Namespace: w.name, Name: "pull"})
	},
	"misspell keep": func(_ *world, a *plan.Application) { a.Annotations["berth.dev/ondelete"] = "keep" },
	"manage metadata": func(_ *world, a *plan.Application) {
		a.Spec.SyncPolicy.ManagedNamespaceMetadata.Labels = map[string]string{"of": a.Name}
	},
	"strip Berth's": func(_ *world, a *plan.Application) {
		dropFinalizers(a, v1alpha1.Finalizer, v1alpha1.GeneratedFinalizer)
	},
	"strip Argo CD's": func(_ *world, a *plan.Application) { dropFinalizers(a, argocd.ResourcesFinalizer) },
	"add others": func(_ *world, a *plan.Application) {
		if a.DeletionTimestamp == nil {
			setFinalizers(a, slices.Concat(a.Finalizers, []string{otherFinalizer, v1alpha1.CleanerFinalizer})...)
		}
	},
}

const otherFinalizer = "example.com/other"

func onNamespace(change func(*world)) func(*world) {
	return func(w *world) {
		if w.ns != nil {
			change(w)
		}
	}
}

func onSet(change func(*argocd.ApplicationSet)) func(*world) {
	return func(w *world) {
		if w.set != nil {
			change(w.set)
		}
	}
}

func switchOn(key string) func(*world) {
	return onNamespace(func(w *world) { w.ns.Labels[key] = "true" })
}

// clusterEvents are all the rest.
var clusterEvents = map[string]func(*world){
	"adopt":              switchOn(v1alpha1.SwitchAdopt),
	"protect":            switchOn(v1alpha1.SwitchProtected),
	"isolate":            switchOn(v1alpha1.SwitchIsolated),
	"protect by flag":    func(w *world) { w.policy.Protected = parse.Patterns{w.name} },
	"restore":            onNamespace(func(w *world) { w.ns.UID = w.uid(); w.ns.CreationTimestamp.Time = w.now.Add(time.Hour) }),
	"spoil the record":   onNamespace(func(w *world) { w.ns.Annotations[v1alpha1.AnnotationRecord] = "spoilt" }),
	"delete by hand":     onNamespace(func(w *world) { w.ns.DeletionTimestamp = new(w.stamp()) }),
	"block deletion":     func(w *world) { w.stuck = !w.stuck },
	"keep a volume":      onNamespace(func(w *world) { w.keepVolumes("b", "a") }),
	"keep the Namespace": onNamespace(func(w *world) { w.ns.Annotations[onDelete] = "keep" }),
	"mark the Namespace": onNamespace(func(w *world) { w.ns.Annotations[helmPolicy] = "keep" }),
	"keep for a while":   onNamespace(func(w *world) { w.ns.Annotations[keepUntil] = w.now.Add(30 * time.Minute).Format(time.RFC3339) }),
	"wipe the record":    onNamespace(func(w *world) { delete(w.ns.Annotations, v1alpha1.AnnotationRecord) }),
	"write a newer one":  onNamespace(func(w *world) { w.ns.Annotations[v1alpha1.AnnotationRecord] = newerRecord }),
	"undo the keep":      onNamespace(func(w *world) { delete(w.ns.Annotations, onDelete) }),
	"add a volume":       onNamespace(func(w *world) { w.put(volumeClaim, "data") }),
	"force the set":      onSet(func(set *argocd.ApplicationSet) { set.Annotations[onDelete] = "force" }),
	"misspell the set":   onSet(func(set *argocd.ApplicationSet) { set.Annotations["berth.dev/sleep-afer"] = "1h" }),
	"correct the set":    onSet(func(set *argocd.ApplicationSet) { delete(set.Annotations, "berth.dev/sleep-afer") }),
	"mistake the flag":   func(w *world) { w.argo.NamespaceMissing = !w.argo.NamespaceMissing },
	"foreign Secret":     onNamespace(func(w *world) { w.foreign("pull") }),
	"delete the Secrets": func(w *world) { clear(w.secrets) },
	"ServiceAccount":     onNamespace(func(w *world) { w.accounts["ci"] = &seed.Account{Name: "ci", PullSecrets: []string{"theirs"}} }),
	"remove Argo CD":     func(w *world) { w.argo.CRD = "" },
	"hide Argo CD":       func(w *world) { w.argo.Readable = !w.argo.Readable },
	"garble settings":    func(w *world) { w.breakGlobalProjects() },
	"forbid Secrets":     func(w *world) { w.forbid("Secret") },
	"forbid Namespaces":  func(w *world) { w.project().ClusterResourceWhitelist = nil },
	"restart":            func(w *world) { w.restart() },
}

func (w *world) drawApplication(t *rapid.T) *plan.Application {
	return pick(t, "kind", (*world).app, (*world).app, (*world).generated, (*world).unmanaged)(w, fmt.Sprint("app-", w.uids))
}

func (w *world) drawRule(t *rapid.T) {
	id := pick(t, "rule", "pull", "cert", "other")
	w.rules.Rules = slices.DeleteFunc(w.rules.Rules, func(r *rule.Rule) bool { return r.ID == rule.SecretSyncID(id) })
	if sometimes(t, "deleted") {
		return
	}
	r := w.share(id, pick(t, "targets", forApplications, forNamespaces, forNobody)())
	r.Name, r.Content = pick(t, "name", "pull", "cert"), content(pick(t, "value", "a", "b"))
	r.Retain, r.DeleteWhenMissing = sometimes(t, "retain"), sometimes(t, "delete when missing")
	r.ServiceAccounts = pick(t, "accounts", nil, parse.Patterns{"*"})
	if sometimes(t, "adopts") {
		r.Adopt = rule.AdoptAny
	}
	if sometimes(t, "has its source here") {
		r.Sources[0].Namespace, r.Sources[0].Name = w.name, "cert"
		onNamespace(func(w *world) { w.foreign("cert") })(w)
	}
	if sometimes(t, "broken") {
		breakRule(r, pick(t, "problem", v1alpha1.ReasonSourceMissing, v1alpha1.ReasonInvalidRule, v1alpha1.ReasonKeyMissing))
	}
}

func (w *world) existing() []*plan.Application {
	return slices.DeleteFunc(slices.Clone(w.apps), func(a *plan.Application) bool { return a.Gone })
}

func (w *world) drawEvent(t *rapid.T) {
	switch apps, kind := w.existing(), pick(t, "event", "application", "close", "open", "time", "rule", "cluster"); {
	case kind == "time":
		w.now = w.now.Add(pick(t, "pause", time.Second, 6*time.Minute, time.Hour))
	case kind == "rule":
		w.drawRule(t)
	case kind == "cluster":
		pickNamed(t, "change", clusterEvents)(w)
	case kind == "open" || len(apps) == 0:
		w.drawApplication(t)
	case kind == "close":
		w.remove(apps[rapid.IntRange(0, len(apps)-1).Draw(t, "application")])
	default:
		pickNamed(t, "change", applicationEvents)(w, apps[rapid.IntRange(0, len(apps)-1).Draw(t, "application")])
	}
}

func (w *world) drawPolicy(t *rapid.T) {
	w.policy.Settle = pick(t, "settle", 10*time.Minute, 0)
	w.policy.GracePeriod = pick(t, "grace period", 0, 0, 0, time.Minute)
}

// drawHistory lets the controller keep up, lag behind or crash while things happen.
func drawHistory(t *rapid.T, w *world) {
	w.drawPolicy(t)
	if sometimes(t, "namespace exists") {
		w.namespace(pick(t, "age", 0, time.Hour))
	}
	w.drawApplication(t)
	for range rapid.IntRange(2, 16).Draw(t, "events") {
		w.run(pick(t, "writes", -1, -1, -1, 0, 1, 2))
		w.drawEvent(t)
	}
	w.settle()
	w.wait(3 * time.Second)
}

// drawInput makes up a record, so it also reaches states that no history does.
func drawInput(t *rapid.T, w *world) {
	w.drawPolicy(t)
	stored := &record.Record{UID: w.namespace(time.Hour).UID, Owned: !sometimes(t, "unowned")}
	if !sometimes(t, "unseeded") {
		w.pull().Targets = forNamespaces()
		w.settle()
		w.pull().Targets = forApplications()
	}
	for range rapid.IntRange(1, 3).Draw(t, "Applications") {
		app := w.drawApplication(t)
		if !sometimes(t, "no finalizer") {
			setFinalizers(app, argocd.ResourcesFinalizer, v1alpha1.Finalizer)
		}
		if !sometimes(t, "unclaimed") {
			stored.Claims = append(stored.Claims, record.Claim{
				Namespace: app.Namespace, Name: app.Name, UID: app.UID, AppNamespaceUID: "home", CRD: "crd",
				MayDelete: !sometimes(t, "may not delete"), MaySeed: true, Cascade: !sometimes(t, "no cascade"),
			})
		}
		if !sometimes(t, "live") {
			w.remove(app)
		}
	}
	if len(stored.Claims) == 1 && sometimes(t, "pending") {
		stored.Claims, stored.Pending = nil, &record.Pending{Claim: stored.Claims[0], Vanished: sometimes(t, "vanished")}
	}
	if sometimes(t, "has retention") {
		stored.Retention = pick(t, "retention", record.Retention{KeptBy: "argocd/old"}, record.Retention{Survivors: []record.Object{{Group: "apps", Kind: "Deployment", Name: "a"}}},
			record.Retention{NotBefore: w.now.Add(time.Minute)}, record.Retention{NotBefore: w.now.Add(-time.Minute)})
		stored.Frozen = []string{"pull"}
		for _, name := range pick(t, "workloads", nil, []string{"b", "a"}) {
			w.put(deployment, name)
		}
	}
	w.store(stored)
	for range rapid.IntRange(0, 4).Draw(t, "events") {
		w.drawEvent(t)
	}
	w.settle()
	w.wait(3 * time.Second)
}
