package fleet

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/hub"
	"github.com/berth-dev/berth/internal/rule"
)

const (
	// A cluster that is Gone is remembered for this long, so that Berth can tell when it comes back rebuilt.
	goneMemory = 30 * 24 * time.Hour
	// maxGone is a limit because a tenant can register and delete clusters at will.
	maxGone = 100
)

// sync starts and stops the members, so that there is one for each registration that Berth serves.
func (f *Fleet) sync(ctx context.Context) {
	listed, read := f.options.Hub.ArgoCD.ListedRegistrations()
	if !read || f.hubUID() == "" || !f.stateMap.State().Listed || !f.seals.State().Listed {
		return
	}
	if !f.Loaded() {
		f.restore(f.stateMap.load(ctx))
	}
	wanted := f.wantedMembers(listed)
	for name, m := range f.members {
		if next := wanted[name]; next == nil || !next.sameLogin(m) {
			m.stop()
			delete(f.members, name)
		}
	}
	for name, m := range wanted {
		isNew := f.members[name] == nil
		f.update(name, func(c *Cluster) { f.register(c, m.registration, isNew) })
	}
	f.markGone(wanted)

	// Only now, since a member looks at the others to decide who gets a cluster.
	for name, m := range wanted {
		if f.members[name] == nil {
			f.members[name] = m
			m.start(ctx)
		}
		f.members[name].wake.Notify()
	}
	if !f.loaded.Swap(true) {
		f.stateMap.changed.Notify()
		f.options.Listener.FleetLoaded()
	}
}

// wantedMembers has one for each registration that Berth serves, by name.
func (f *Fleet) wantedMembers(listed []*hub.Registration) map[string]*member {
	config := f.options.Hub.ArgoCD.Config()
	wanted := map[string]*member{}
	for _, registration := range listed {
		if served, ok := config.ServedAt(registration.Server); !ok || served.SecretName != registration.SecretName {
			continue
		}
		m := newMember(f, registration)
		m.refusal = registration.WhyUnusable()
		if slices.ContainsFunc(listed, func(other *hub.Registration) bool {
			return other.Server == registration.Server && !bytes.Equal(other.Config, registration.Config)
		}) {
			m.refusal = "two cluster Secrets have its server and differ in config, and Argo CD may use either; delete one of them"
		}
		wanted[m.name] = m
	}
	return wanted
}

// restore brings back what an earlier process knew.
func (f *Fleet) restore(known []PersistedState) {
	clusters := map[string]*Cluster{}
	for _, persisted := range known {
		clusters[persisted.ID().String()] = &Cluster{PersistedState: persisted, Connecting: persisted.State != Gone}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.clusters.Store(&clusters)
}

// register ties a cluster to its registration. isNew says that no connection with these credentials has been tried.
func (f *Fleet) register(c *Cluster, registration *hub.Registration, isNew bool) {
	server := digestOf(registration.Server)
	if c.State == "" {
		// A registration that was only renamed keeps its past.
		if former := f.Get(f.Former(argocd.Destination{}, registration.Server)); former != nil {
			c.ServedUID, c.Replaced = former.ServedUID, former.Replaced
		}
	}
	if c.State == "" || c.State == Gone || c.Server != server {
		c.UID = ""
		c.setHealth(Health{State: Connecting, Message: "Berth is connecting to it"})
	}
	c.Project, c.Name, c.Server = registration.Project, registration.Name, server
	c.Registration, c.Connecting = registration.Cluster, c.Connecting || isNew
	c.Secret = corev1.ObjectReference{
		APIVersion: "v1", Kind: rule.KindSecret, Namespace: f.options.Settings.ArgoNamespace, Name: registration.SecretName, UID: registration.UID,
	}
}

// markGone handles the clusters that have no member, and forgets those that have been Gone for long.
func (f *Fleet) markGone(wanted map[string]*member) {
	var gone []*Cluster
	for name := range f.All() {
		if wanted[name] != nil {
			continue
		}
		f.update(name, func(c *Cluster) {
			c.setHealth(Health{State: Gone, Message: "its cluster Secret is gone, or --clusters no longer lists it"})
			c.Registration, c.Secret, c.Connection = argocd.Cluster{}, corev1.ObjectReference{}, nil
		})
		gone = append(gone, f.Get(name))
	}
	slices.SortFunc(gone, func(a, b *Cluster) int { return b.Since.Compare(a.Since) })
	for i, c := range gone {
		if i >= maxGone || time.Since(c.Since) > goneMemory {
			f.forget(c.ID().String())
		}
	}
}

func (f *Fleet) forget(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	clusters := maps.Clone(f.All())
	delete(clusters, name)
	f.clusters.Store(&clusters)
	f.stateMap.changed.Notify()
}
