package kit

import (
	"context"
	"errors"
	"sync"

	"github.com/berth-dev/berth/test/testcluster"
)

// pool lends each cluster to one test at a time. Restoring a cluster takes milliseconds, where
// starting one takes seconds of CPU.
var pool = clusterPool{slots: make(chan struct{}, 2), idle: map[Argo][]*pooledCluster{}}

// SetPoolSize sets how many tests of the package may hold a cluster from New at once. The default
// is two. Call it before Main.
func SetPoolSize(size int) { pool.slots = make(chan struct{}, size) }

type clusterPool struct {
	slots chan struct{}

	mu   sync.Mutex
	idle map[Argo][]*pooledCluster
}

type pooledCluster struct {
	*Cluster
	argo Argo
	// fresh is the cluster before its first test.
	fresh testcluster.Snapshot
}

// get restores an idle cluster, or starts a new one if none can be restored.
func (p *clusterPool) get(ctx context.Context, argo Argo) (*pooledCluster, error) {
	for c := p.takeIdle(argo); c != nil; c = p.takeIdle(argo) {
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

	cluster, err := start(ctx, argo)
	if err != nil {
		return nil, err
	}
	onExit(cluster.Stop)
	if err := cluster.awaitKubernetesControllers(ctx); err != nil {
		return nil, err
	}
	fresh, err := cluster.Snapshot(ctx)
	return &pooledCluster{Cluster: cluster, argo: argo, fresh: fresh}, err
}

func (p *clusterPool) takeIdle(argo Argo) *pooledCluster {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle[argo]
	if len(idle) == 0 {
		return nil
	}
	p.idle[argo] = idle[1:]
	return idle[0]
}

func (p *clusterPool) put(c *pooledCluster) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle[c.argo] = append(p.idle[c.argo], c)
}
