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
	floor = "floor"
	// workers is the floor's, and that of the set-up.
	workers  = 32
	patience = 30 * time.Minute
)

// lab is a cluster with Berth installed.
type lab struct {
	*testcluster.Cluster
	options
	ctx     context.Context
	results *table
	binary  string

	berth, peerID testcluster.Identity
	admin         client.WithWatch
	// bare is the floor's client. It is a ServiceAccount too, so that its requests
	// are authenticated, authorised and audited as Berth's are.
	bare client.WithWatch
}

func newLab(ctx context.Context, o options, results *table) (*lab, error) {
	log.SetLogger(logr.Discard())
	cluster, err := testcluster.Start(ctx, testcluster.Options{Progress: os.Stderr})
	if err != nil {
		return nil, err
	}
	l := &lab{Cluster: cluster, options: o, ctx: ctx, results: results}
	if err := l.install(); err != nil {
		return nil, errors.Join(err, l.Stop())
	}
	return l, nil
}

func (l *lab) install() (err error) {
	if l.binary, err = testcluster.BuildBerth(l.ctx, l.Dir); err != nil {
		return err
	}
	if l.berth, err = l.InstallBerth(l.ctx); err != nil {
		return err
	}
	if err := l.InstallArgoCD(l.ctx, 2); err != nil {
		return err
	}
	if l.admin, err = newClient(l.Admin); err != nil {
		return err
	}
	if l.peerID, err = l.administrator("peer"); err != nil {
		return err
	}
	bare, err := l.administrator(floor)
	if err == nil {
		l.bare, err = newClient(bare)
	}
	return err
}

func (l *lab) administrator(name string) (testcluster.Identity, error) {
	if _, err := l.Kubectl(l.ctx, "create", "clusterrolebinding", name, "--clusterrole=cluster-admin", "--serviceaccount=default:"+name); err != nil {
		return testcluster.Identity{}, err
	}
	return l.ServiceAccount(l.ctx, "default", name)
}

func newClient(id testcluster.Identity) (client.WithWatch, error) {
	config := rest.CopyConfig(id.Config)
	config.DisableCompression, config.WarningHandlerWithContext = true, rest.NoWarnings{}
	return kube.NewClient(config)
}

// each calls do for 0 to count-1, on so many workers.
func each(count int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(workers)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// await polls, and so is for waits that are not timed.
func (l *lab) await(what string, done func() (bool, error)) error {
	err := wait.PollUntilContextTimeout(l.ctx, 200*time.Millisecond, patience, true, func(context.Context) (bool, error) { return done() })
	if err != nil {
		return fmt.Errorf("wait for %s: %w", what, err)
	}
	return nil
}

// writes counts a user's writes in the audit log, once there have been none for
// three seconds. A Lease's renewals are left out.
func (l *lab) writes(user string) (int, error) {
	count, since := -1, time.Now()
	err := l.await("the writes to end", func() (bool, error) {
		requests, err := l.Audit()
		now := 0
		for _, r := range requests {
			if r.User == user && r.IsWrite() && r.Resource != "leases" {
				now++
			}
		}
		if now != count {
			count, since = now, time.Now()
		}
		return time.Since(since) > 3*time.Second, err
	})
	return count, err
}
