package hub

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/view/feed"
)

// labelledSecret is a Secret that asks to be shared.
type labelledSecret struct {
	metav1.ObjectMeta
	// data is nil outside the source namespaces.
	data *rule.SourceData
	// controller is the owner that manages the Secret, or nil.
	controller *metav1.OwnerReference
}

type labelledFeed = feed.Feed[*corev1.Secret, labelledSecret]

func (r *Rules) newLabelledFeed(source feed.Source) *labelledFeed {
	source.NewList = kube.NewSecretList
	return feed.New(r.client, source, feed.Handlers[*corev1.Secret, labelledSecret]{
		Trim: func(secret *corev1.Secret) *labelledSecret {
			if source.Namespace == "" && !slices.Contains(r.settings.SourceNamespaces, secret.Namespace) {
				return trimIgnored(secret)
			}
			trimmed := &labelledSecret{ObjectMeta: trimMeta(&secret.ObjectMeta), data: secretData(secret), controller: metav1.GetControllerOf(secret)}
			trimmed.ResourceVersion = secret.ResourceVersion
			return trimmed
		},
		Changed:      func(_, _ *labelledSecret) { r.Rebuild() },
		StateChanged: r.Rebuild,
	})
}

// trimIgnored keeps only what a Warning needs. Any tenant can write such a Secret, so it must cost next to nothing.
func trimIgnored(secret *corev1.Secret) *labelledSecret {
	return &labelledSecret{ObjectMeta: metav1.ObjectMeta{
		Namespace: secret.Namespace, Name: secret.Name, UID: secret.UID, CreationTimestamp: secret.CreationTimestamp,
		Labels: map[string]string{v1alpha1.LabelShare: secret.Labels[v1alpha1.LabelShare]},
	}}
}

// addLabelledSecrets adds their rules to a snapshot. previous has their last known rules, by ID.
func (r *Rules) addLabelledSecrets(ctx context.Context, snapshot *rule.Snapshot, previous map[string]*rule.Rule) {
	missing := maps.Clone(previous)
	for _, secret := range r.shared.All() {
		id := rule.SecretID(secret.Namespace, secret.Name)
		delete(missing, id)
		switch added := rule.FromSecret(&secret.ObjectMeta); {
		case added == nil:
			// Its label says false.
		case secret.data == nil:
			ignored := rule.Ignored(&secret.ObjectMeta, r.ignoredMessage())
			// One start with the wrong --source-namespaces must not erase the history.
			ignored.Inherit(previous[id], nil)
			snapshot.Ignored = append(snapshot.Ignored, ignored)
		default:
			added.Inherit(previous[id], secret.controller)
			r.history.stallIfUnknown(added)
			r.addLabelledRule(ctx, snapshot, added, secret, r.shared.State())
		}
	}
	for _, secret := range r.deckhouse.All() {
		id := rule.SecretID(secret.Namespace, secret.Name)
		delete(missing, id)
		if snapshot.Get(id) == nil {
			added := rule.FromDeckhouse(&secret.ObjectMeta)
			added.Inherit(previous[id], secret.controller)
			r.addLabelledRule(ctx, snapshot, added, secret, r.deckhouse.State())
		}
	}
	r.keepDeleted(ctx, snapshot, missing)
}

func (r *Rules) addLabelledRule(ctx context.Context, snapshot *rule.Snapshot, added *rule.Rule, secret *labelledSecret, state feed.State) {
	added.FirstVersion = secret.ResourceVersion
	snapshot.Rules = append(snapshot.Rules, added)
	if ns := r.namespaces.Get(secret.Namespace); ns != nil && added.Problem == nil {
		added.Origin = ns.UID
		r.resolve(ctx, added, map[rule.Ref]*rule.SourceData{added.Sources[0].Ref: secret.data}, state)
	}
}

func (r *Rules) ignoredMessage() string {
	return fmt.Sprintf("%s counts only in --source-namespaces (%s), so this Secret is not shared; move it there, or ask an administrator for a SecretSync",
		v1alpha1.LabelShare, strings.Join(r.settings.SourceNamespaces, ", "))
}
