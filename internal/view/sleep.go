package view

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/sleep"
)

// ObserveSleep is that job's Input for one namespace, without the Traffic.
func (v *View) ObserveSleep(key plan.Key) *sleep.Input { return v.forSleep(v.observe(key)) }

func (v *View) forSleep(common plan.Input, seen *cluster.Connection) *sleep.Input {
	in := &sleep.Input{Input: common}
	if seen == nil {
		return in
	}
	in.Quota, in.QuotaUnknown = seen.SleepQuotas.Get(in.Name, v1alpha1.SleepQuota), !seen.SleepQuotas.State().Listed
	in.Waker, in.Slices = seen.Waker(), seen.SlicesIn(in.Name)
	for _, app := range in.Applications {
		if in.Namespace.IsClaimedBy(app.UID) && sleep.MaxAwake(&app) > 0 {
			in.Siblings = slices.DeleteFunc(v.competitors(app.AppSet), func(other sleep.Sibling) bool { return other.Key == in.Key() })
			in.Siblings = append(in.Siblings, v.unseenCompetitors(app.AppSet)...)
			break
		}
	}
	return in
}

// competitors are the namespaces that a set's Applications claim, as Berth last saw them.
func (v *View) competitors(set *argocd.ApplicationSet) (all []sleep.Sibling) {
	now := time.Now()
	for key, ns := range v.namespacesOf(set) {
		if ns.Live() && len(ns.Claims()) > 0 {
			all = append(all, sleep.ReadSibling(key, ns, now))
		}
	}
	return all
}

// unseenCompetitors stand for a set's Applications on the clusters that Berth has yet to read.
func (v *View) unseenCompetitors(set *argocd.ApplicationSet) (unseen []sleep.Sibling) {
	if !slices.ContainsFunc(v.clusters(), func(name string) bool { return v.lastSeen(name) == nil }) {
		return nil
	}
	for _, app := range v.Hub.ArgoCD.GeneratedBy(set) {
		if key := v.DestinationKey(app); v.lastSeen(key.Cluster) == nil {
			unseen = append(unseen, sleep.Sibling{Key: key, IsUnseen: true})
		}
	}
	return unseen
}

// enqueueCompetitors is for a namespace that has changed. If it has risen under its set's cap, an awake one may have lost its place.
func (v *View) enqueueCompetitors(before, after *plan.Namespace) {
	if !after.Live() || len(after.Claims()) == 0 || after.Record.IsDrainingOrAsleep() {
		return
	}
	now := time.Now()
	if len(before.Claims()) > 0 && sleep.ReadSibling(plan.Key{}, before, now) == sleep.ReadSibling(plan.Key{}, after, now) {
		return
	}
	claim := after.Claims()[0]
	if claim.AppSet == nil {
		return
	}
	set := v.Hub.ArgoCD.AppSet(claim.Namespace, claim.AppSet.Name)
	if set == nil || !sleep.MayHaveCap(set) {
		return
	}
	for _, other := range v.competitors(set) {
		if other.IsAwake {
			v.Enqueue(Change{Key: other.Key, Topic: Sleep, Priority: plan.Bulk})
		}
	}
}

// EnqueueAwake enqueues each namespace that may sleep and is awake.
func (v *View) EnqueueAwake() {
	for key, ns := range v.Namespaces() {
		if ns.MaySleep() && !ns.Record.IsDrainingOrAsleep() {
			v.Enqueue(Change{Key: key, Topic: Sleep, Priority: plan.Bulk})
		}
	}
}

// Caps has an entry for each set with berth.dev/max-awake, by name.
func (v *View) Caps() []sleep.Cap {
	caps := []sleep.Cap{}
	for _, set := range v.Hub.ArgoCD.AppSets() {
		if !sleep.MayHaveCap(set) {
			continue
		}
		entry := sleep.Cap{ApplicationSet: set.Namespace + "/" + set.Name}
		for _, app := range v.Hub.ArgoCD.GeneratedBy(set) {
			entry.MaxAwake = max(entry.MaxAwake, sleep.MaxAwake(&plan.Application{Application: app, AppSet: set}))
		}
		for _, competitor := range v.competitors(set) {
			entry.Namespaces++
			if competitor.IsAwake {
				entry.Awake++
			}
		}
		if entry.MaxAwake > 0 {
			caps = append(caps, entry)
		}
	}
	slices.SortFunc(caps, func(a, b sleep.Cap) int { return cmp.Compare(a.ApplicationSet, b.ApplicationSet) })
	return caps
}

// Wakers has the waker of each connected cluster that has one.
func (v *View) Wakers() map[string]*sleep.Waker {
	wakers := map[string]*sleep.Waker{}
	for _, name := range v.clusters() {
		if connection := v.Connection(name); connection != nil {
			if waker := connection.Waker(); waker != nil {
				wakers[name] = waker
			}
		}
	}
	return wakers
}
