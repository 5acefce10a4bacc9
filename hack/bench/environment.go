package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/berth-dev/berth/test/testcluster"
)

const (
	// floor names the baseline: a bare client that writes plain Secrets.
	floor = "floor"
	// workers is the concurrency of the floor and of the set-up.
	workers     = 32
	waitTimeout = 30 * time.Minute
)

// environment is the hub: a cluster with Berth installed.
type environment struct {
	*controlPlane
	options
	results *table
	binary  string

	berthID, peerID testcluster.Identity
	// destinations are the clusters that get the copies: the hub, unless serving has named others.
	destinations []*controlPlane
}

func newEnvironment(ctx context.Context, o options, results *table) (*environment, error) {
	log.SetLogger(logr.Discard())
	hub, err := startControlPlane(ctx, testcluster.Options{Progress: os.Stderr})
	if err != nil {
		return nil, err
	}
	env := &environment{controlPlane: hub, options: o, results: results, destinations: []*controlPlane{hub}}
	if err := env.install(); err != nil {
		return nil, errors.Join(err, env.Stop())
	}
	return env, nil
}

func (env *environment) install() error {
	var err error
	env.binary, err = testcluster.BuildBerth(env.ctx, env.Dir)
	if err != nil {
		return err
	}
	env.berthID, err = env.InstallBerth(env.ctx)
	if err != nil {
		return err
	}
	if err := env.InstallArgoCD(env.ctx, 2); err != nil {
		return err
	}
	env.peerID, err = env.newClusterAdmin("peer")
	return err
}

// controlPlanes are the hub and the destinations, each once.
func (env *environment) controlPlanes() []*controlPlane {
	if slices.Contains(env.destinations, env.controlPlane) {
		return env.destinations
	}
	return append([]*controlPlane{env.controlPlane}, env.destinations...)
}

// inParallel calls do for 0 to count-1, with at most workers calls at once.
func inParallel(count int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(workers)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// settledWrites counts some users' writes in the audit logs, once there have been none for
// three seconds. A Lease's renewals are left out.
func (env *environment) settledWrites(users ...string) (int, error) {
	count, lastChange := -1, time.Now()
	err := env.waitFor("the writes to end", func() (bool, error) {
		current := 0
		for _, plane := range env.controlPlanes() {
			requests, err := plane.Audit()
			if err != nil {
				return false, err
			}
			for _, r := range requests {
				if slices.Contains(users, r.User) && r.IsWrite() && r.Resource != "leases" {
					current++
				}
			}
		}
		if current != count {
			count, lastChange = current, time.Now()
		}
		return time.Since(lastChange) > 3*time.Second, nil
	})
	return count, err
}
