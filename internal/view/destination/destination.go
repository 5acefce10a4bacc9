// Package destination follows one cluster that Berth seeds: its namespaces, the copies
// in them and their ServiceAccounts. It knows nothing of Argo CD's objects, and of a
// rule only what it writes.
package destination

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/view/feed"
)

// Listener is notified of what happens on a destination. Its methods must not block.
type Listener interface {
	// NamespaceSeen gets each state of a Namespace before the Destination shows it.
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
	// SleepQuotaChanged is called for any change of the ResourceQuota berth-sleep, Berth's own included.
	SleepQuotaChanged(namespace string, deleted bool)
	// StateChanged is called when something has become readable, or has stopped being so.
	StateChanged()
}

// Destination is one cluster. Its methods are safe for concurrent use.
type Destination struct {
	// Client writes to the cluster.
	Client      client.WithWatch
	Namespaces  *Namespaces
	SleepQuotas *SleepQuotas
	// Lister finds the kinds that Client does not know.
	Lister *kube.ObjectLister
	// Installation names this Berth in its marks. It is empty on the hub.
	Installation string

	group    *feed.Group
	listener Listener

	secrets, configMaps *kindFeeds
	// templateKinds are followed while a template has them, or an object from one is left.
	templateKinds *feed.OnDemand[schema.GroupVersionKind, *kindFeeds]
	// neededKinds are those that FollowTemplate has found readable since StopUnneeded. The one caller of both owns them.
	neededKinds []schema.GroupKind
	// firstLook are the kinds that are read at the start, for the objects of a template that was deleted meanwhile.
	firstLook atomic.Pointer[[]*kindFeeds]
	earlyPods *earlyPods
	// markedAccounts are the ServiceAccounts that hold an entry of Berth's.
	markedAccounts *accountFeed
	// allAccounts has every ServiceAccount, but only while a rule has a pull secret.
	allAccounts *feed.OnDemand[struct{}, *accountFeed]
}

// New makes a Destination whose feeds will run in group.
func New(c client.WithWatch, lister *kube.ObjectLister, installation string, group *feed.Group, listener Listener) *Destination {
	d := &Destination{
		Client: c, Namespaces: newNamespaces(c, installation, listener), Installation: installation,
		SleepQuotas: newSleepQuotas(c, listener), Lister: lister, group: group, listener: listener,
	}
	d.secrets, d.configMaps = d.newKindFeeds(manifest.Secret), d.newKindFeeds(manifest.ConfigMap)
	d.templateKinds = feed.NewOnDemand(group, d.newKindFeeds)
	d.templateKinds.Lingers = func(k *kindFeeds) bool {
		isReadInOtherVersion := slices.Contains(d.neededKinds, k.kind.GroupKind())
		return !isReadInOtherVersion && (len(k.copies.All()) > 0 || !k.copies.State().Answered())
	}
	d.earlyPods = newEarlyPods(d)
	d.markedAccounts = d.newMarkedAccountFeed()
	d.allAccounts = feed.NewOnDemand(group, func(struct{}) *accountFeed { return d.newAccountFeed("") })
	return d
}

// Start follows the cluster in the background until ctx ends.
func (d *Destination) Start(ctx context.Context) {
	var firstLook []*kindFeeds
	for _, kind := range []schema.GroupVersionKind{manifest.ResourceQuota, manifest.LimitRange, manifest.NetworkPolicy, manifest.RoleBinding, manifest.ServiceAccount} {
		firstLook = append(firstLook, d.templateKinds.Start(ctx, kind))
	}
	d.firstLook.Store(&firstLook)
	d.group.Run(ctx, d.Namespaces.feed, d.secrets, d.configMaps, d.markedAccounts, d.SleepQuotas)
}

// State covers all that is followed whatever the rules are.
func (d *Destination) State() feed.State {
	firstLook := d.firstLook.Load()
	hasLooked := firstLook != nil && d.SleepQuotas.State().Answered() &&
		!slices.ContainsFunc(*firstLook, func(k *kindFeeds) bool { return !k.copies.State().Answered() })
	return feed.CombineStates(d.Namespaces.State(), d.secrets.copies.State(), d.configMaps.copies.State(), d.markedAccounts.State(), feed.State{Listed: hasLooked})
}

// Err is why anything that is followed cannot be read. A kind that only a template has concerns that template alone.
func (d *Destination) Err() error {
	err := cmp.Or(d.State().Err, d.secrets.sameName.err(), d.configMaps.sameName.err())
	d.allAccounts.Each(func(f *accountFeed) { err = cmp.Or(err, f.State().Err) })
	return err
}

// Observe fills in an Input's namespace, which may be nil, and what Berth writes in it.
func (d *Destination) Observe(in *plan.Input) {
	in.Namespace = d.Namespaces.Get(in.Name)
	if !in.Namespace.Live() {
		return
	}
	in.Objects, in.Accounts, in.EarlyPods = d.objectsIn(in.Name), d.accountsIn(in.Name), d.earlyPods.in(in.Name)
	in.QuotaUnknown = !d.SleepQuotas.State().Listed
	in.Quota = d.SleepQuotas.Get(in.Name, v1alpha1.SleepQuota)
}
