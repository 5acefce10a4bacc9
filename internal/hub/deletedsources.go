package hub

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/rule"
)

const (
	// lookupTimeout bounds how long the reads of missing Secrets hold up every other rule.
	lookupTimeout = 2 * time.Second
	lookupRetry   = time.Second
	// maxRulesFromCopies is a limit because a tenant can forge a copy's marks.
	maxRulesFromCopies = 256
)

// previousRules has the last known rule of each labelled Secret, by ID. After a
// start these come from the stored history and from the copies.
func (r *Rules) previousRules(before *rule.Snapshot) map[string]*rule.Rule {
	previous := map[string]*rule.Rule{}
	if before.Revision == 0 {
		previous = r.rulesFromCopies()
	}
	for _, known := range slices.Concat(before.Ignored, before.Rules) {
		if known.IsLabelled() {
			previous[known.ID] = known
		}
	}
	for id, entry := range r.history.load() {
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
func (r *Rules) rulesFromCopies() map[string]*rule.Rule {
	rules := map[string]*rule.Rule{}
	missing := 0
	for _, secret := range r.targets.Copies() {
		if rules[secret.Rule()] != nil {
			continue
		}
		known := rule.HistoryEntry{Created: time.Now(), TargetName: secret.Name}.Rule(secret.Rule())
		if known == nil || !secret.IsCopy() || !r.IsSourceNamespace(known.Object.Namespace) {
			continue
		}
		source := known.Object
		isDeckhouses := source.Kind == rule.KindSecret && r.deckhouse.Get(source.Namespace, source.Name) != nil
		exists := r.shared[source.Kind].Get(source.Namespace, source.Name) != nil || isDeckhouses
		if !exists {
			missing++
		}
		if exists || missing <= maxRulesFromCopies {
			rules[known.ID] = known
		}
	}
	return rules
}

// keepDeleted adds the rules of the Secrets that were deleted a moment ago to a
// snapshot. missing are the previous rules whose Secrets no longer show a label.
func (r *Rules) keepDeleted(ctx context.Context, snapshot *rule.Snapshot, missing map[string]*rule.Rule) {
	if !r.waitsForRecreation {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	deadlines := map[string]time.Time{}
	for id, known := range missing {
		wasIgnored := known.Problem != nil && known.Problem.Reason == v1alpha1.ReasonShareIgnored
		if wasIgnored || !r.IsSourceNamespace(known.Object.Namespace) {
			continue
		}
		deadline, waiting := r.recreationDeadlines[id]
		switch {
		case !waiting && r.wasUnlabelled(ctx, known.Object):
			continue
		case !waiting:
			deadline = r.rebuildAfter(rule.RecreationPeriod)
		case time.Now().Before(deadline):
		case r.mayBeBack(ctx, known.Object):
			deadline = r.rebuildAfter(lookupRetry)
		default:
			continue
		}
		deadlines[id] = deadline
		snapshot.Rules = append(snapshot.Rules, known.AsDeleted())
	}
	r.recreationDeadlines = deadlines
}

func (r *Rules) rebuildAfter(delay time.Duration) time.Time {
	deadline := time.Now().Add(delay)
	time.AfterFunc(delay, r.Rebuild)
	return deadline
}

// wasUnlabelled tells a removed label from a deletion, which look the same to a
// watch that selects by label. In doubt it reports false.
func (r *Rules) wasUnlabelled(ctx context.Context, ref corev1.ObjectReference) bool {
	if ref.UID == "" {
		return false
	}
	secret, err := r.readSourceMetadata(ctx, ref)
	return err == nil && secret != nil && secret.UID == ref.UID && !r.hasSourceLabel(secret)
}

// mayBeBack keeps a watch that lags from removing the copies of a recreated Secret.
func (r *Rules) mayBeBack(ctx context.Context, ref corev1.ObjectReference) bool {
	secret, err := r.readSourceMetadata(ctx, ref)
	return err != nil || secret != nil && r.hasSourceLabel(secret)
}

func (r *Rules) hasSourceLabel(secret *metav1.ObjectMeta) bool {
	readsDeckhouse := r.settings.Deckhouse() && secret.Namespace == metav1.NamespaceDefault
	return metav1.HasLabel(*secret, v1alpha1.LabelShare) || readsDeckhouse && metav1.HasLabel(*secret, v1alpha1.LabelDeckhouseEnabled)
}

// readSourceMetadata is nil if there is no such source. It lists by name, since Berth may not get Secrets.
func (r *Rules) readSourceMetadata(ctx context.Context, ref corev1.ObjectReference) (*metav1.ObjectMeta, error) {
	list := kube.NewMetadataList(corev1.SchemeGroupVersion.WithKind(ref.Kind))
	err := r.client.List(ctx, list, client.InNamespace(ref.Namespace), client.MatchingFields{metav1.ObjectNameField: ref.Name})
	if err != nil || len(list.Items) == 0 {
		return nil, err
	}
	return &list.Items[0].ObjectMeta, nil
}
