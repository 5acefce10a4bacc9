package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/test/testcluster"
)

// controlPlane is a running cluster, and the benchmark's clients for it.
type controlPlane struct {
	*testcluster.Cluster
	ctx   context.Context
	admin client.WithWatch
	// floorClient is a ServiceAccount too, so that its requests
	// are authenticated, authorised and audited as Berth's are.
	floorClient client.WithWatch
}

func startControlPlane(ctx context.Context, o testcluster.Options) (*controlPlane, error) {
	cluster, err := testcluster.Start(ctx, o)
	if err != nil {
		return nil, err
	}
	p := &controlPlane{Cluster: cluster, ctx: ctx}
	if err := p.connect(); err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	return p, nil
}

func (p *controlPlane) connect() error {
	floorID, err := p.newClusterAdmin(floor)
	if err != nil {
		return err
	}
	p.floorClient, err = newClient(floorID)
	if err != nil {
		return err
	}
	p.admin, err = newClient(p.Admin)
	return err
}

func (p *controlPlane) newClusterAdmin(name string) (testcluster.Identity, error) {
	_, err := p.Kubectl(p.ctx, "create", "clusterrolebinding", name, "--clusterrole=cluster-admin", "--serviceaccount=default:"+name)
	if err != nil {
		return testcluster.Identity{}, err
	}
	return p.ServiceAccount(p.ctx, "default", name)
}

func newClient(id testcluster.Identity) (client.WithWatch, error) {
	config := rest.CopyConfig(id.Config)
	config.DisableCompression = true
	config.WarningHandlerWithContext = rest.NoWarnings{}
	return kube.NewClient(config)
}

// waitFor polls, so it is too coarse for a wait that is measured.
func (p *controlPlane) waitFor(what string, done func() (bool, error)) error {
	condition := func(context.Context) (bool, error) { return done() }
	err := wait.PollUntilContextTimeout(p.ctx, 200*time.Millisecond, waitTimeout, true, condition)
	if err != nil {
		return fmt.Errorf("wait for %s: %w", what, err)
	}
	return nil
}
