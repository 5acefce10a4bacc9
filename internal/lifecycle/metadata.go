package lifecycle

import (
	"maps"
	"slices"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// initialMetadata is the managedNamespaceMetadata that a new namespace gets, since
// admission may allow some of it only at creation. Where just the administrator's
// flag lets Berth create the namespace, the Application has no say in its labels.
func initialMetadata(app *claimant.App) argocd.NamespaceMetadata {
	if !mayCreateNamespace(app) || app.NamespaceByFlag {
		return argocd.NamespaceMetadata{}
	}
	// Only Berth or an administrator may set these keys. An Application's author must not set them through Berth.
	withoutGuarded := func(entries map[string]string) map[string]string {
		entries = maps.Clone(entries)
		for _, key := range []string{
			v1alpha1.AnnotationRecord, v1alpha1.AnnotationStatus, v1alpha1.LabelClaimed, v1alpha1.SwitchAdopt, v1alpha1.AnnotationExpires,
		} {
			delete(entries, key)
		}
		return entries
	}
	wanted := app.Spec.SyncPolicy.ManagedNamespaceMetadata
	return argocd.NamespaceMetadata{Labels: withoutGuarded(wanted.Labels), Annotations: withoutGuarded(wanted.Annotations)}
}

// addMetadata adds the entries that are still missing, and returns their keys.
func addMetadata(into *argocd.NamespaceMetadata, more argocd.NamespaceMetadata) record.MetadataKeys {
	add := func(into, more map[string]string) []string {
		var added []string
		for _, key := range slices.Sorted(maps.Keys(more)) {
			if _, taken := into[key]; !taken {
				into[key] = more[key]
				added = append(added, key)
			}
		}
		return added
	}
	return record.MetadataKeys{Labels: add(into.Labels, more.Labels), Annotations: add(into.Annotations, more.Annotations)}
}

// removeDroppedMetadata takes off what Berth created the namespace with and its
// Applications no longer list. Argo CD cannot: to server-side apply, Berth is one
// of the managers of those keys.
func (p *planner) removeDroppedMetadata() (written bool) {
	var dropped record.MetadataKeys
	for _, app := range p.Apps {
		if app.Live() && app.Permitted {
			dropped.Labels = append(dropped.Labels, app.Claim.CreatedWith.Labels...)
			dropped.Annotations = append(dropped.Annotations, app.Claim.CreatedWith.Annotations...)
		}
	}
	for _, app := range p.Apps {
		if app.TargetsNamespace && !app.Gone {
			wanted := app.Spec.SyncPolicy.ManagedNamespaceMetadata
			dropped.Labels = keysMissingFrom(dropped.Labels, wanted.Labels)
			dropped.Annotations = keysMissingFrom(dropped.Annotations, wanted.Annotations)
		}
	}
	if !dropped.IsZero() {
		p.addAction(Action{
			Write: plan.Write{
				Verb: RemoveMetadata, Object: p.NamespaceReference(),
				Reason: "managedNamespaceMetadata no longer lists a label or an annotation that the namespace was created with",
			},
			Keys: dropped,
		})
	}
	return !dropped.IsZero()
}

func keysMissingFrom(keys []string, entries map[string]string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		_, present := entries[key]
		return present
	})
}
