// Package planners_test plays the planners of all jobs against a model of one namespace. It needs no cluster.
package planners_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/forecast"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/pullretry"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
	"github.com/berth-dev/berth/internal/sleep"
)

// The zone and the fraction are lost on the way through a record.
var start = time.Date(2026, 3, 1, 12, 0, 0, 250e6, time.FixedZone("", 2*60*60))

// reporter is what a testing.T and a rapid.T have in common.
type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// world is a cluster as far as one namespace goes. It stores the Namespace as
// the API server does, so each record goes through Encode and Parse.
type world struct {
	t       reporter
	name    string
	now     time.Time
	policy  plan.Policy
	cluster plan.Cluster
	// jobs take their turns in this order.
	jobs     []job
	argo     plan.Argo
	ns       *corev1.Namespace
	apps     []*plan.Application
	rules    rule.Snapshot
	secrets  map[string]*seed.Object
	accounts map[string]*seed.Account
	contents lifecycle.Contents
	refusal  lifecycle.TeardownError
	reviews  plan.Reviews
	// quota is enforced at once. replicas is how many Pods the ReplicaSet web wants, and pods how many it has.
	quota          *sleep.Quota
	replicas, pods int
	// waker is nil unless it is installed, and slice is the one that leads the Service web there.
	waker    *sleep.Waker
	slice    *sleep.Slice
	traffic  sleep.Traffic
	siblings []sleep.Sibling
	// podsFail keeps the Pods from becoming ready.
	podsFail bool
	// set is the live set previews, and setIsEmptied what the View would say of it.
	set          *argocd.ApplicationSet
	setIsEmptied bool
	// lastTerms are stored on the hub, and memory is the controller's.
	lastTerms map[types.UID]record.LastTerms
	memory    lifecycle.Memory
	// lists counts the reads of the namespace's contents.
	lists int
	// seen is the Namespace as the controller last saw it.
	seen *plan.Namespace
	// stuck keeps a deleted namespace Terminating.
	stuck bool
	// onInput sees the State at the start of each round, and onWrite each write before it is made.
	onInput func(*forecast.State)
	onWrite func(anyAction)

	uids int
	// writes and last are those of the latest settle; events has every Event so far.
	writes []anyAction
	last   joinedPlan
	events []plan.Event
}

// newWorld has Argo CD, a project that permits everything, and one rule that
// gives the Secret pull to every managed Application.
func newWorld(t reporter) *world {
	w := &world{
		t: t, name: "preview", now: start, cluster: plan.Hub, jobs: allJobs,
		policy: plan.Policy{
			Projects: parse.Patterns{"*"}, Protected: parse.Patterns{"default", "kube-*", "argocd", "berth-system"},
			AdoptWithin: 10 * time.Minute, BrakePeriod: time.Hour, Settle: 10 * time.Minute, TeardownTimeout: 10 * time.Minute,
		},
		argo: plan.Argo{
			Readable: true, CRD: "crd", AppNamespaces: map[string]types.UID{"argocd": "home"},
			Config: &argocd.Config{
				Namespace: "argocd", Projects: map[string]*argocd.AppProject{"web": openProject("web")},
				Clusters: []argocd.Cluster{{Name: "far", Server: farServer}},
			},
		},
		rules:     rule.Snapshot{Origins: []types.UID{"origin"}},
		reviews:   plan.Reviews{Guard: &plan.Guard{}},
		lastTerms: map[types.UID]record.LastTerms{},
		secrets:   map[string]*seed.Object{}, accounts: map[string]*seed.Account{},
	}
	w.share("pull", forApplications())
	return w
}

func (w *world) uid() types.UID {
	w.uids++
	return types.UID(fmt.Sprintf("uid-%04d", w.uids))
}

func (w *world) stamp() metav1.Time { return metav1.NewTime(w.now.Truncate(time.Second)) }

