package view

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
)

const (
	// lookupTimeout bounds how long the reads of missing Secrets hold up every other rule.
	lookupTimeout = 2 * time.Second
	lookupRetry   = time.Second
	// maxRulesFromCopies is a limit because a tenant can forge a copy's marks.
	maxRulesFromCopies = 256
)

// WaitForRecreatedSources has the copies of a deleted labelled Secret stay for
// rule.RecreationPeriod. Call it before Start. A command does not: it cannot know
// when the Secret went, and shows the removals that lie ahead.
func (v *View) WaitForRecreatedSources() { v.rules.waitsForRecreation = true }

// previousRules has the last known rule of each labelled Secret, by ID. After a
// start these come from the stored history and from the copies.
func (b *rulebook) previousRules(before *rule.Set) map[string]*rule.Rule {
	previous := map[string]*rule.Rule{}
	if before.Revision == 0 {
		previous = b.rulesFromCopies()
	}
	for _, r := range slices.Concat(before.Ignored, before.Rules) {
		if r.Object.Kind == rule.KindSecret {
			previous[r.ID] = r
		}
	}
	for id, entry := range b.history.load() {
		stored := entry.Rule(id)
		if stored == nil {
			continue
		}
		if seen := before.Get(id); seen != nil {
			stored.NamedTargets = stored.NamedTargets || seen.NamedTargets
		}
		previous[id] = stored
	}
	return previous
}

// rulesFromCopies finds the labelled Secrets that have copies, whether or not they still exist.
func (b *rulebook) rulesFromCopies() map[string]*rule.Rule {
	rules := map[string]*rule.Rule{}
	missing := 0
	for _, secret := range b.view.targets.copies.All() {
		if rules[secret.Rule()] != nil {
			continue
		}
		r := rule.HistoryEntry{Created: time.Now(), TargetName: secret.Name}.Rule(secret.Rule())
		if r == nil || !secret.IsCopy() || !b.holdsRules(r.Object.Namespace) {
			continue
		}
		exists := b.shared.Get(r.Object.Namespace, r.Object.Name) != nil || b.deckhouse.Get(r.Object.Namespace, r.Object.Name) != nil
		if !exists {
			missing++
		}
		if exists || missing <= maxRulesFromCopies {
			rules[r.ID] = r
		}
	}
	return rules
}

// keepDeleted adds the rules of the Secrets that were deleted a moment ago to a
// set. missing are the previous rules whose Secrets no longer show a label.
func (b *rulebook) keepDeleted(ctx context.Context, set *rule.Set, missing map[string]*rule.Rule) {
	if !b.waitsForRecreation {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	deadlines := map[string]time.Time{}
	for id, r := range missing {
		wasIgnored := r.Problem != nil && r.Problem.Reason == v1alpha1.ReasonShareIgnored
		if wasIgnored || !b.holdsRules(r.Object.Namespace) {
			continue
		}
		deadline, waiting := b.recreationDeadlines[id]
		switch {
		case !waiting && b.wasUnlabelled(ctx, r.Object):
			continue
		case !waiting:
			deadline = b.rebuildAfter(rule.RecreationPeriod)
		case time.Now().Before(deadline):
		case b.mayBeBack(ctx, r.Object):
			deadline = b.rebuildAfter(lookupRetry)
		default:
			continue
		}
		deadlines[id] = deadline
		set.Rules = append(set.Rules, r.AsDeleted())
	}
	b.recreationDeadlines = deadlines
}

func (b *rulebook) rebuildAfter(delay time.Duration) time.Time {
	deadline := time.Now().Add(delay)
	time.AfterFunc(delay, b.wake.raise)
	return deadline
}

// wasUnlabelled tells a removed label from a deletion, which look the same to a
// watch that selects by label. In doubt it reports false.
func (b *rulebook) wasUnlabelled(ctx context.Context, ref corev1.ObjectReference) bool {
	if ref.UID == "" {
		return false
	}
	secret, err := b.readSecretMetadata(ctx, ref)
	return err == nil && secret != nil && secret.UID == ref.UID && !b.hasSourceLabel(secret)
}

// mayBeBack keeps a watch that lags from removing the copies of a recreated Secret.
func (b *rulebook) mayBeBack(ctx context.Context, ref corev1.ObjectReference) bool {
	secret, err := b.readSecretMetadata(ctx, ref)
	return err != nil || secret != nil && b.hasSourceLabel(secret)
}

func (b *rulebook) hasSourceLabel(secret *metav1.ObjectMeta) bool {
	readsDeckhouse := b.view.settings.Deckhouse() && secret.Namespace == metav1.NamespaceDefault
	return metav1.HasLabel(*secret, v1alpha1.LabelShare) || readsDeckhouse && metav1.HasLabel(*secret, v1alpha1.LabelDeckhouseEnabled)
}

// readSecretMetadata is nil if there is no such Secret. It lists by name, since Berth may not get Secrets.
func (b *rulebook) readSecretMetadata(ctx context.Context, ref corev1.ObjectReference) (*metav1.ObjectMeta, error) {
	list := metadataList(corev1.SchemeGroupVersion.WithKind(rule.KindSecret))
	err := b.view.client.List(ctx, list, client.InNamespace(ref.Namespace), client.MatchingFields{metav1.ObjectNameField: ref.Name})
	if err != nil || len(list.Items) == 0 {
		return nil, err
	}
	return &list.Items[0].ObjectMeta, nil
}
