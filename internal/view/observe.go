package view

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/fleet"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// Observe is the planner's Input for one namespace.
func (v *View) Observe(key plan.Key) *plan.Input {
	in := v.observeDestination(key)
	v.addApplications(in)
	return in
}

// ObserveExpired is Observe as if the namespace's berth.dev/expires had just passed.
func (v *View) ObserveExpired(key plan.Key) *plan.Input {
	in := v.observeDestination(key)
	if in.Namespace != nil {
		in.Namespace = new(*in.Namespace)
		in.Namespace.Expires = in.Now
	}
	v.addApplications(in)
	return in
}

func (v *View) observeDestination(key plan.Key) *plan.Input {
	in := &plan.Input{Now: time.Now(), Policy: v.policy, Cluster: key.Cluster, Name: key.Namespace, Rules: v.Rules()}
	if key.Cluster == InCluster {
		v.local.Observe(in)
	} else {
		v.observeRemote(in)
	}
	return in
}

// observeRemote fills in the part of an Input that is on another cluster than the hub.
func (v *View) observeRemote(in *plan.Input) {
	aboutToChange := &plan.Outage{Kind: plan.Connecting}
	c := v.Fleet.Get(in.Cluster)
	if c == nil {
		in.Remote = &plan.Remote{Outage: aboutToChange}
		return
	}
	in.Remote = &plan.Remote{ID: c.ID(), Installation: v.Fleet.Installation(), Replaced: c.Replaced, Outage: c.Outage()}
	if c.Connection != nil {
		rules := c.Connection.Rules()
		in.Rules, in.Remote.Unwritable = rules.Snapshot, rules.Unwritable
		in.Remote.Created, in.Remote.Connection = c.Connection.Created, c.Connection.Number
		c.Connection.Observe(in)
		sealer, verifies := v.Fleet.Sealer(c.Connection)
		if ns := in.Namespace; verifies && ns != nil && ns.Record != nil && !sealer.Accepts(ns.RecordProof) {
			in.Namespace = new(*ns)
			in.Namespace.RecordIsUnsealed = true
		}
	}
	// The Fleet follows a change of the cluster Secret, or of the cluster behind it, a moment later.
	registration, served := v.Hub.ArgoCD.Config().ServedAt(c.Registration.Server)
	isOutdated := !served || registration.ID() != c.ID() || c.IsConnected() && c.Connection.ShowsAnotherCluster()
	if c.State != fleet.Gone && isOutdated {
		in.Remote.Outage = aboutToChange
	}
}

// addApplications fills in Argo CD's part of an Input. It stays empty for a namespace that has nothing to do with Argo CD.
func (v *View) addApplications(in *plan.Input) {
	argo := v.Hub.ArgoCD
	targeting, deployers := argo.Targeting(in.Name), argo.DeployingInto(in.Name)
	hasRecord := in.Namespace != nil && in.Namespace.Record != nil
	expires := in.Namespace != nil && !in.Namespace.Expires.IsZero()
	if len(targeting) == 0 && len(deployers) == 0 && !hasRecord && !expires {
		return
	}
	readable := argo.State().Listed && v.Fleet.Loaded()
	for _, app := range targeting {
		if v.DestinationKey(app) == in.Key() {
			in.Applications = append(in.Applications, v.describe(app, in.Key()))
		}
	}
	v.addFormerTargeters(in)
	in.OtherDeployingApps = slices.DeleteFunc(slices.Concat(deployers, targeting), func(app *argocd.Application) bool { return hasApplication(in, app.UID) })
	if len(targeting) > 0 || expires || hasRecord && len(in.Namespace.Record.AllClaims()) > 0 {
		in.AppStoredHere = v.firstAppStoredIn(in.Key())
	}
	v.addAppSets(in)
	v.addLastTerms(in)
	in.Argo = argo.Observe(readable, appNamespacesOf(in))
	in.Argo.Config = in.Argo.Config.On(v.Fleet.Site(in.Cluster))
}

// addLastTerms adds what the hub has stored of the Applications that target or claim a namespace on another cluster.
func (v *View) addLastTerms(in *plan.Input) {
	if in.Remote == nil {
		return
	}
	in.LastTerms = map[types.UID]record.LastTerms{}
	add := func(application types.UID) {
		if terms, isStored := v.Fleet.LastTerms(in.Cluster, application); isStored {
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

// addFormerTargeters adds the Applications that have a claim on the namespace, but have moved or are gone.
func (v *View) addFormerTargeters(in *plan.Input) {
	for _, claim := range in.Namespace.Claims() {
		if hasApplication(in, claim.UID) {
			continue
		}
		if app := v.Hub.ArgoCD.Claimant(claim); app != nil {
			in.Applications = append(in.Applications, v.describe(app, in.Key()))
		} else if last := v.Hub.ArgoCD.LastState(claim.UID); last != nil {
			gone := v.describe(last, in.Key())
			gone.Gone = true
			in.Applications = append(in.Applications, gone)
		}
	}
}

func hasApplication(in *plan.Input, uid types.UID) bool {
	return slices.ContainsFunc(in.Applications, func(app plan.Application) bool { return app.UID == uid })
}

func (v *View) describe(app *argocd.Application, here plan.Key) plan.Application {
	described := v.Hub.ArgoCD.Describe(app)
	cluster := v.clusterOf(app)
	described.OnOtherCluster = cluster != "" && cluster != here.Cluster
	described.LastClaim = v.lastClaims.get(app.UID)
	for key, ns := range v.claimedBy(app.UID) {
		if key != here && ns.Live() {
			described.ClaimsElsewhere = true
		}
		// A name that two registrations have, or none, is no proof of a move.
		if key == here && v.Hub.ArgoCD.Config().ServerOf(app.Spec.Destination) == "" {
			described.OnOtherCluster = false
		}
	}
	return described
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

// appNamespacesOf are the namespaces that an Input's Applications are stored in, or were.
func appNamespacesOf(in *plan.Input) []string {
	var names []string
	for _, app := range in.Applications {
		names = append(names, app.Namespace)
	}
	if in.Namespace != nil {
		for _, claim := range in.Namespace.Record.AllClaims() {
			names = append(names, claim.Namespace)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