// input is what the read side would give.
func (w *world) input() *forecast.State {
	in := &forecast.State{Workloads: sleep.Workloads{Quota: w.quota, Waker: w.waker, Slices: w.endpointSlices()}, Siblings: w.siblings}
	in.Input.Input = plan.Input{Now: w.now, Policy: &w.policy, Cluster: w.cluster, Name: w.name, Argo: w.argo, Rules: &w.rules}
	in.TeardownError = w.refusal
	if w.ns != nil {
		in.Namespace = plan.ReadNamespaceAfter(w.seen, w.ns.DeepCopy(), "")
		w.seen = in.Namespace
	}
	in.SetReviews(w.reviews)
	stored := w.record()
	in.LastTerms, in.Memory = w.lastTerms, w.memory
	if w.set != nil {
		in.AppSets = map[string]*lifecycle.AppSetState{"argocd/previews": {AppSet: w.set, IsEmptied: w.setIsEmptied}}
	}
	for _, app := range w.apps {
		if stored.Claim(app.UID) != nil || !app.Gone && app.Spec.Destination.Namespace == w.name {
			seen := *app
			seen.Application = app.DeepCopy()
			in.Applications = append(in.Applications, seen)
		} else if !app.Gone && slices.ContainsFunc(app.Status.Resources, func(r argocd.Resource) bool { return r.TargetNamespace() == w.name }) {
			in.OtherDeployingApps = append(in.OtherDeployingApps, app.DeepCopy())
		}
		if stored.Claim(app.UID) != nil {
			app.LastClaim = plan.LastClaim{Key: in.Key(), Seen: w.now}
		}
		if !app.Gone && app.Namespace == w.name {
			in.AppStoredHere = app.Namespace + "/" + app.Name
		}
	}
	if in.Namespace.Live() {
		for _, name := range slices.Sorted(maps.Keys(w.secrets)) {
			in.Objects = append(in.Objects, w.secrets[name])
		}
		for _, name := range slices.Sorted(maps.Keys(w.accounts)) {
			in.Accounts = append(in.Accounts, w.accounts[name])
		}
	}
	return in
}

func (w *world) record() *record.Record {
	if w.ns == nil {
		return nil
	}
	return plan.ReadNamespaceAfter(w.seen, w.ns, "").Record
}

// list answers a query as the API server would, so an object of a kind that the planner forgets to ask for is missed.
func (w *world) list(query lifecycle.ContentsQuery) lifecycle.Contents {
	return slices.DeleteFunc(slices.Clone(w.contents), func(object lifecycle.Object) bool {
		return !query.EveryKind && !slices.Contains(query.Kinds, schema.GroupKind{Group: object.Group, Kind: object.Kind})
	})
}

func (w *world) wait(d time.Duration) {
	w.t.Helper()
	w.now = w.now.Add(d)
	w.settle()
}

// restart loses all that the controller holds in memory.
func (w *world) restart() {
	w.seen, w.memory = nil, lifecycle.Memory{}
	w.apps = slices.DeleteFunc(w.apps, func(app *plan.Application) bool { return app.Gone })
	for _, app := range w.apps {
		app.Cascade, app.FinalizerTries, app.LastClaim = plan.Cascade{}.After(app.Application), plan.FinalizerTries{}, plan.LastClaim{}
	}
}

func (w *world) write(action anyAction) {
	w.t.Helper()
	if w.onWrite != nil {
		w.onWrite(action)
	}
	w.writes, w.events = append(w.writes, action), append(w.events, action.Events...)
	switch action.Verb {
	case lifecycle.AddFinalizer, lifecycle.RemoveFinalizer:
		app := w.apps[slices.IndexFunc(w.apps, func(app *plan.Application) bool { return app.UID == action.Application.UID })]
		setFinalizers(app, action.Finalizers...)
		if action.Verb == lifecycle.AddFinalizer {
			app.FinalizerTries = plan.FinalizerTries{Adds: app.FinalizerTries.Adds + 1}
		} else {
			app.FinalizerTries = plan.FinalizerTries{Removals: app.FinalizerTries.Removals + 1}
		}
	case lifecycle.RequestRefresh:
		w.apps[slices.IndexFunc(w.apps, func(app *plan.Application) bool { return app.UID == action.Application.UID })].LastClaim.RefreshRequested = true
	case lifecycle.TerminateSync:
		w.apps[slices.IndexFunc(w.apps, func(app *plan.Application) bool { return app.UID == action.Application.UID })].Status.OperationState.Phase = argocd.SyncTerminating
	case lifecycle.StoreLastTerms:
		w.lastTerms[action.Application.UID] = *action.LastTerms
	case lifecycle.CreateNamespace, plan.WriteRecord, lifecycle.RestoreRecord:
		if action.Verb == lifecycle.CreateNamespace {
			w.namespace(0)
		}
		maps.Copy(w.ns.Labels, action.Metadata.Labels)
		maps.Copy(w.ns.Annotations, action.Metadata.Annotations)
		w.store(action.Record)
		if !action.isSleeps {
			w.storeStatus(action.Status)
		}
	case lifecycle.WriteStatus:
		w.storeStatus(action.Status)
	case lifecycle.RemoveMetadata:
		maps.DeleteFunc(w.ns.Labels, func(key, _ string) bool { return slices.Contains(action.Keys.Labels, key) })
		maps.DeleteFunc(w.ns.Annotations, func(key, _ string) bool { return slices.Contains(action.Keys.Annotations, key) })
	case seed.DisownCopy:
		secret := w.edit(action.Copy.Name)
		secret.ObjectMeta = seed.Disowned(&secret.ObjectMeta)
	case lifecycle.DeleteNamespace:
		w.ns.DeletionTimestamp = new(w.stamp())
	case seed.CreateCopy, seed.UpdateCopy, seed.ReplaceCopy:
		old, next := w.secrets[action.Copy.Name], action.Copy
		if (old == nil) != (action.Verb == seed.CreateCopy) ||
			action.Verb == seed.UpdateCopy && (old.Type != next.Type || old.Immutable && old.Digest != next.Digest) {
			w.t.Fatalf("the API server would refuse to %s %s", action.Verb, next.Name)
		}
		w.secrets[next.Name] = next
	case seed.RetainCopy:
		w.edit(action.Copy.Name).Annotations[v1alpha1.AnnotationDeletionPolicy] = string(v1alpha1.DeletionRetain)
	case seed.DeleteCopy:
		delete(w.secrets, action.Copy.Name)
	case seed.SetPullSecrets:
		w.accounts[action.Account.Name] = action.Account
	case sleep.CreateQuota:
		w.quota = new(*action.Quota)
		w.quota.Enforced = true
	case sleep.DeleteQuota:
		w.quota = nil
	case sleep.DeletePod:
		if w.quota != nil {
			w.pods--
		}
	case sleep.CreateSlice, sleep.UpdateSlice:
		w.slice = new(*action.Slice)
		w.slice.SeenAt, w.slice.SharesPort, w.slice.Ports = w.now, false, []sleep.Port{{Name: "http", Number: sleep.FirstWakerPort}}
	case sleep.DeleteSlice:
		w.slice = nil
	case sleep.WakeWorkload:
		if w.quota == nil {
			w.pods = w.replicas
		}
	case pullretry.ReplacePod:
		w.t.Fatalf("there is no Pod %s to replace", action.Object.Name)
	}
}

