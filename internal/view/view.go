// Package view is Berth's read side. It joins the hub and the destinations: it hands
// the planner one namespace's Input at a time, says which namespaces a change affects,
// and reads from the API server again before a step that cannot be undone.
package view

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/settings"
	"github.com/berth-dev/berth/internal/view/destination"
	"github.com/berth-dev/berth/internal/view/feed"
	"github.com/berth-dev/berth/internal/view/hub"
)

// InCluster names the destination that is the hub's own cluster. It is the only one that Berth serves.
const InCluster = "in-cluster"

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
}

// View follows the hub and the destinations. Its methods are safe for concurrent use.
type View struct {
	Hub *hub.Hub

	destinations map[string]*destination.Destination
	settings     *settings.Settings
	policy       *plan.Policy
	group        *feed.Group

	lastClaims lastClaims
	departures departures
	confirmer  *confirmer

	namespaceHandler atomic.Pointer[func(plan.Key, Urgency)]
	ruleHandler      atomic.Pointer[func(string)]
	// mayBeReady is notified whenever something more has been read.
	mayBeReady feed.Signal
	ready      chan struct{}
}

// New makes a View, which reads nothing until it is started.
func New(options Options) *View {
	v := &View{
		settings: options.Settings, policy: options.Settings.Policy(), group: &feed.Group{Resync: options.Resync},
		mayBeReady: feed.NewSignal(), ready: make(chan struct{}),
	}
	local := destination.New(options.Client, options.Lister, v.group, destinationListener{view: v, cluster: InCluster})
	v.destinations = map[string]*destination.Destination{InCluster: local}
	v.Hub = hub.New(hub.Options{
		Client: options.Client, Settings: options.Settings, Group: v.group,
		Namespaces: local.Namespaces, Targets: local, Listener: hubListener{view: v},
		WaitForRecreatedSources: options.WaitForRecreatedSources,
	})
	v.confirmer = newConfirmer(v.refreshArgoCD, func(key plan.Key) { v.enqueue(key, Urgent) })
	return v
}

// Start follows the clusters until ctx ends.
func (v *View) Start(ctx context.Context) error {
	for _, d := range v.destinations {
		d.Start(ctx)
	}
	v.Hub.Start(ctx)
	v.group.Go(func() { v.confirmer.run(ctx) })

	for v.mayBeReady.Wait(ctx) {
		if v.destinationState().Listed && v.Hub.Loaded() {
			close(v.ready)
			break
		}
	}
	for v.group.Resync > 0 && feed.Sleep(ctx, v.group.Resync) {
		v.enqueueAll(Bulk)
	}
	v.group.Wait()
	return nil
}

// NeedLeaderElection is false, so that a standby is ready to act at once.
func (v *View) NeedLeaderElection() bool { return false }

// Ready is closed once everything has been read.
func (v *View) Ready() <-chan struct{} { return v.ready }

// Err is why part of a cluster cannot be read.
func (v *View) Err() error {
	for _, d := range v.destinations {
		if err := d.Err(); err != nil {
			return err
		}
	}
	return v.Hub.Err()
}

func (v *View) destinationState() feed.State {
	state := feed.State{Listed: true}
	for _, d := range v.destinations {
		state = feed.CombineStates(state, d.State())
	}
	return state
}

// Destination is the cluster that a key of this View names.
func (v *View) Destination(cluster string) *destination.Destination { return v.destinations[cluster] }

// Rules are the rules as they now stand.
func (v *View) Rules() *rule.Snapshot { return v.Hub.Rules.Current() }

// Namespace returns one, or nil.
func (v *View) Namespace(key plan.Key) *plan.Namespace {
	if d := v.destinations[key.Cluster]; d != nil {
		return d.Namespaces.Get(key.Namespace)
	}
	return nil
}

// Namespaces are those of every destination.
func (v *View) Namespaces() iter.Seq2[plan.Key, *plan.Namespace] {
	return v.selectNamespaces((*destination.Namespaces).All)
}

// selectNamespaces puts the same question to every destination.
func (v *View) selectNamespaces(query func(*destination.Namespaces) []*plan.Namespace) iter.Seq2[plan.Key, *plan.Namespace] {
	return func(yield func(plan.Key, *plan.Namespace) bool) {
		for cluster, d := range v.destinations {
			for _, ns := range query(d.Namespaces) {
				if !yield(plan.Key{Cluster: cluster, Namespace: ns.Name}, ns) {
					return
				}
			}
		}
	}
}

func (v *View) claimedBy(application types.UID) iter.Seq2[plan.Key, *plan.Namespace] {
	return v.selectNamespaces(func(n *destination.Namespaces) []*plan.Namespace { return n.ClaimedBy(application) })
}

// Keys are those of the namespaces that exist or that an Application names, sorted.
func (v *View) Keys() []plan.Key {
	keys := map[plan.Key]struct{}{}
	for key := range v.Namespaces() {
		keys[key] = struct{}{}
	}
	for _, app := range v.Hub.ArgoCD.Applications() {
		keys[destinationKey(app)] = struct{}{}
	}
	return slices.SortedFunc(maps.Keys(keys), func(a, b plan.Key) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Namespace, b.Namespace))
	})
}

// destinationKey is the key under which an Application is planned. One for a cluster
// that Berth does not serve is planned with the local namespace of that name, and refused there.
func destinationKey(app *argocd.Application) plan.Key {
	return LocalKey(app.Spec.Destination.Namespace)
}
