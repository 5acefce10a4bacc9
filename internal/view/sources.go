package view

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/feed"
	"github.com/berth-dev/berth/internal/rule"
)

// labelled is a Secret that asks to be shared. Outside the source namespaces it has no material.
type labelled struct {
	metav1.ObjectMeta
	version  uint64
	material *rule.Material
	// controller is the owner that manages the Secret, or nil.
	controller *metav1.OwnerReference
}

type labelledFeed = feed.Feed[*corev1.Secret, labelled]

// sourceFeed follows one Secret or ConfigMap by its name.
type sourceFeed interface {
	runner
	State() feed.State
	Get(namespace, name string) *rule.Material
}

func (b *rulebook) newLabelled(source feed.Source) *labelledFeed {
	source.NewList = newSecretList
	return feed.New(b.view.client, source, feed.Handlers[*corev1.Secret, labelled]{
		Trim: func(secret *corev1.Secret) *labelled {
			l := &labelled{ObjectMeta: trimMeta(&secret.ObjectMeta), version: feed.Version(secret.ResourceVersion)}
			l.controller = metav1.GetControllerOf(secret)
			if source.Namespace != "" || slices.Contains(b.view.settings.SourceNamespaces, secret.Namespace) {
				l.material = secretMaterial(secret)
			}
			return l
		},
		Changed:      func(_, _ *labelled) { b.wake.raise() },
		StateChanged: b.wake.raise,
	})
}

func (b *rulebook) newSource(ref rule.Ref) sourceFeed {
	source := feed.Source{What: ref.String(), Namespace: ref.Namespace, Name: ref.Name, NewList: newSecretList}
	changed := func(_, _ *rule.Material) { b.wake.raise() }
	if ref.Kind == rule.KindSecret {
		return feed.New(b.view.client, source, feed.Handlers[*corev1.Secret, rule.Material]{Trim: secretMaterial, Changed: changed, StateChanged: b.wake.raise})
	}
	source.NewList = newConfigMapList
	return feed.New(b.view.client, source, feed.Handlers[*corev1.ConfigMap, rule.Material]{Trim: configMapMaterial, Changed: changed, StateChanged: b.wake.raise})
}

// readSecretSyncs adds the rules of the SecretSyncs to a set.
func (b *rulebook) readSecretSyncs(ctx context.Context, set *rule.Set) {
	origin := b.syncs.served()
	for _, sync := range b.syncs.All() {
		r := rule.FromSecretSync(sync)
		r.Origin, r.Arrival = origin, feed.Version(sync.ResourceVersion)
		set.Rules = append(set.Rules, r)
		if r.Problem != nil {
			continue
		}
		materials, state := map[rule.Ref]*rule.Material{}, feed.State{Listed: true}
		for _, source := range r.Sources {
			f := b.sources.need(ctx, source.Ref)
			// The state comes first, or a list that ends in between would show a source as missing.
			state = joint(state, f.State())
			materials[source.Ref] = f.Get(source.Namespace, source.Name)
		}
		b.resolve(ctx, r, materials, state)
	}
}

// readLabelled adds the rules of the labelled Secrets to a set. previous has their last known rules.
func (b *rulebook) readLabelled(ctx context.Context, set *rule.Set, previous map[string]*rule.Rule) {
	missing := maps.Clone(previous)
	add := func(r *rule.Rule, secret *labelled, state feed.State) {
		r.Arrival = secret.version
		set.Rules = append(set.Rules, r)
		if home := b.view.namespaces.Get("", secret.Namespace); home != nil && r.Problem == nil {
			r.Origin = home.UID
			b.resolve(ctx, r, map[rule.Ref]*rule.Material{r.Sources[0].Ref: secret.material}, state)
		}
	}
	for _, secret := range b.shared.All() {
		id := rule.SecretID(secret.Namespace, secret.Name)
		delete(missing, id)
		switch r := rule.FromSecret(&secret.ObjectMeta); {
		case r == nil:
		case secret.material == nil:
			ignored := rule.Ignored(&secret.ObjectMeta, fmt.Sprintf(
				"%s counts only in --source-namespaces (%s), so this Secret is not shared; move it there, or ask an administrator for a SecretSync",
				v1alpha1.LabelShare, strings.Join(b.view.settings.SourceNamespaces, ", ")))
			// One start with the wrong --source-namespaces must not erase the history.
			ignored.Inherit(previous[id], nil)
			set.Ignored = append(set.Ignored, ignored)
		default:
			r.Inherit(previous[id], secret.controller)
			b.history.holdIfUnknown(r)
			add(r, secret, b.shared.State())
		}
	}
	for _, secret := range b.deckhouse.All() {
		id := rule.SecretID(secret.Namespace, secret.Name)
		delete(missing, id)
		if set.Get(id) == nil {
			r := rule.FromDeckhouse(&secret.ObjectMeta)
			r.Inherit(previous[id], secret.controller)
			add(r, secret, b.deckhouse.State())
		}
	}
	b.keepDeleted(ctx, set, missing)
}

// resolve gives a rule its content, once all that its writes depend on has been read.
func (b *rulebook) resolve(ctx context.Context, r *rule.Rule, materials map[rule.Ref]*rule.Material, state feed.State) {
	state = joint(state, b.view.targets.namesakes.need(ctx, r.Name).State())
	if r.ServiceAccounts != nil {
		state = joint(state, b.view.targets.accounts.need(ctx, struct{}{}).State())
	}
	if state.Err != nil {
		r.Problem = &rule.Problem{Reason: v1alpha1.ReasonSourceUnreadable, Message: unreadable(state.Err)}
	} else if state.Listed {
		r.Resolve(materials)
	}
	if argo := b.view.argo.state(); r.ServesApplications() && (!argo.Listed || argo.Err != nil) {
		r.Blind = &rule.Problem{Reason: v1alpha1.ReasonArgoCDUnreadable}
		if argo.Err != nil {
			r.Blind.Message = unreadable(argo.Err)
		}
	}
}

func unreadable(err error) string {
	if apierrors.IsForbidden(err) {
		return err.Error() + "; grant Berth list and watch on it"
	}
	return err.Error()
}
