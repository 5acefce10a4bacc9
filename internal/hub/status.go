package hub

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
)

// HasCRD reports whether the CRD of SecretSyncs, or that of NamespaceTemplates, is installed.
func (r *Rules) HasCRD(name string) bool {
	if name == v1alpha1.NamespaceTemplateCRD {
		return r.templates.CRD() != ""
	}
	return r.secretSyncs.CRD() != ""
}

// StoredStatus is the status of the very object that a rule was read from. It is nil for a
// labelled source, which has none, and if the object has changed since.
func (r *Rules) StoredStatus(of *rule.Rule) *v1alpha1.SecretSyncStatus {
	_, status := r.objectOf(of)
	return status
}

// objectOf shares its memory with the cache.
func (r *Rules) objectOf(of *rule.Rule) (client.Object, *v1alpha1.SecretSyncStatus) {
	isSame := func(object client.Object) bool {
		return object.GetUID() == of.Object.UID && object.GetGeneration() == of.Generation
	}
	if sync := r.secretSyncs.Get("", of.Object.Name); sync != nil && isSame(sync) {
		return sync, &sync.Status
	}
	if template := r.templates.Get("", of.Object.Name); template != nil && isSame(template) {
		return template, &template.Status
	}
	return nil, nil
}

// WriteStatus does nothing if the rule's object has changed. The status subresource takes nothing else from the object, so a trimmed one will do.
func (r *Rules) WriteStatus(ctx context.Context, of *rule.Rule, status v1alpha1.SecretSyncStatus) (err error) {
	stored, _ := r.objectOf(of)
	switch stored := stored.(type) {
	case *v1alpha1.SecretSync:
		updated := stored.DeepCopy()
		updated.Status = status
		if err = r.client.Status().Update(ctx, updated); err == nil {
			r.secretSyncs.Put(updated)
		}
	case *v1alpha1.NamespaceTemplate:
		updated := stored.DeepCopy()
		updated.Status = status
		if err = r.client.Status().Update(ctx, updated); err == nil {
			r.templates.Put(updated)
		}
	}
	return err
}
