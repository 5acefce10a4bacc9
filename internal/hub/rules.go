package hub

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/settings"
)

// Rules follows the SecretSyncs and their sources, the NamespaceTemplates, and the labelled
// Secrets and ConfigMaps. One goroutine
// builds a new snapshot of all rules whenever anything in them may have changed.
type Rules struct {
	client      client.WithWatch
	settings    *settings.Settings
	group       *cache.Group
	namespaces  Namespaces
	targets     Targets
	listener    Listener
	argoCDState func() cache.State

	secretSyncs *cache.CustomResources[*v1alpha1.SecretSync, v1alpha1.SecretSync]
	templates   *cache.CustomResources[*v1alpha1.NamespaceTemplate, v1alpha1.NamespaceTemplate]
	// shared has a cache for each kind that can be labelled.
	shared    map[string]*labelledCache
	deckhouse *labelledCache
	sources   *sources
	history   *sourceHistory
	retained  retainedRules

	outdated cache.Signal
	current  atomic.Pointer[rule.Snapshot]

	// The rest belongs to the goroutine that builds the snapshots.

	// originsChecked is false from when a rule goes until its origin has been read from the API server.
	originsChecked     bool
	waitsForRecreation bool
	// recreationDeadlines has, for each deleted labelled Secret, the time until which its copies stay.
	recreationDeadlines map[string]time.Time
}

func newRules(options Options, argoCDState func() cache.State) *Rules {
	r := &Rules{
		client: options.Client, settings: options.Settings, group: options.Group,
		namespaces: options.Namespaces, targets: options.Targets, listener: options.Listener,
		argoCDState: argoCDState, waitsForRecreation: options.WaitForRecreatedSources, outdated: cache.NewSignal(),
	}
	r.current.Store(&rule.Snapshot{})
	r.secretSyncs = cache.NewCustomResources(r.client, v1alpha1.SecretSyncCRD,
		cache.Source{Description: "SecretSyncs", NewList: func() client.ObjectList { return &v1alpha1.SecretSyncList{} }},
		cache.Handlers[*v1alpha1.SecretSync, v1alpha1.SecretSync]{
			Trim: trimSecretSync, StateChanged: r.Rebuild,
			Seen: func(sync *v1alpha1.SecretSync, gone bool) {
				r.retained.record(rule.SecretSyncID(sync.Name), sync.Spec.DeletionPolicy, gone)
			},
			Changed: onRuleObjectChange[v1alpha1.SecretSync](r, rule.SecretSyncID),
		})
	r.templates = cache.NewCustomResources(r.client, v1alpha1.NamespaceTemplateCRD,
		cache.Source{Description: "NamespaceTemplates", NewList: func() client.ObjectList { return &v1alpha1.NamespaceTemplateList{} }},
		cache.Handlers[*v1alpha1.NamespaceTemplate, v1alpha1.NamespaceTemplate]{
			Trim: trimTemplate, StateChanged: r.Rebuild,
			Seen: func(t *v1alpha1.NamespaceTemplate, gone bool) {
				r.retained.record(rule.TemplateID(t.Name), t.Spec.DeletionPolicy, gone)
			},
			Changed: onRuleObjectChange[v1alpha1.NamespaceTemplate](r, rule.TemplateID),
		})
	r.shared = map[string]*labelledCache{}
	for _, kind := range []schema.GroupVersionKind{manifest.Secret, manifest.ConfigMap} {
		r.shared[kind.Kind] = r.newLabelledCache(kind, cache.Source{Description: kind.Kind + "s labelled " + v1alpha1.LabelShare, LabelSelector: v1alpha1.LabelShare})
	}
	r.deckhouse = r.newLabelledCache(manifest.Secret, cache.Source{
		Description: "secret-copier's sources", Namespace: metav1.NamespaceDefault, LabelSelector: v1alpha1.LabelDeckhouseEnabled,
	})
	r.sources = newSources(r.client, r.group, r.Rebuild)
	r.history = newSourceHistory(r.client, r.settings.Namespace, r.Rebuild)
	return r
}

func (r *Rules) start(ctx context.Context) {
	r.secretSyncs.Start(ctx, r.group)
	r.templates.Start(ctx, r.group)
	r.group.Run(ctx, r.shared[rule.KindSecret], r.shared[rule.KindConfigMap], r.history)
	if r.settings.Deckhouse() {
		r.group.Run(ctx, r.deckhouse)
	}
	r.group.Go(func() {
		for r.outdated.Wait(ctx) {
			listed := cache.CombineStates(r.state(), r.namespaces.State(), r.targets.State()).Listed
			if listed && r.history.State().Answered() && r.templates.State().Answered() {
				r.buildSnapshot(ctx)
			}
		}
	})
}

