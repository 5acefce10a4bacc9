package view

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/fleet"
	"github.com/berth-dev/berth/internal/plan"
)

// ErrDisconnected is for a step that was planned on a connection to a cluster which has since ended.
var ErrDisconnected = errors.New("the connection to the cluster has ended")

// Connection is that to a cluster, or nil if Berth is not connected to it. It always is to the hub.
func (v *View) Connection(name string) *cluster.Connection {
	if name == InCluster {
		return v.local
	}
	if c := v.Fleet.Get(name); c != nil && c.IsConnected() {
		return c.Connection.Connection
	}
	return nil
}

// ConnectionOf is the connection that an Input was read from. It fails if that has ended.
func (v *View) ConnectionOf(in *plan.Input) (*cluster.Connection, error) {
	if connection := v.Connection(in.Cluster.Name); connection != nil && connection.Number == in.Cluster.Connection {
		return connection, nil
	}
	return nil, ErrDisconnected
}

// lastSeen is a cluster as Berth last saw it, or nil.
func (v *View) lastSeen(name string) *cluster.Connection {
	if c := v.Fleet.Get(name); c != nil && c.Connection != nil {
		return c.Connection.Connection
	}
	return v.Connection(name)
}

// clusters are the names of the hub and of the other clusters.
func (v *View) clusters() []string {
	return slices.AppendSeq([]string{InCluster}, maps.Keys(v.Fleet.All()))
}

// IsConnected reports whether Berth can work on a cluster now.
func (v *View) IsConnected(name string) bool { return v.Connection(name) != nil }

// IsListed reports whether a cluster is the hub, or has a registration that --clusters lists.
func (v *View) IsListed(name string) bool {
	c := v.Fleet.Get(name)
	return name == InCluster || c != nil && c.State != fleet.Gone
}

// Namespace returns one as last seen, or nil.
func (v *View) Namespace(key plan.Key) *plan.Namespace {
	if connection := v.lastSeen(key.Cluster); connection != nil {
		return connection.Namespaces.Get(key.Namespace)
	}
	return nil
}

// Namespaces are those of the hub, and of every cluster that Berth is connected to.
func (v *View) Namespaces() iter.Seq2[plan.Key, *plan.Namespace] {
	connected := slices.DeleteFunc(v.clusters(), func(cluster string) bool { return !v.IsConnected(cluster) })
	return v.selectNamespaces(connected, (*cluster.Namespaces).All)
}

// selectNamespaces puts the same question to some clusters, as Berth last saw them.
func (v *View) selectNamespaces(clusters []string, query func(*cluster.Namespaces) []*plan.Namespace) iter.Seq2[plan.Key, *plan.Namespace] {
	return func(yield func(plan.Key, *plan.Namespace) bool) {
		for _, cluster := range clusters {
			connection := v.lastSeen(cluster)
			if connection == nil {
				continue
			}
			for _, ns := range query(connection.Namespaces) {
				if !yield(plan.Key{Cluster: cluster, Namespace: ns.Name}, ns) {
					return
				}
			}
		}
	}
}

func (v *View) claimedBy(application types.UID) iter.Seq2[plan.Key, *plan.Namespace] {
	return v.selectNamespaces(v.clusters(), func(n *cluster.Namespaces) []*plan.Namespace { return n.ClaimedBy(application) })
}

// Keys are those of the namespaces that exist or that an Application names. They are sorted, with the hub's first.
func (v *View) Keys() []plan.Key {
	keys := map[plan.Key]struct{}{}
	for key := range v.Namespaces() {
		keys[key] = struct{}{}
	}
	for _, app := range v.Hub.ArgoCD.Applications() {
		keys[v.DestinationKey(app)] = struct{}{}
	}
	return slices.SortedFunc(maps.Keys(keys), func(a, b plan.Key) int {
		return cmp.Or(cmp.Compare(a.OtherCluster(), b.OtherCluster()), cmp.Compare(a.Namespace, b.Namespace))
	})
}

// DestinationKey is the key under which an Application is planned. One for a cluster that Berth
// does not serve, and did not lately, is planned with the hub's namespace of that name, and refused there.
func (v *View) DestinationKey(app *argocd.Application) plan.Key {
	return plan.Key{Cluster: cmp.Or(v.clusterOf(app), InCluster), Namespace: app.Spec.Destination.Namespace}
}

// clusterOf is empty for a destination that is neither the hub nor in the Fleet.
func (v *View) clusterOf(app *argocd.Application) string {
	if !v.Fleet.Enabled() {
		return ""
	}
	config := v.Hub.ArgoCD.Config()
	server := config.ServerOf(app.Spec.Destination)
	if config.IsHub(server) {
		return InCluster
	}
	if registration, served := config.ServedAt(server); served {
		return registration.ID().String()
	}
	return v.Fleet.Former(app.Spec.Destination, server)
}

// ClustersHaveAnswered reports whether each other cluster has been read for the present rules, or has failed.
func (v *View) ClustersHaveAnswered() bool {
	return !slices.ContainsFunc(v.Fleet.Sorted(), func(c *fleet.Cluster) bool {
		return c.Connecting || c.IsConnected() && c.Connection.Rules().Snapshot != v.Rules()
	})
}

// ConnectedClusters says for each cluster that --clusters lists whether Berth is connected to it.
func (v *View) ConnectedClusters() map[string]bool {
	connected := map[string]bool{}
	for name, c := range v.Fleet.All() {
		if c.State != fleet.Gone {
			connected[name] = c.IsConnected()
		}
	}
	return connected
}

// LookForEarlyPods finds at once the Pods that came before their pull secret. The controller has no need to: it finds them within moments.
func (v *View) LookForEarlyPods(ctx context.Context) error {
	for _, cluster := range v.clusters() {
		if !v.IsConnected(cluster) {
			continue
		}
		if err := v.lastSeen(cluster).LookForEarlyPods(ctx); err != nil {
			return err
		}
	}
	return nil
}
