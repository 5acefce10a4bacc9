package destination

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/view/feed"
)

type secretFeed = feed.Feed[*corev1.Secret, seed.Object]

func (d *Destination) newCopyFeed() *secretFeed {
	return d.newSecretFeed(feed.Source{Description: "the copies", LabelSelector: v1alpha1.LabelCopy + "=true"})
}

func (d *Destination) newSecretFeed(source feed.Source) *secretFeed {
	source.NewList = kube.NewSecretList
	return feed.New(d.Client, source, feed.Handlers[*corev1.Secret, seed.Object]{
		Trim:            func(secret *corev1.Secret) *seed.Object { return abridgeIfLarge(d.trimSecret(secret)) },
		Index:           func(object *seed.Object) []string { return []string{object.Namespace} },
		Changed:         d.objectChanged,
		IgnoreOwnWrites: true,
		StateChanged:    d.listener.StateChanged,
	})
}

func (d *Destination) objectChanged(before, after *seed.Object) {
	latest := feed.Latest(before, after)
	d.listener.ObjectChanged(latest.Namespace, latest.Key(), latest.IsCopy() || before != nil && before.IsCopy())
}

// trimSecret keeps a digest in place of the data. It keeps the rest of the metadata,
// which an update has to send back, but not kubectl's annotation: that holds the data too.
func (d *Destination) trimSecret(secret *corev1.Secret) *seed.Object {
	trimmed := &seed.Object{
		ObjectMeta:      secret.ObjectMeta,
		Kind:            rule.KindSecret,
		Installation:    d.Installation,
		Type:            secret.Type,
		Immutable:       secret.Immutable != nil && *secret.Immutable,
		Digest:          rule.DigestOf(secret.Data),
		AppliedByArgoCD: argocd.HasApplied(&secret.ObjectMeta),
	}
	trimmed.ManagedFields = nil
	if _, applied := secret.Annotations[corev1.LastAppliedConfigAnnotation]; applied {
		trimmed.Annotations = maps.Clone(secret.Annotations)
		delete(trimmed.Annotations, corev1.LastAppliedConfigAnnotation)
	}
	return trimmed
}

// FollowTargetsOf starts following all that a rule's writes depend on, and says how far that has been read.
func (d *Destination) FollowTargetsOf(ctx context.Context, r *rule.Rule) feed.State {
	state := d.sameNameSecrets.follow(ctx, r.Name)
	if r.ServiceAccounts != nil {
		state = feed.CombineStates(state, d.allAccounts.Need(ctx, struct{}{}).State())
	}
	return state
}

// StopUnneeded stops following what FollowTargetsOf has not been asked for since the last call.
func (d *Destination) StopUnneeded() {
	d.sameNameSecrets.stopUnneeded()
	d.allAccounts.StopUnneeded()
}

// Copies are those of every namespace, in no order.
func (d *Destination) Copies() []*seed.Object { return d.copies.All() }

func (d *Destination) objectsIn(namespace string) []*seed.Object {
	objects := append(d.copies.ByIndex(namespace), d.sameNameSecrets.in(namespace)...)
	return newestOfEach(objects, func(object *seed.Object) (string, string) { return object.Name, object.ResourceVersion })
}

// newestOfEach keeps one value for each name. For a moment after a label has changed, two feeds can hold the same object.
func newestOfEach[T any](values []*T, identify func(*T) (name, resourceVersion string)) []*T {
	slices.SortFunc(values, func(a, b *T) int {
		nameA, versionA := identify(a)
		nameB, versionB := identify(b)
		return cmp.Or(cmp.Compare(nameA, nameB), feed.CompareVersions(versionB, versionA))
	})
	return slices.CompactFunc(values, func(a, b *T) bool {
		nameA, _ := identify(a)
		nameB, _ := identify(b)
		return nameA == nameB
	})
}

// PutCopy shows the result of a write at once. If admission has taken the label off,
// the watch on the copies would never report that Secret again, so it is left to the
// watch on its name.
func (d *Destination) PutCopy(secret *corev1.Secret) {
	if secret.Labels[v1alpha1.LabelCopy] == "true" {
		d.copies.Put(secret)
	}
}

// ForgetCopy shows at once that a copy was deleted, or is no longer one.
func (d *Destination) ForgetCopy(object *seed.Object) {
	d.copies.Forget(object.Namespace, object.Name, object.ResourceVersion)
}