// Rebuild asks for a new snapshot, and does not wait for it.
func (r *Rules) Rebuild() { r.outdated.Notify() }

// Current is the latest snapshot.
func (r *Rules) Current() *rule.Snapshot { return r.current.Load() }

func (r *Rules) state() cache.State {
	state := cache.CombineStates(r.secretSyncs.State(), r.shared[rule.KindSecret].State(), r.shared[rule.KindConfigMap].State())
	if r.settings.Deckhouse() {
		return cache.CombineStates(state, r.deckhouse.State())
	}
	return state
}

func (r *Rules) loaded() bool {
	snapshot := r.Current()
	return snapshot.Revision > 0 && !snapshot.Loading() && !slices.ContainsFunc(snapshot.Rules, (*rule.Rule).AwaitsArgoCD)
}

// onRuleObjectChange builds the rules again unless only a status has changed.
func onRuleObjectChange[T any, P interface {
	*T
	client.Object
}](r *Rules, idOf func(name string) string) func(before, after *T) {
	return func(before, after *T) {
		if before != nil && after != nil && sameButForStatus(P(before), P(after)) {
			r.listener.RuleChanged(idOf(P(after).GetName()))
		} else {
			r.Rebuild()
		}
	}
}

func sameButForStatus(a, b client.Object) bool {
	sameSpec := a.GetUID() == b.GetUID() && a.GetGeneration() == b.GetGeneration()
	return sameSpec && maps.Equal(a.GetLabels(), b.GetLabels()) && maps.Equal(a.GetAnnotations(), b.GetAnnotations())
}

func (r *Rules) buildSnapshot(ctx context.Context) {
	previous := r.Current()
	next := &rule.Snapshot{Revision: previous.Revision + 1}

	// These are read before the objects, so that they do not vouch for a list that was made earlier.
	syncCRD, templateCRD := r.secretSyncs.ListedCRD(), r.templates.ListedCRD()
	r.addSecretSyncs(ctx, next)
	r.addTemplates(ctx, next)
	r.addLabelledSources(ctx, next, r.previousRules(previous))
	keepPrecedence(previous, next)
	next.Retained = r.retained.recent()

	if slices.ContainsFunc(previous.Rules, func(old *rule.Rule) bool { return next.Get(old.ID) == nil }) {
		r.originsChecked = false
	}
	next.Origins = r.liveSourceNamespaces(ctx)
	for listed, live := range map[types.UID]types.UID{syncCRD: r.secretSyncs.LiveCRD(), templateCRD: r.templates.LiveCRD()} {
		if r.originsChecked && listed != "" && listed == live {
			next.Origins = append(next.Origins, listed)
		}
	}
	slices.Sort(next.Origins)

	changedRules := setRevisions(previous.Rules, next.Rules, next.Revision)
	changedIgnored := setRevisions(previous.Ignored, next.Ignored, next.Revision)
	r.history.update(next)
	r.current.Store(next)

	r.listener.RulesRebuilt(previous, next)
	for _, id := range slices.Concat(changedRules, changedIgnored) {
		r.listener.RuleChanged(id)
	}
	r.targets.StopUnneeded()
}

// keepPrecedence sorts the rules. One that was there before keeps its place, and so does a labelled Secret that was recreated.
func keepPrecedence(previous, next *rule.Snapshot) {
	for _, current := range next.Rules {
		old := previous.Get(current.ID)
		if old != nil && (old.Object.UID == current.Object.UID || current.IsLabelled()) {
			current.FirstVersion = old.FirstVersion
		}
	}
	rule.Sort(next.Rules)
	rule.Sort(next.Ignored)
}

// setRevisions gives each rule the revision at which it last changed, and returns the
// IDs of those that are new, changed or gone.
func setRevisions(previous, next []*rule.Rule, revision uint64) (changed []string) {
	unmatched := map[string]*rule.Rule{}
	for _, old := range previous {
		unmatched[old.ID] = old
	}
	for _, current := range next {
		old := unmatched[current.ID]
		delete(unmatched, current.ID)
		if old != nil {
			current.Revision = old.Revision
		}
		if !reflect.DeepEqual(old, current) {
			current.Revision = revision
			changed = append(changed, current.ID)
		}
	}
	for id := range unmatched {
		changed = append(changed, id)
	}
	return changed
}
