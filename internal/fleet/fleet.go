// Package fleet connects to the other clusters that Berth serves. It decides which registration
// gets which cluster, keeps a Connection for each that it is connected to, and knows why it is not to the rest.
package fleet

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/hub"
	"github.com/berth-dev/berth/internal/login"
	"github.com/berth-dev/berth/internal/settings"
)

// Listener is notified of what happens to the clusters. Its methods must not block.
type Listener interface {
	// ClusterChanged gets nil as before for a new cluster.
	ClusterChanged(before, after *Cluster)
	// ClusterRulesChanged is called when a connected cluster has caught up with the hub's rules.
	ClusterRulesChanged(cluster string, before, after *Rules)
	// FleetLoaded is called once, when all clusters are known. None need have answered yet.
	FleetLoaded()
	// ClusterListener is for the changes on one cluster.
	ClusterListener(name string) cluster.Listener
}

// Options are what a Fleet is built from.
type Options struct {
	Hub *hub.Hub
	// HubNamespaces tell the hub's UID.
	HubNamespaces *cluster.Namespaces
	Settings      *settings.Settings
	Group         *cache.Group
	Listener      Listener
	Clients       ClientOptions
}

// ClientOptions shape the clients for the other clusters.
type ClientOptions struct {
	UserAgent string
	// GuardWrites, if it is set, keeps a replica that does not lead from writing.
	GuardWrites func(*rest.Config) *rest.Config
	// Impatient takes the first failure for an outage. It is for a command, which cannot wait for a second try.
	Impatient bool
}

// Fleet is the clusters that --clusters lists, and those that it lately did. Its methods are safe for concurrent use.
type Fleet struct {
	options  Options
	stateMap *stateMap
	seals    *seals
	logins   *login.Limiter
	outdated cache.Signal
	loaded   atomic.Bool
	// connections numbers them.
	connections atomic.Uint64

	// mu is held for each change. Readers need only clusters, whose map is replaced and never changed.
	mu       sync.Mutex
	clusters atomic.Pointer[map[string]*Cluster]

	// members belong to the goroutine that follows the registrations.
	members map[string]*member
}

// New makes a Fleet, which connects to nothing until it is started.
func New(options Options) *Fleet {
	f := &Fleet{options: options, logins: login.NewLimiter(), outdated: cache.NewSignal(), members: map[string]*member{}}
	f.stateMap = newStateMap(options.Hub.Client, options.Settings.Namespace, f.Resync)
	f.seals = newSeals(options.Hub.Client, options.Settings.Namespace, f.stateMap.changed, f.Resync)
	f.clusters.Store(&map[string]*Cluster{})
	f.loaded.Store(!f.Enabled())
	return f
}

// Enabled reports whether --clusters lists anything.
func (f *Fleet) Enabled() bool {
	return f.options.Settings.ArgoCD && len(f.options.Settings.Clusters) > 0
}

// Start follows the registrations in the background until ctx ends.
func (f *Fleet) Start(ctx context.Context) {
	if !f.Enabled() {
		return
	}
	f.options.Group.Run(ctx, f.stateMap, f.seals)
	f.options.Group.Go(func() {
		for f.outdated.Wait(ctx) {
			f.sync(ctx)
		}
	})
}

// Resync is to be called when the registrations or the rules may have changed. It does not wait.
func (f *Fleet) Resync() { f.outdated.Notify() }

// Loaded reports whether All is complete.
func (f *Fleet) Loaded() bool { return f.loaded.Load() }

// Get returns one cluster, or nil.
func (f *Fleet) Get(name string) *Cluster { return f.All()[name] }

// All are the clusters by name. The map must not be changed.
func (f *Fleet) All() map[string]*Cluster { return *f.clusters.Load() }

// Sorted are the clusters in the order of their names.
func (f *Fleet) Sorted() []*Cluster {
	return slices.SortedFunc(maps.Values(f.All()), func(a, b *Cluster) int { return cmp.Compare(a.ID().String(), b.ID().String()) })
}

// Installation names this Berth on the other clusters.
func (f *Fleet) Installation() string {
	return cmp.Or(f.options.Settings.InstallationID, string(f.hubUID()))
}

func (f *Fleet) hubUID() types.UID {
	return f.options.HubNamespaces.Get(metav1.NamespaceSystem).LiveUID()
}

// Former is the name of the cluster that a destination used to mean, or empty. server is what it resolves to now, if anything.
func (f *Fleet) Former(target argocd.Destination, server string) (name string) {
	var latest time.Time
	for candidate, c := range f.All() {
		meant := server == "" && target.Server == "" && c.Name == target.Name || server != "" && c.Server == digestOf(server)
		if meant && (name == "" || cmp.Or(c.Since.Compare(latest), cmp.Compare(candidate, name)) > 0) {
			name, latest = candidate, c.Since
		}
	}
	return name
}

// Site describes the hub or another cluster, with the other registrations that lead there.
// One that has never told its UID may turn out to.
func (f *Fleet) Site(name string) argocd.Site {
	var site argocd.Site
	uid := f.hubUID()
	if c := f.Get(name); c != nil {
		site.Server, uid = c.Registration.Server, c.ServedUID
	}
	for other, c := range f.All() {
		isAlias := c.UID == uid || c.UID == ""
		if other != name && c.State != Gone && isAlias {
			site.Aliases = append(site.Aliases, c.Registration.Server)
		}
	}
	return site
}

// update changes one cluster, which need not exist yet. change may look at the others: none changes meanwhile.
func (f *Fleet) update(name string, change func(*Cluster)) {
	f.mu.Lock()
	before, after := f.Get(name), &Cluster{}
	if before != nil {
		*after = *before
	}
	change(after)
	changed := before == nil || before.Connecting != after.Connecting || before.Connection != after.Connection ||
		!reflect.DeepEqual(before.PersistedState, after.PersistedState)
	clusters := maps.Clone(f.All())
	clusters[name] = after
	f.clusters.Store(&clusters)
	f.mu.Unlock()

	if changed {
		f.stateMap.changed.Notify()
		f.options.Listener.ClusterChanged(before, after)
	}
}