func (w *world) store(r *record.Record) {
	w.t.Helper()
	text, err := r.Encode()
	if err == nil {
		_, err = record.Parse(text)
	}
	if err != nil {
		w.t.Fatalf("the record %s cannot be read back: %v", text, err)
	}
	w.ns.Annotations[v1alpha1.AnnotationRecord] = text
	delete(w.ns.Labels, v1alpha1.LabelClaimed)
	if r.Active() {
		w.ns.Labels[v1alpha1.LabelClaimed] = "true"
	}
}

func (w *world) storeStatus(status string) {
	w.ns.Annotations[v1alpha1.AnnotationStatus] = status
	if status == "" {
		delete(w.ns.Annotations, v1alpha1.AnnotationStatus)
	}
}

func verbs(actions []anyAction) []plan.Verb {
	var list []plan.Verb
	for _, action := range actions {
		list = append(list, action.Verb)
	}
	return list
}

func (w *world) wantWrites(want ...plan.Verb) {
	w.t.Helper()
	if got := verbs(w.writes); !slices.Equal(got, want) {
		w.t.Fatalf("writes = %q, want %q", got, want)
	}
}

func (w *world) wantSecrets(want ...string) {
	w.t.Helper()
	if got := slices.Sorted(maps.Keys(w.secrets)); !slices.Equal(got, want) {
		w.t.Fatalf("Secrets = %q, want %q", got, want)
	}
}

// nsState sums up a namespace and its record.
type nsState string

const (
	gone     nsState = "gone"
	pending  nsState = "to be deleted"
	claimed  nsState = "claimed"
	kept     nsState = "kept and owned"
	owned    nsState = "unclaimed and owned"
	unowned  nsState = "unclaimed and unowned"
	unmarked nsState = "without a record"
)

func (w *world) wantState(want nsState) {
	w.t.Helper()
	got := unowned
	switch r := w.record(); {
	case w.ns == nil:
		got = gone
	case r == nil:
		got = unmarked
	case r.Pending != nil:
		got = pending
	case len(r.Claims) > 0:
		got = claimed
	case r.Kept != nil:
		got = kept
	case r.Owned:
		got = owned
	}
	if got != want {
		w.t.Fatalf("the namespace is %s, want %s; Events: %+v", got, want, w.events)
	}
}

func (w *world) wantFinalizer(app *plan.Application, want bool) {
	w.t.Helper()
	if slices.ContainsFunc(app.Finalizers, plan.IsFinalizer) != want {
		w.t.Fatalf("%s has finalizers %q; want Berth's among them: %t", app.Name, app.Finalizers, want)
	}
}

// wantEvent looks among the Events so far and the standing Warnings.
func (w *world) wantEvent(about, reason, text string) {
	w.t.Helper()
	all := slices.Concat(w.events, w.last.Warnings)
	if !slices.ContainsFunc(all, func(n plan.Event) bool {
		return n.Regarding.Name == about && n.Reason == reason && strings.Contains(n.Note, text)
	}) {
		w.t.Fatalf("no %s on %s says %q; Events: %+v", reason, about, text, all)
	}
}

func (w *world) wantRequeueAfter(after time.Duration) {
	w.t.Helper()
	if got := w.last.deadline.Sub(w.now); (got - after).Abs() >= time.Second {
		w.t.Fatalf("a requeue is asked for after %v, want %v", got, after)
	}
}
