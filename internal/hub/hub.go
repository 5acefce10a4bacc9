// Package hub follows what tells Berth what to do, on the cluster that it runs in:
// Argo CD's objects, the rules and their sources. It knows no copies or claims of its
// own; the little that it needs of them comes through Namespaces and Targets.
package hub

import (
	"cmp"
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
	"github.com/berth-dev/berth/internal/settings"
)

// Namespaces are those of the hub's own cluster. That is a destination too, so the two share one watch.
type Namespaces interface {
	State() cache.State
	// Get and Refresh return nil for a namespace that does not exist.
	Get(name string) *plan.Namespace
	Refresh(ctx context.Context, name string) (*plan.Namespace, error)
}

// Targets is where the rules write. A rule gets its content only once what could be in its way has been read.
type Targets interface {
	FollowTargetsOf(ctx context.Context, r *rule.Rule) cache.State
	FollowTemplate(ctx context.Context, r *rule.Rule) (loading bool, problem *rule.Problem)
	StopUnneeded()
	// Copies tell, after a restart, which labelled Secrets there were.
	Copies() []*seed.Object
	// State covers what is followed whatever the rules are.
	State() cache.State
}

// Listener is notified of what happens on the hub. Its methods must not block.
type Listener interface {
	// ApplicationChanged gets nil as before for a new Application, and as after for one that is gone.
	ApplicationChanged(before, after *argocd.Application)
	AppSetChanged(set *argocd.ApplicationSet)
	// ArgoCDConfigChanged is called when a project, a cluster Secret or a setting of Argo CD has changed.
	ArgoCDConfigChanged()
	// ArgoCDStateChanged is called when Argo CD has come, gone, become readable or stopped being so.
	ArgoCDStateChanged()
	// RulesRebuilt is called for each new snapshot of the rules.
	RulesRebuilt(before, after *rule.Snapshot)
	// RuleChanged is called for a rule that is new, changed or gone, or whose status someone has written.
	RuleChanged(id string)
}

// Options are what a Hub is built from.
type Options struct {
	Client     client.WithWatch
	Settings   *settings.Settings
	Group      *cache.Group
	Namespaces Namespaces
	Targets    Targets
	Listener   Listener
	// WaitForRecreatedSources has the copies of a deleted labelled Secret stay for rule.RecreationPeriod.
	// A command leaves it off: it cannot know when the Secret went, and shows the removals that lie ahead.
	WaitForRecreatedSources bool
}

// Hub is the cluster that Berth runs in. Its methods are safe for concurrent use.
type Hub struct {
	// Client writes to the cluster.
	Client client.WithWatch
	ArgoCD *ArgoCD
	Rules  *Rules
}

// New makes a Hub whose caches will run in options.Group.
func New(options Options) *Hub {
	h := &Hub{Client: options.Client}
	h.ArgoCD = newArgoCD(options, func() { h.Rules.Rebuild() })
	h.Rules = newRules(options, h.ArgoCD.State)
	return h
}

// Start follows the cluster in the background until ctx ends.
func (h *Hub) Start(ctx context.Context) {
	h.ArgoCD.start(ctx)
	h.Rules.start(ctx)
}

// Loaded reports whether everything has been read. Argo CD's objects and single
// sources that cannot be read count as read, so that they hold up only what depends on them.
func (h *Hub) Loaded() bool { return h.ArgoCD.State().Answered() && h.Rules.loaded() }

// Err is why the rules, their sources or Argo CD's objects cannot be read. A source
// that Berth has no right to read does not count, since that concerns its rule alone.
func (h *Hub) Err() error {
	err := cmp.Or(h.Rules.state().Err, h.Rules.templates.State().Err, h.Rules.sources.outage())
	if err != nil || !h.ArgoCD.settings.ArgoCD {
		return err
	}
	return h.ArgoCD.State().Err
}
