package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/test/testcluster"
)

const (
	// floor names the baseline: a bare client that writes plain Secrets.
	floor = "floor"
	// workers is the concurrency of the floor and of the set-up.
	workers     = 32
	waitTimeout = 30 * time.Minute
)

// environment is a cluster with Berth installed.
type environment struct {
	*testcluster.Cluster
	options
	ctx     context.Context
	results *table
	binary  string

	berthID, peerID testcluster.Identity
	admin           client.WithWatch
	// floorClient is a ServiceAccount too, so that its requests
	// are authenticated, authorised and audited as Berth's are.
	floorClient client.WithWatch
}

func newEnvironment(ctx context.Context, o options, results *table) (*environment, error) {
	log.SetLogger(logr.Discard())
	cluster, err := testcluster.Start(ctx, testcluster.Options{Progress: os.Stderr})
	if err != nil {
		return nil, err
	}
	env := &environment{Cluster: cluster, options: o, ctx: ctx, results: results}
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
	env.admin, err = newClient(env.Admin)
	if err != nil {
		return err
	}
	env.peerID, err = env.newClusterAdmin("peer")
	if err != nil {
		return err
	}
	floorID, err := env.newClusterAdmin(floor)
	if err != nil {
		return err
	}
	env.floorClient, err = newClient(floorID)
	return err
}

func (env *environment) newClusterAdmin(name string) (testcluster.Identity, error) {
	_, err := env.Kubectl(env.ctx, "create", "clusterrolebinding", name, "--clusterrole=cluster-admin", "--serviceaccount=default:"+name)
	if err != nil {
		return testcluster.Identity{}, err
	}
	return env.ServiceAccount(env.ctx, "default", name)
}

func newClient(id testcluster.Identity) (client.WithWatch, error) {
	config := rest.CopyConfig(id.Config)
	config.DisableCompression = true
	config.WarningHandlerWithContext = rest.NoWarnings{}
	return kube.NewClient(config)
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

// waitFor polls, so it is too coarse for a wait that is measured.
func (env *environment) waitFor(what string, done func() (bool, error)) error {
	condition := func(context.Context) (bool, error) { return done() }
	err := wait.PollUntilContextTimeout(env.ctx, 200*time.Millisecond, waitTimeout, true, condition)
	if err != nil {
		return fmt.Errorf("wait for %s: %w", what, err)
	}
	return nil
}

// settledWrites counts a user's writes in the audit log, once there have been none for
// three seconds. A Lease's renewals are left out.
func (env *environment) settledWrites(user string) (int, error) {
	count, lastChange := -1, time.Now()
	err := env.waitFor("the writes to end", func() (bool, error) {
		requests, err := env.Audit()
		current := 0
		for _, r := range requests {
			if r.User == user && r.IsWrite() && r.Resource != "leases" {
				current++
			}
		}
		if current != count {
			count, lastChange = current, time.Now()
		}
		return time.Since(lastChange) > 3*time.Second, err
	})
	return count, err
}
