package destination

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan/seed"
)

const (
	// maxCachedMetadata bounds, in bytes, what an object can make Berth keep. Any tenant
	// can label one as a copy. The metadata of a real copy takes about 400.
	maxCachedMetadata = 4 << 10
	// maxMarkLength is more than any value that Berth writes.
	maxMarkLength = 512
)

func abridgeIfLarge(object *seed.Object) *seed.Object {
	const bytesPerKey = 32
	if object.Size()+len(object.Body)+bytesPerKey*len(object.Keys) <= maxCachedMetadata {
		return object
	}
	abridged := *object
	abridged.ObjectMeta, abridged.Abridged = identityAndMarks(&object.ObjectMeta), true
	abridged.Body, abridged.Keys = "", nil
	return &abridged
}

// identityAndMarks is all the metadata that Berth needs to leave an object alone or to delete it.
func identityAndMarks(m *metav1.ObjectMeta) metav1.ObjectMeta {
	kept := metav1.ObjectMeta{
		Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion, DeletionTimestamp: m.DeletionTimestamp,
	}
	if value, labelled := m.Labels[v1alpha1.LabelCopy]; labelled {
		metav1.SetMetaDataLabel(&kept, v1alpha1.LabelCopy, value)
	}
	for _, key := range []string{
		v1alpha1.AnnotationLocation, v1alpha1.AnnotationRule, v1alpha1.AnnotationOrigin, v1alpha1.AnnotationDeletionPolicy,
		v1alpha1.AnnotationApplication, v1alpha1.AnnotationGenerated,
	} {
		if value := m.Annotations[key]; value != "" && len(value) <= maxMarkLength {
			metav1.SetMetaDataAnnotation(&kept, key, value)
		}
	}
	seed.CopyKeepMark(&kept, m)
	return kept
}

// ReadUnabridged reads an object that is cached in abridged form. It is nil if the object is gone.
func (d *Destination) ReadUnabridged(ctx context.Context, abridged *seed.Object) (*seed.Object, error) {
	object, err := d.Read(ctx, abridged)
	if err != nil || object == nil {
		return nil, err
	}
	return d.Trim(abridged.Kind, object), nil
}

// Read is the whole of a cached object, from the API server. It is nil if the object is gone.
func (d *Destination) Read(ctx context.Context, cached *seed.Object) (object client.Object, err error) {
	c, err := d.ClientFor(ctx, cached.Kind)
	if err == nil {
		object, err = kube.ReadObject(ctx, c, cached.Kind, cached.Namespace, cached.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s %s/%s: %w", cached.Kind.Kind, cached.Namespace, cached.Name, err)
	}
	return object, nil
}
