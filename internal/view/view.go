// Package view is Berth's read side. It joins the hub and the clusters: it hands each job's
// planner one namespace's Input at a time, says which namespaces a change affects,
// and reads from the API server again before a step that cannot be undone.
package view

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/fleet"
	"github.com/berth-dev/berth/internal/hub"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/settings"
)

// InCluster names the hub among the clusters.
const InCluster = v1alpha1.InCluster

// LocalKey is the key of a namespace on the hub's own cluster.
func LocalKey(namespace string) plan.Key { return plan.Key{Cluster: InCluster, Namespace: namespace} }

// Options are what a View is built from.
type Options struct {
	Client   client.WithWatch
	Lister   *kube.ObjectLister
	Settings *settings.Settings
	// Resync is how often everything is read and checked again, or zero for never.
	Resync time.Duration
	// WaitForRecreatedSources is explained in hub.Options.
	WaitForRecreatedSources bool
	// OtherClusters shapes the clients for the clusters that the Settings list.
	OtherClusters fleet.ClientOptions
}

// View follows the hub and the clusters. Its methods are safe for concurrent use.
type View struct {
	Hub   *hub.Hub
	Fleet *fleet.Fleet

	// local is the hub's own cluster.
	local    *cluster.Connection
	settings *settings.Settings
	policy   *plan.Policy
	group    *cache.Group

	lastClaims lastClaims
	// likelyDeletions has a plan.Key for each namespace that is about to be deleted.
	likelyDeletions sync.Map
	confirmer       *confirmer
	reviews         *utilcache.Expiring

	namespaceHandler atomic.Pointer[func(Change)]
	ruleHandler      atomic.Pointer[func(string)]
	// mayBeReady is notified whenever something more has been read.
	mayBeReady cache.Signal
	ready      chan struct{}
}

// New makes a View, which reads nothing until it is started.
func New(options Options) *View {
	v := &View{
		settings: options.Settings, policy: options.Settings.Policy(), group: &cache.Group{Resync: options.Resync},
		reviews: utilcache.NewExpiring(), mayBeReady: cache.NewSignal(), ready: make(chan struct{}),
	}
	local := cluster.Options{Client: options.Client, Lister: options.Lister, NothingSleeps: !options.Settings.ArgoCD}
	v.local = cluster.New(local, v.group, clusterListener{view: v, cluster: InCluster})
	v.Hub = hub.New(hub.Options{
		Client: options.Client, Settings: options.Settings, Group: v.group,
		Namespaces: v.local.Namespaces, Targets: v.local, Listener: hubListener{view: v},
		WaitForRecreatedSources: options.WaitForRecreatedSources,
	})
	v.Fleet = fleet.New(fleet.Options{
		Hub: v.Hub, HubNamespaces: v.local.Namespaces, Settings: options.Settings, Group: v.group,
		Listener: fleetListener{view: v}, Clients: options.OtherClusters,
	})
	v.confirmer = newConfirmer(v.refreshArgoCD, func(key plan.Key) { v.Enqueue(Change{Key: key, Topic: Teardown, Priority: plan.Normal}) })
	return v
}

// Start follows the clusters until ctx ends.
func (v *View) Start(ctx context.Context) error {
	v.local.Start(ctx)
	v.Hub.Start(ctx)
	v.Fleet.Start(ctx)
	v.group.Go(func() { v.confirmer.run(ctx) })

	for v.mayBeReady.Wait(ctx) {
		knowsClusters := v.Fleet.Loaded() || !v.Hub.ArgoCD.State().Listed
		if v.local.State().Listed && v.Hub.Loaded() && knowsClusters {
			close(v.ready)
			break
		}
	}
	for v.group.Resync > 0 && cache.Sleep(ctx, v.group.Resync) {
		v.enqueueAll(plan.Bulk)
	}
	v.group.Wait()
	return nil
}

// NeedLeaderElection is false, so that a standby is ready to act at once.
func (v *View) NeedLeaderElection() bool { return false }

// Ready is closed once everything on the hub has been read. It waits for no other cluster.
func (v *View) Ready() <-chan struct{} { return v.ready }

// Err is why part of the hub cannot be read.
func (v *View) Err() error { return cmp.Or(v.local.Err(), v.Hub.Err()) }

// Rules are the rules as they now stand.
func (v *View) Rules() *rule.Snapshot { return v.Hub.Rules.Current() }
