// Package view is Berth's read side. It follows the few objects that bear on a
// decision, and hands the planner one namespace's Input at a time.
package view

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/connection"
	"github.com/berth-dev/berth/internal/feed"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/settings"
)

// Priority orders the namespaces that are due for a pass.
type Priority int

// A rotation over every namespace must not hold up a new preview or a teardown.
const (
	Failing Priority = -200
	Bulk    Priority = -100
	Repair  Priority = 0
	Urgent  Priority = 100
)

// View follows a cluster. Its methods are safe for concurrent use.
type View struct {
	client   client.WithWatch
	objects  *connection.ObjectLister
	settings *settings.Settings
	policy   *plan.Policy
	resync   time.Duration

	namespaces *feed.Feed[*corev1.Namespace, plan.Namespace]
	argo       *argo
	rules      *rulebook
	targets    *targets
	confirmer  *confirmer

	onNamespace atomic.Pointer[func(string, Priority)]
	onRule      atomic.Pointer[func(string)]
	running     sync.WaitGroup
	// progress is raised whenever the View may have become ready.
	progress signal
	ready    chan struct{}
}

// New makes a View that reads everything again each resync, or never for 0.
func New(c client.WithWatch, objects *connection.ObjectLister, s *settings.Settings, resync time.Duration) *View {
	v := &View{client: c, objects: objects, settings: s, policy: s.Policy(), resync: resync, progress: newSignal(), ready: make(chan struct{})}
	v.namespaces = v.newNamespaces()
	v.rules = newRulebook(v)
	v.argo = newArgo(v)
	v.targets = newTargets(v)
	v.confirmer = newConfirmer(v)
	return v
}

// Start follows the cluster until ctx ends.
func (v *View) Start(ctx context.Context) error {
	v.follow(ctx, v.namespaces)
	v.targets.start(ctx)
	v.argo.start(ctx)
	v.rules.start(ctx)
	v.running.Go(func() { v.confirmer.run(ctx) })
	for v.progress.wait(ctx) {
		if v.loaded() {
			close(v.ready)
			break
		}
	}
	for v.resync > 0 && pause(ctx, v.resync) {
		v.touchAll(Bulk)
	}
	v.running.Wait()
	return nil
}

// NeedLeaderElection is false, so that a standby is ready to act at once.
func (v *View) NeedLeaderElection() bool { return false }

// Ready is closed once everything has been read. Argo CD's objects and single
// sources that cannot be read hold up only what depends on them.
func (v *View) Ready() <-chan struct{} { return v.ready }

func (v *View) loaded() bool {
	return v.namespaces.State().Listed && v.targets.state().Listed && v.argo.state().Answered() && v.rules.loaded()
}

// Err is why part of the cluster cannot be read, single sources aside.
func (v *View) Err() error {
	for _, state := range []feed.State{v.namespaces.State(), v.targets.state(), v.rules.state(), v.argo.state()} {
		if state.Err != nil && !errors.Is(state.Err, errArgoOff) {
			return state.Err
		}
	}
	return nil
}

// Names are the namespaces that exist or that an Application names, sorted.
func (v *View) Names() []string {
	names := map[string]struct{}{}
	for _, ns := range v.namespaces.All() {
		names[ns.Name] = struct{}{}
	}
	for _, app := range v.argo.applications.All() {
		names[app.Spec.Destination.Namespace] = struct{}{}
	}
	return slices.Sorted(maps.Keys(names))
}

// Observe is the planner's Input for one namespace.
func (v *View) Observe(name string) *plan.Input {
	in := &plan.Input{Now: time.Now(), Policy: v.policy, Name: name, Rules: v.Rules(), Namespace: v.namespaces.Get("", name)}
	v.argo.observe(in)
	if in.Namespace.Live() {
		in.Secrets, in.Accounts = v.targets.secretsIn(name), v.targets.accountsIn(name)
	}
	return in
}

// OnNamespace registers the one listener for namespaces that need a pass, and
// tells it of all of them.
func (v *View) OnNamespace(listener func(name string, priority Priority)) {
	v.onNamespace.Store(&listener)
	for _, app := range v.argo.applications.All() {
		if app.DeletionTimestamp != nil {
			v.argo.touch(app, Urgent)
		}
	}
	v.touchAll(Bulk)
}

// OnRule registers the one listener for rules that have changed, and tells it of all of them.
func (v *View) OnRule(listener func(id string)) {
	v.onRule.Store(&listener)
	for _, r := range v.Rules().All() {
		listener(r.ID)
	}
}

func (v *View) touch(name string, priority Priority) {
	if listener := v.onNamespace.Load(); listener != nil {
		(*listener)(name, priority)
	}
}

func (v *View) touchAll(priority Priority) {
	if v.onNamespace.Load() != nil {
		for _, name := range v.Names() {
			v.touch(name, priority)
		}
	}
}

func (v *View) touchRule(id string) {
	if listener := v.onRule.Load(); listener != nil {
		(*listener)(id)
	}
}
