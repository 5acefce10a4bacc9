package hub

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/rule"
)

// labelledSource is a Secret or a ConfigMap that asks to be shared.
type labelledSource struct {
	metav1.ObjectMeta
	// data is nil outside the source namespaces.
	data *rule.SourceData
	// controller is the owner that manages the source, or nil.
	controller *metav1.OwnerReference
}

type labelledCache = cache.Cache[client.Object, labelledSource]

func (r *Rules) newLabelledCache(kind schema.GroupVersionKind, source cache.Source) *labelledCache {
	source.NewList = func() client.ObjectList { return kube.NewList(kind) }
	return cache.New(r.client, source, cache.Handlers[client.Object, labelledSource]{
		Trim: func(object client.Object) *labelledSource {
			if source.Namespace == "" && !slices.Contains(r.settings.Sources(), object.GetNamespace()) {
				return trimIgnored(kube.MetaOf(object))
			}
			return trimLabelled(object)
		},
		Changed:      func(_, _ *labelledSource) { r.Rebuild() },
		StateChanged: r.Rebuild,
	})
}

func trimLabelled(object client.Object) *labelledSource {
	trimmed := &labelledSource{ObjectMeta: trimMeta(kube.MetaOf(object)), controller: metav1.GetControllerOf(object)}
	trimmed.ResourceVersion = object.GetResourceVersion()
	switch object := object.(type) {
	case *corev1.Secret:
		trimmed.data = secretData(object)
	case *corev1.ConfigMap:
		trimmed.data = configMapData(object)
	}
	return trimmed
}

// trimIgnored keeps only what a Warning needs. Any tenant can write such an object, so it must cost next to nothing.
func trimIgnored(object *metav1.ObjectMeta) *labelledSource {
	return &labelledSource{ObjectMeta: metav1.ObjectMeta{
		Namespace: object.Namespace, Name: object.Name, UID: object.UID, CreationTimestamp: object.CreationTimestamp,
		Labels: map[string]string{v1alpha1.LabelShare: object.Labels[v1alpha1.LabelShare]},
	}}
}

// addLabelledSources adds their rules to a snapshot. previous has their last known rules, by ID.
func (r *Rules) addLabelledSources(ctx context.Context, snapshot *rule.Snapshot, previous map[string]*rule.Rule) {
	missing := maps.Clone(previous)
	for kind, shared := range r.shared {
		for _, source := range shared.All() {
			id := rule.LabelledID(kind, source.Namespace, source.Name)
			delete(missing, id)
			switch added := rule.FromLabelled(kind, &source.ObjectMeta); {
			case added == nil:
				// Its label says false.
			case source.data == nil:
				ignored := rule.Ignored(kind, &source.ObjectMeta, r.ignoredMessage(kind))
				// One start with the wrong --source-namespaces must not erase the history.
				ignored.Inherit(previous[id], nil)
				snapshot.Ignored = append(snapshot.Ignored, ignored)
			default:
				added.Inherit(previous[id], source.controller)
				r.history.stallIfUnknown(added)
				r.addLabelledRule(ctx, snapshot, added, source, shared.State())
			}
		}
	}
	for _, source := range r.deckhouse.All() {
		id := rule.LabelledID(rule.KindSecret, source.Namespace, source.Name)
		delete(missing, id)
		if snapshot.Get(id) == nil {
			added := rule.FromDeckhouse(&source.ObjectMeta)
			added.Inherit(previous[id], source.controller)
			r.addLabelledRule(ctx, snapshot, added, source, r.deckhouse.State())
		}
	}
	r.keepDeleted(ctx, snapshot, missing)
}

func (r *Rules) addLabelledRule(ctx context.Context, snapshot *rule.Snapshot, added *rule.Rule, source *labelledSource, state cache.State) {
	added.FirstVersion = source.ResourceVersion
	snapshot.Rules = append(snapshot.Rules, added)
	if ns := r.namespaces.Get(source.Namespace); ns != nil && added.Problem == nil {
		added.Origin = ns.UID
		r.resolve(ctx, added, map[rule.Ref]*rule.SourceData{added.Sources[0].Ref: source.data}, state)
	}
}

func (r *Rules) ignoredMessage(kind string) string {
	return fmt.Sprintf("%s counts only in --source-namespaces (%s), so this %s is not shared; move it there, or ask an administrator for a SecretSync",
		v1alpha1.LabelShare, cmp.Or(strings.Join(r.settings.Sources(), ", "), "none"), kind)
}
