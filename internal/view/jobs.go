package view

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/forecast"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/pullretry"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/seed"
)

// ObserveLifecycle is that job's Input for one namespace, without what only its controller knows.
func (v *View) ObserveLifecycle(key plan.Key) *lifecycle.Input { return v.forLifecycle(v.observe(key)) }

// ObserveExpired is ObserveLifecycle as if the namespace's berth.dev/expires had just passed.
func (v *View) ObserveExpired(key plan.Key) *lifecycle.Input {
	in, _ := v.observeCluster(key)
	if in.Namespace != nil {
		in.Namespace = new(*in.Namespace)
		in.Namespace.Expires = in.Now
	}
	v.addApplications(&in)
	return v.forLifecycle(in, nil)
}

func (v *View) forLifecycle(common plan.Input, seen *cluster.Connection) *lifecycle.Input {
	in := &lifecycle.Input{Input: common}
	if seen != nil {
		in.Objects = seen.ObjectsIn(in.Name)
	}
	in.AppStoredHere = v.firstAppStoredIn(in.Key())
	v.addAppSets(in)
	v.addLastTerms(in)
	return in
}

// addLastTerms adds what the hub has stored of the Applications that target or claim a namespace.
func (v *View) addLastTerms(in *lifecycle.Input) {
	in.LastTerms = map[types.UID]record.LastTerms{}
	add := func(application types.UID) {
		if terms, isStored := v.Fleet.LastTerms(in.Cluster.Name, application); isStored {
			in.LastTerms[application] = terms
		}
	}
	for _, app := range in.Applications {
		add(app.UID)
	}
	for _, claim := range in.Namespace.Claims() {
		add(claim.UID)
	}
}

// firstAppStoredIn is NAMESPACE/NAME of an Application that deleting a namespace would delete, or empty.
func (v *View) firstAppStoredIn(key plan.Key) string {
	apps := v.Hub.ArgoCD.StoredIn(key.Namespace)
	if key.Cluster != InCluster || len(apps) == 0 {
		return ""
	}
	first := slices.MinFunc(apps, func(a, b *argocd.Application) int { return cmp.Compare(a.Name, b.Name) })
	return first.Namespace + "/" + first.Name
}

// ObserveSeeding is that job's Input for one namespace.
func (v *View) ObserveSeeding(key plan.Key) *seed.Input {
	in := forSeeding(v.observe(key))
	// This comes last, so that it is set if a teardown has removed one of the Objects.
	_, in.DeletionLikely = v.likelyDeletions.Load(key)
	return in
}

func forSeeding(common plan.Input, seen *cluster.Connection) *seed.Input {
	in := &seed.Input{Input: common}
	if seen != nil {
		in.Objects, in.Accounts = seen.ObjectsIn(in.Name), seen.AccountsIn(in.Name)
	}
	return in
}

// SetDeletionLikely passes lifecycle.Plan.DeletionLikely on to seeding. It is all that one job tells another without storing it.
func (v *View) SetDeletionLikely(key plan.Key, isLikely bool) {
	if isLikely {
		v.likelyDeletions.Store(key, struct{}{})
	} else if _, wasLikely := v.likelyDeletions.LoadAndDelete(key); wasLikely {
		v.Enqueue(Change{Key: key, Topic: Copies, Priority: plan.Normal})
	}
}

// ObservePullRetry is that job's Input for one namespace.
func (v *View) ObservePullRetry(key plan.Key) *pullretry.Input { return forPullRetry(v.observe(key)) }

func forPullRetry(common plan.Input, seen *cluster.Connection) *pullretry.Input {
	in := &pullretry.Input{Input: *forSeeding(common, seen)}
	if seen != nil {
		in.Pods = seen.EarlyPodsIn(in.Name)
	}
	return in
}

// HasEarlyPods reports whether a Pod in a namespace fails to pull.
func (v *View) HasEarlyPods(key plan.Key) bool {
	seen := v.lastSeen(key.Cluster)
	return seen != nil && len(seen.EarlyPodsIn(key.Namespace)) > 0
}

// ObserveAll is the Inputs of all jobs together, for a Forecast.
func (v *View) ObserveAll(key plan.Key) *forecast.State {
	common, seen := v.observe(key)
	pulls, sleeping := forPullRetry(common, seen), v.forSleep(common, seen)
	return &forecast.State{
		Input: *v.forLifecycle(common, seen), Accounts: pulls.Accounts, Pods: pulls.Pods,
		Workloads: sleeping.Workloads, Siblings: sleeping.Siblings,
	}
}
