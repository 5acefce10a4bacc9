package fleet

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/rule"
)

// Connection is one to another cluster than the hub. It reads everything afresh, and none of its clients sends anything once it has ended.
type Connection struct {
	*cluster.Connection
	// Created is when the cluster's kube-system was.
	Created time.Time

	rules atomic.Pointer[Rules]
}

// Rules are the hub's, as they stand on one cluster.
type Rules struct {
	*rule.Snapshot
	// Unwritable says, by rule ID, why a template cannot be written there.
	Unwritable map[string]*rule.Problem
}

// Rules are the hub's, but only once all that could be in their way on this cluster has been read.
func (c *Connection) Rules() *Rules { return c.rules.Load() }

// ShowsAnotherCluster reports whether the Namespaces have been read from a cluster that has since taken this one's place.
func (c *Connection) ShowsAnotherCluster() bool {
	return c.Namespaces.Get(metav1.NamespaceSystem).LiveUID() != c.UID
}

// connect checks a cluster, and then serves it for as long as it can. The error says why that has ended.
func (m *member) connect(ctx context.Context, access *access, resync time.Duration) (wasConnected bool, err error) {
	if err := access.login(ctx); err != nil {
		return false, err
	}
	system, err := access.identify(ctx)
	identified := err == nil
	if identified || apierrors.IsForbidden(err) {
		err = cmp.Or(access.checkRights(ctx), err)
	}
	if err == nil {
		err = m.takeCluster(ctx, system.UID)
	} else if identified {
		// Applications on a refused registration still use the namespaces of the cluster that it leads to.
		m.fleet.update(m.name, func(c *Cluster) { c.UID = system.UID })
	}
	if err != nil {
		return false, err
	}

	group := &cache.Group{Resync: resync}
	defer group.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	requests := &traffic{ended: ctx, watchOpened: cache.NewSignal()}
	connection, err := m.newConnection(access, system, requests, group)
	if err != nil {
		return false, err
	}
	connection.Start(ctx)
	group.Go(func() { end(access.probe(ctx, system.UID, requests)) })

	for m.wake.Wait(ctx) {
		if err := connection.Err(); err != nil {
			end(err)
			break
		}
		m.followRules(ctx, connection)
	}
	wasConnected = connection.Rules() != nil
	if wasConnected {
		m.fleet.update(m.name, func(c *Cluster) { c.Connecting = true })
	}
	// A withdrawn right shows in a list or a watch too. The next attempt names it.
	return wasConnected && !apierrors.IsForbidden(context.Cause(ctx)), context.Cause(ctx)
}

func (m *member) newConnection(access *access, system *corev1.Namespace, requests *traffic, group *cache.Group) (*Connection, error) {
	config := rest.CopyConfig(access.config)
	config.Wrap(requests.wrap)
	if guard := access.options.GuardWrites; guard != nil {
		config = guard(config)
	}
	c, clientErr := kube.NewClient(config)
	lister, listerErr := kube.NewObjectLister(config)
	if err := errors.Join(clientErr, listerErr); err != nil {
		return nil, err
	}
	f := m.fleet
	listener := wakingListener{Listener: f.options.Listener.ClusterListener(m.name), wake: m.wake}
	options := cluster.Options{
		Client: c, Lister: lister, Installation: f.Installation(), Number: f.connections.Add(1), UID: system.UID,
		Sealer: func() *record.Sealer { return f.seals.get(system.UID).Sealer },
	}
	return &Connection{Connection: cluster.New(options, group, listener), Created: system.CreationTimestamp.Time}, nil
}

// followRules gives a connection the hub's latest rules once it has read enough for them. The first time, that makes the cluster Connected.
func (m *member) followRules(ctx context.Context, connection *Connection) {
	f := m.fleet
	before, after := connection.Rules(), &Rules{Snapshot: f.options.Hub.Rules.Current(), Unwritable: map[string]*rule.Problem{}}
	hasRead := connection.State().Listed
	for _, r := range after.Rules {
		switch {
		case r.Targets == nil || !r.Targets.SelectsCluster(m.registration.ID()):
		case r.Template == nil:
			hasRead = connection.FollowTargetsOf(ctx, r).Listed && hasRead
		case r.Problem == nil:
			loading, problem := connection.FollowTemplate(ctx, r)
			hasRead = hasRead && !loading
			if problem != nil {
				after.Unwritable[r.ID] = problem
			}
		}
	}
	if !hasRead || after.Revision == 0 {
		return
	}
	connection.rules.Store(after)
	connection.StopUnneeded()
	if before != nil {
		f.options.Listener.ClusterRulesChanged(m.name, before, after)
		return
	}
	f.update(m.name, func(c *Cluster) {
		c.Connection = connection
		c.setHealth(Health{State: Connected})
	})
}

// wakingListener keeps a cluster's troubles from the hub's rules, and tells the member instead.
type wakingListener struct {
	cluster.Listener
	wake cache.Signal
}

func (l wakingListener) StateChanged() { l.wake.Notify() }
