package view

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/fleet"
	"github.com/berth-dev/berth/internal/plan"
)

// observe is what every job knows of one namespace. It also returns where to find
// what is in the namespace, as last seen, or nil unless the namespace is live.
func (v *View) observe(key plan.Key) (plan.Input, *cluster.Connection) {
	in, seen := v.observeCluster(key)
	v.addApplications(&in)
	if !in.Namespace.Live() {
		return in, nil
	}
	return in, seen
}

func (v *View) observeCluster(key plan.Key) (in plan.Input, seen *cluster.Connection) {
	in = plan.Input{Now: time.Now(), Policy: v.policy, Name: key.Namespace, Rules: v.Rules()}
	if key.Cluster == InCluster {
		in.Cluster, in.Namespace = plan.Hub, v.local.Namespaces.Get(in.Name)
		return in, v.local
	}
	aboutToChange := &plan.Outage{Kind: plan.Connecting}
	c := v.Fleet.Get(key.Cluster)
	if c == nil {
		in.Cluster = plan.Cluster{Name: key.Cluster, Outage: aboutToChange}
		return in, nil
	}
	in.Cluster = plan.Cluster{Name: key.Cluster, ID: c.ID(), Installation: v.Fleet.Installation(), Replaced: c.Replaced, Outage: c.Outage()}
	if c.Connection != nil {
		rules := c.Connection.Rules()
		in.Rules, in.Cluster.Unwritable = rules.Snapshot, rules.Unwritable
		in.Cluster.Created, in.Cluster.Connection = c.Connection.Created, c.Connection.Number
		seen, in.Namespace = c.Connection.Connection, c.Connection.Namespaces.Get(in.Name)
		if ns := in.Namespace; ns != nil && ns.Record != nil && v.Fleet.IsUnsealed(c.Connection, ns.RecordProof) {
			in.Namespace = new(*ns)
			in.Namespace.RecordIsUnsealed = true
		}
	}
	// The Fleet follows a change of the cluster Secret, or of the cluster behind it, a moment later.
	registration, served := v.Hub.ArgoCD.Config().ServedAt(c.Registration.Server)
	isOutdated := !served || registration.ID() != c.ID() || c.IsConnected() && c.Connection.ShowsAnotherCluster()
	if c.State != fleet.Gone && isOutdated {
		in.Cluster.Outage = aboutToChange
	}
	return in, seen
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
	in.Argo = argo.Observe(readable, appNamespacesOf(in))
	in.Argo.Config = in.Argo.Config.On(v.Fleet.Site(in.Cluster.Name))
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
