package view

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/view/destination"
	"github.com/berth-dev/berth/internal/view/fleet"
)

// Observe is the planner's Input for one namespace.
func (v *View) Observe(key plan.Key) *plan.Input {
	in := &plan.Input{Now: time.Now(), Policy: v.policy, Cluster: key.Cluster, Name: key.Namespace, Rules: v.Rules()}
	if key.Cluster == InCluster {
		in.Namespace, in.Objects, in.Accounts = v.local.Observe(key.Namespace)
		in.EarlyPods = v.local.EarlyPods(key.Namespace)
	} else {
		v.observeRemote(in)
	}
	v.addApplications(in)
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
		in.EarlyPods = c.Connection.EarlyPods(in.Name)
		in.Namespace, in.Objects, in.Accounts = c.Connection.Observe(in.Name)
	}
	// The Fleet follows a change of the cluster Secret, or of the cluster behind it, a moment later.
	registration, served := v.Hub.ArgoCD.Installation().ServedAt(c.Registration.Server)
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
	if len(targeting) == 0 && len(deployers) == 0 && !hasRecord {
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
	if len(targeting) > 0 || hasRecord && in.Namespace.Record.Active() {
		in.AppStoredHere = v.firstAppStoredIn(in.Key())
	}
	v.addAppSets(in)
	in.Argo = argo.Observe(readable, appNamespacesOf(in))
	in.Argo.Installation = in.Argo.Installation.On(v.Fleet.Site(in.Cluster))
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
		if key == here && v.Hub.ArgoCD.Installation().ServerOf(app.Spec.Destination) == "" {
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

// Unabridge reads the objects of which a Plan needs to know more, and puts them into its Input.
func (v *View) Unabridge(ctx context.Context, in *plan.Input, keys []seed.Key) error {
	ctx, cancel := context.WithTimeout(ctx, v.policy.RequestTimeout())
	defer cancel()
	d, err := v.DestinationOf(in)
	if err != nil {
		return err
	}
	for _, abridged := range in.Objects {
		if !slices.Contains(keys, abridged.Key()) {
			continue
		}
		object, err := d.ReadUnabridged(ctx, abridged)
		if err != nil {
			return err
		}
		in.Objects = slices.DeleteFunc(slices.Clone(in.Objects), func(o *seed.Object) bool { return o == abridged })
		if object != nil {
			in.Objects = append(in.Objects, object)
		}
	}
	return nil
}

// Forecast is every step that the controller would take from an Input, and the Input after them.
func (v *View) Forecast(ctx context.Context, in *plan.Input) (steps plan.Plan, after plan.Input, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in Berth keeps it from planning namespace %s; please report it: %v", in.Name, cause)
		}
	}()
	listContents := func(query plan.ContentsQuery) (contents plan.Contents) {
		var d *destination.Destination
		if err == nil {
			d, err = v.DestinationOf(in)
		}
		if err == nil {
			contents, err = d.Contents(ctx, in.Name, query)
		}
		return contents
	}
	steps, after = plan.Forecast(*in, listContents)
	if err != nil || len(steps.Abridged) == 0 {
		return steps, after, err
	}
	unabridged := *in
	err = v.Unabridge(ctx, &unabridged, steps.Abridged)
	steps, after = plan.Forecast(unabridged, listContents)
	return steps, after, err
}
