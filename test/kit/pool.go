package kit

import (
	"context"
	"errors"
	"sync"

	"github.com/berth-dev/berth/test/testcluster"
)

// pool lends each cluster to one test at a time. Restoring a cluster takes milliseconds, where
// starting one takes seconds of CPU.
var pool = clusterPool{slots: make(chan struct{}, 2), idle: map[blueprint][]*pooledCluster{}}

// SetPoolSize sets how many tests of the package may hold a cluster from New at once. The default
// is two. Call it before Main.
func SetPoolSize(size int) { pool.slots = make(chan struct{}, size) }

type clusterPool struct {
	slots chan struct{}

	mu   sync.Mutex
	idle map[blueprint][]*pooledCluster
}

type pooledCluster struct {
	*Cluster
	blueprint blueprint
	// fresh is the cluster before its first test.
	fresh testcluster.Snapshot
}

// get restores an idle cluster, or starts a new one if none can be restored.
func (p *clusterPool) get(ctx context.Context, b blueprint) (*pooledCluster, error) {
	for c := p.takeIdle(b); c != nil; c = p.takeIdle(b) {
		err := c.Restore(ctx, c.fresh)
		if err == nil {
			return c, nil
		}
		if !errors.Is(err, testcluster.ErrNotRestorable) {
			return nil, err
		}
		if err := c.Stop(); err != nil {
			return nil, err
		}
	}

	cluster, err := start(ctx, b)
	if err != nil {
		return nil, err
	}
	if err := cluster.awaitKubernetesControllers(ctx, b); err != nil {
		return nil, err
	}
	fresh, err := cluster.Snapshot(ctx)
	return &pooledCluster{Cluster: cluster, blueprint: b, fresh: fresh}, err
}

func (p *clusterPool) takeIdle(b blueprint) *pooledCluster {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle[b]
	if len(idle) == 0 {
		return nil
	}
	p.idle[b] = idle[1:]
	return idle[0]
}

func (p *clusterPool) put(c *pooledCluster) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle[c.blueprint] = append(p.idle[c.blueprint], c)
}
