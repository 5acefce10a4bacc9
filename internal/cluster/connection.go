// Package cluster follows one cluster that Berth serves, be it the hub or any other: its namespaces, and what
// Berth writes in them. It knows nothing of Argo CD's objects, and of a rule only what it writes.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/seed"
	"github.com/berth-dev/berth/internal/sleep/workloads"
)

// Listener is notified of what happens on a cluster. Its methods must not block.
type Listener interface {
	// NamespaceSeen gets each state of a Namespace before the Connection shows it.
	NamespaceSeen(ns *plan.Namespace)
	// NamespaceChanged gets nil as before for a new Namespace, and as after for one that is gone.
	NamespaceChanged(before, after *plan.Namespace)
	// ObjectChanged is called when someone else changes a copy, or an object under a copy's name.
	// isCopy says that it is a copy, or was one before the change.
	ObjectChanged(namespace string, key seed.Key, isCopy bool)
	// AccountChanged is called when someone else creates, changes or deletes a ServiceAccount.
	AccountChanged(namespace string, created bool)
	// EarlyPodsChanged is called when a Pod starts or stops failing to pull, or Berth has written what it may lack.
	EarlyPodsChanged(namespace string)
	// SleepChanged is called for any change of the ResourceQuota berth-sleep, Berth's own included,
	// and for one of an EndpointSlice that can matter to sleep.
	SleepChanged(namespace string)
	// StateChanged is called when something has become readable, or has stopped being so.
	StateChanged()
}

// Options are what a Connection is built from.
type Options struct {
	// Client writes to the cluster.
	Client client.WithWatch
	// Lister finds the kinds that Client does not know.
	Lister *kube.ObjectLister
	// Installation names this Berth in its marks. It is empty on the hub.
	Installation string
	// Number tells one Connection to a cluster from the next.
	Number uint64
	// UID is that of the cluster's kube-system. It is empty for the hub, which cannot be swapped under a running Berth.
	UID types.UID
	// NothingSleeps is set in selector mode, whose role may not look for the waker.
	NothingSleeps bool
	// Sealer is for the records there. It is nil on the hub, where the admission policy is a part of the install.
	Sealer func() *record.Sealer
}

// Connection is one unbroken time of working on a cluster. Its methods are safe for concurrent use.
type Connection struct {
	Options
	Namespaces  *Namespaces
	SleepQuotas *workloads.Quotas
	Turns       Turns

	group    *cache.Group
	listener Listener

	secrets, configMaps *kindCaches
	// templateKinds are followed while a template has them, or an object from one is left.
	templateKinds *cache.OnDemand[schema.GroupVersionKind, *kindCaches]
	// neededKinds are those that FollowTemplate has found readable since StopUnneeded. The one caller of both owns them.
	neededKinds []schema.GroupKind
	// startupKinds are the kinds that are read at the start, for the objects of a template that was deleted meanwhile.
	startupKinds atomic.Pointer[[]*kindCaches]
	earlyPods    *earlyPods
	waker        *wakerFollower
	// markedAccounts are the ServiceAccounts that hold an entry of Berth's.
	markedAccounts *accountCache
	// allAccounts has every ServiceAccount, but only while a rule has a pull secret.
	allAccounts *cache.OnDemand[struct{}, *accountCache]
}

// New makes a Connection whose caches will run in group.
func New(options Options, group *cache.Group, listener Listener) *Connection {
	conn := &Connection{
		Options: options, Turns: NewTurns(),
		SleepQuotas: workloads.NewQuotas(options.Client, listener.SleepChanged, listener.StateChanged), group: group, listener: listener,
	}
	conn.waker = newWakerFollower(conn)
	conn.Namespaces = newNamespaces(options.Client, options.Installation, listener, conn.waker.lookNow)
	conn.secrets, conn.configMaps = conn.newKindCaches(manifest.Secret), conn.newKindCaches(manifest.ConfigMap)
	conn.templateKinds = cache.NewOnDemand(group, conn.newKindCaches)
	conn.templateKinds.KeepRunning = func(k *kindCaches) bool {
		isReadInOtherVersion := slices.Contains(conn.neededKinds, k.kind.GroupKind())
		return !isReadInOtherVersion && (len(k.copies.All()) > 0 || !k.copies.State().Answered())
	}
	conn.earlyPods = newEarlyPods(conn)
	conn.markedAccounts = conn.newMarkedAccountCache()
	conn.allAccounts = cache.NewOnDemand(group, func(struct{}) *accountCache { return conn.newAccountCache("") })
	return conn
}

// Start follows the cluster in the background until ctx ends.
func (conn *Connection) Start(ctx context.Context) {
	var startupKinds []*kindCaches
	for _, kind := range []schema.GroupVersionKind{manifest.ResourceQuota, manifest.LimitRange, manifest.NetworkPolicy, manifest.RoleBinding, manifest.ServiceAccount} {
		startupKinds = append(startupKinds, conn.templateKinds.Start(ctx, kind))
	}
	conn.startupKinds.Store(&startupKinds)
	conn.group.Run(ctx, conn.Namespaces.cache, conn.secrets, conn.configMaps, conn.markedAccounts, conn.SleepQuotas, conn.waker)
}

// State covers all that is followed whatever the rules are.
func (conn *Connection) State() cache.State {
	startupKinds := conn.startupKinds.Load()
	hasLooked := startupKinds != nil && conn.SleepQuotas.State().Answered() && conn.waker.hasAnswered() &&
		!slices.ContainsFunc(*startupKinds, func(k *kindCaches) bool { return !k.copies.State().Answered() })
	return cache.CombineStates(conn.Namespaces.State(), conn.secrets.copies.State(), conn.configMaps.copies.State(), conn.markedAccounts.State(), cache.State{Listed: hasLooked})
}

// Err is why anything that is followed cannot be read. A kind that only a template has concerns that template alone.
func (conn *Connection) Err() error {
	err := cmp.Or(conn.State().Err, conn.secrets.sameName.err(), conn.configMaps.sameName.err())
	conn.allAccounts.Each(func(f *accountCache) { err = cmp.Or(err, f.State().Err) })
	return err
}

// ErrReplaced says that a Connection's server now is another cluster.
var ErrReplaced = errors.New("the registration leads to another cluster than before")

// Verify asks the server whether it still is the same cluster. After a rebuild, reads and
// watches can bring the new cluster's objects before a probe has seen its kube-system.
func (conn *Connection) Verify(ctx context.Context) error {
	if conn.UID == "" {
		return nil
	}
	system, err := conn.Namespaces.Refresh(ctx, metav1.NamespaceSystem)
	if err == nil && system.LiveUID() != conn.UID {
		return ErrReplaced
	}
	return err
}
