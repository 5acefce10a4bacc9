// Package inspect reads a cluster once for the commands, and has the entries that their reports share. It runs
// the controller's own view and planners, so it decides nothing itself. Its structs are the commands' JSON.
package inspect

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/fleet"
	"github.com/berth-dev/berth/internal/forecast"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/view"
)

// Snapshot is the controller's view of a cluster, read once.
type Snapshot struct {
	View       *view.View
	Controller *installed.Controller
	// Clusters are those that Berth serves beside the hub.
	Clusters []Cluster
	// Close ends the connections, and any login command that still runs.
	Close func()
	// Client reads the hub.
	Client client.Reader
	lister *kube.ObjectLister
}

// Open reads the cluster. The Snapshot can be used until ctx ends.
func Open(ctx context.Context, c client.WithWatch, objects *kube.ObjectLister, controller *installed.Controller, userAgent string) (*Snapshot, error) {
	ctx, fail := context.WithCancelCause(ctx)
	templates, failTemplates := context.WithCancelCause(ctx)
	v := view.New(view.Options{
		Client: snapshotClient{WithWatch: c, fail: fail, failTemplates: failTemplates}, Lister: objects, Settings: controller.Settings,
		OtherClusters: fleet.ClientOptions{UserAgent: userAgent, Impatient: true},
	})
	var running sync.WaitGroup
	running.Go(func() { fail(v.Start(ctx)) })
	stop := func() {
		fail(nil)
		running.Wait()
	}
	select {
	case <-v.Ready():
	case <-ctx.Done():
	}
	for !v.ClustersHaveAnswered() {
		if !cache.Sleep(ctx, 20*time.Millisecond) {
			break
		}
	}
	if templates.Err() != nil && slices.ContainsFunc(v.Rules().Rules, func(r *rule.Rule) bool { return r.Template != nil }) {
		fail(context.Cause(templates))
	}
	if ctx.Err() == nil {
		if err := v.LookForEarlyPods(ctx); err != nil {
			fail(err)
		}
	}
	if err := context.Cause(ctx); err != nil {
		stop()
		return nil, fmt.Errorf("cannot read the cluster: %w", err)
	}
	return &Snapshot{View: v, Controller: controller, Clusters: clustersOf(ctx, v), Close: stop, Client: c, lister: objects}, nil
}

// ReadersOf are for what the View does not follow on a cluster. Unlike the View's, a read that fails does not end the Snapshot.
func (s *Snapshot) ReadersOf(cluster string) (client.Reader, *kube.ObjectLister, error) {
	if cluster == view.InCluster {
		return s.Client, s.lister, nil
	}
	connection := s.View.Connection(cluster)
	if connection == nil {
		return nil, nil, view.ErrDisconnected
	}
	return connection.Client, connection.Lister, nil
}

// Forecast is what the controller would do in one namespace, with the state before and after.
type Forecast struct {
	// Plan has every write, and the warnings and copies that remain after them.
	forecast.Plan
	Now   *forecast.State
	After forecast.State
	// Unreadable is why the Plan stops short of what depends on the namespace's contents, or nil.
	Unreadable error
}

// Forecast fails if a step depends on contents that cannot be read.
func (s *Snapshot) Forecast(ctx context.Context, in *forecast.State) (*Forecast, error) {
	steps, after, err := s.View.Forecast(ctx, in)
	return &Forecast{Plan: steps, Now: in, After: after}, err
}

// Forecasts has one entry for each namespace that exists or that an Application names, by name.
func (s *Snapshot) Forecasts(ctx context.Context) ([]*Forecast, error) {
	var all []*Forecast
	for _, key := range s.View.Keys() {
		if s.OnlyControllerReaches(key.Cluster) {
			continue
		}
		f, err := s.ForecastAsFarAsRead(ctx, s.View.ObserveAll(key))
		if err != nil {
			return nil, err
		}
		all = append(all, f)
	}
	return all, s.followMoves(ctx, all)
}

// followMoves adds the steps that wait for a write in another namespace: an
// Application that has moved is released only once its old claim has ended.
func (s *Snapshot) followMoves(ctx context.Context, all []*Forecast) error {
	claims := map[types.UID][]plan.Key{}
	for _, f := range all {
		if ns := f.After.Namespace; ns.Live() && ns.Record != nil {
			for _, claim := range ns.Record.Claims {
				claims[claim.UID] = append(claims[claim.UID], f.Now.Key())
			}
		}
	}
	for _, f := range all {
		in := f.After
		in.Applications = slices.Clone(in.Applications)
		oldClaimEnded := false
		for i, app := range in.Applications {
			stillClaimsElsewhere := slices.ContainsFunc(claims[app.UID], func(key plan.Key) bool { return key != in.Key() })
			if app.ClaimsElsewhere && !stillClaimsElsewhere {
				in.Applications[i].ClaimsElsewhere = false
				oldClaimEnded = true
			}
		}
		if !oldClaimEnded {
			continue
		}
		more, err := s.ForecastAsFarAsRead(ctx, &in)
		if err != nil {
			return err
		}
		more.Actions = slices.Concat(f.Actions, more.Actions)
		f.Plan, f.After, f.Unreadable = more.Plan, more.After, more.Unreadable
	}
	return nil
}
