package view

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/feed"
	"github.com/berth-dev/berth/internal/rule"
)

// rulebook builds the set of rules anew whenever anything in it may have changed.
type rulebook struct {
	view      *View
	syncs     *custom[*v1alpha1.SecretSync, v1alpha1.SecretSync]
	shared    *labelledFeed
	deckhouse *labelledFeed
	sources   *onDemand[rule.Ref, sourceFeed]
	wake      signal
	current   atomic.Pointer[rule.Set]
	// originsChecked is false from when a rule goes until its origin has been read afresh.
	originsChecked bool

	history            *sourceHistory
	waitsForRecreation bool
	// recreationDeadlines has, for each deleted labelled Secret, the time until which its copies stay.
	recreationDeadlines map[string]time.Time

	mu sync.Mutex
	// retained has the time at which each SecretSync with Retain was deleted.
	retained map[string]time.Time
}

func newRulebook(v *View) *rulebook {
	b := &rulebook{view: v, wake: newSignal(), retained: map[string]time.Time{}}
	b.current.Store(&rule.Set{})
	b.syncs = newCustom(v.client, v1alpha1.SecretSyncCRD,
		feed.Source{What: "SecretSyncs", NewList: func() client.ObjectList { return &v1alpha1.SecretSyncList{} }},
		feed.Handlers[*v1alpha1.SecretSync, v1alpha1.SecretSync]{
			Trim: trimSecretSync, Witness: b.witness, Changed: b.syncChanged, StateChanged: b.wake.raise,
		})
	b.shared = b.newLabelled(feed.Source{What: "Secrets labelled " + v1alpha1.LabelShare, Labels: v1alpha1.LabelShare})
	b.deckhouse = b.newLabelled(feed.Source{What: "secret-copier's sources", Namespace: metav1.NamespaceDefault, Labels: v1alpha1.LabelDeckhouseEnabled})
	b.sources = newOnDemand(v, b.newSource)
	b.history = newSourceHistory(v, b.wake.raise)
	return b
}

func (b *rulebook) start(ctx context.Context) {
	b.syncs.start(ctx, b.view)
	b.view.follow(ctx, b.shared, b.history)
	if b.view.settings.Deckhouse() {
		b.view.follow(ctx, b.deckhouse)
	}
	b.view.running.Go(func() {
		for b.wake.wait(ctx) {
			listed := joint(b.state(), b.view.namespaces.State(), b.view.targets.copies.State()).Listed
			if listed && b.history.State().Answered() {
				b.rebuild(ctx)
			}
		}
	})
}

func (b *rulebook) state() feed.State {
	state := joint(b.syncs.state(), b.shared.State())
	if b.view.settings.Deckhouse() {
		return joint(state, b.deckhouse.State())
	}
	return state
}

func (b *rulebook) loaded() bool {
	set := b.current.Load()
	return set.Revision > 0 && !set.Loading() &&
		!slices.ContainsFunc(set.Rules, func(r *rule.Rule) bool { return r.Blind != nil && r.Blind.Message == "" })
}

func (b *rulebook) syncChanged(before, after *v1alpha1.SecretSync) {
	if before != nil && after != nil && before.UID == after.UID && before.Generation == after.Generation {
		b.view.touchRule(rule.SecretSyncID(after.Name))
	} else {
		b.wake.raise()
	}
}

func (b *rulebook) witness(sync *v1alpha1.SecretSync, gone bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if id := rule.SecretSyncID(sync.Name); gone && sync.Spec.DeletionPolicy == v1alpha1.DeletionRetain {
		b.retained[id] = time.Now()
	} else {
		delete(b.retained, id)
	}
}

func (b *rulebook) rebuild(ctx context.Context) {
	before := b.current.Load()
	next := &rule.Set{Revision: before.Revision + 1}
	crd, listed := b.syncs.served(), b.syncs.state().Listed
	b.readSecretSyncs(ctx, next)
	b.readLabelled(ctx, next, b.previousRules(before))
	for _, r := range next.Rules {
		// A labelled Secret keeps its precedence when it is recreated.
		if was := before.Get(r.ID); was != nil && (was.Object.UID == r.Object.UID || r.Object.Kind == rule.KindSecret) {
			r.Arrival = was.Arrival
		}
	}
	rule.Sort(next.Rules)
	rule.Sort(next.Ignored)
	next.Retained = b.recentlyRetained()
	if slices.ContainsFunc(before.Rules, func(r *rule.Rule) bool { return next.Get(r.ID) == nil }) {
		b.originsChecked = false
	}
	if next.Origins = b.origins(ctx); listed && b.originsChecked && crd != "" && crd == b.syncs.live() {
		next.Origins = append(next.Origins, crd)
	}

	changed := revise(before.Rules, next.Rules, next.Revision)
	sweep := len(changed) > 0 || !slices.Equal(before.Origins, next.Origins)
	changed = append(changed, revise(before.Ignored, next.Ignored, next.Revision)...)
	b.history.update(next)
	b.current.Store(next)
	if sweep {
		b.view.touchAll(Bulk)
	}
	for _, id := range changed {
		b.view.touchRule(id)
	}
	b.view.progress.raise()
	b.sources.sweep()
	b.view.targets.namesakes.sweep()
	b.view.targets.accounts.sweep()
}

// revise gives each rule the revision at which it last changed, and returns the
// IDs of those that are new, changed or gone.
func revise(before, next []*rule.Rule, revision uint64) (changed []string) {
	old := map[string]*rule.Rule{}
	for _, r := range before {
		old[r.ID] = r
	}
	for _, r := range next {
		if was := old[r.ID]; was != nil {
			r.Revision = was.Revision
		}
		if !reflect.DeepEqual(old[r.ID], r) {
			r.Revision = revision
			changed = append(changed, r.ID)
		}
		delete(old, r.ID)
	}
	for id := range old {
		changed = append(changed, id)
	}
	return changed
}

func (b *rulebook) recentlyRetained() []string {
	// Marking the copies takes seconds; this leaves room for retries.
	const memory = 24 * time.Hour
	b.mu.Lock()
	defer b.mu.Unlock()
	var ids []string
	for id, deleted := range b.retained {
		if time.Since(deleted) > memory {
			delete(b.retained, id)
		} else {
			ids = append(ids, id)
		}
	}
	return ids
}

// Rules are the rules as they now stand.
func (v *View) Rules() *rule.Set { return v.rules.current.Load() }

// HasSecretSyncs reports whether the SecretSync CRD is installed.
func (v *View) HasSecretSyncs() bool { return v.rules.syncs.served() != "" }

// SecretSync returns one SecretSync, or nil. Its metadata is trimmed.
func (v *View) SecretSync(name string) *v1alpha1.SecretSync { return v.rules.syncs.Get("", name) }

// WroteSecretSync shows the result of a write at once.
func (v *View) WroteSecretSync(sync *v1alpha1.SecretSync) { v.rules.syncs.Put(sync) }
