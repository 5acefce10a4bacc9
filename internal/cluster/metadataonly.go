package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/seed"
)

const (
	// maxCachedMetadata bounds, in bytes, what an object can make Berth keep. Any tenant
	// can label one as a copy. The metadata of a real copy takes about 400.
	maxCachedMetadata = 4 << 10
	// maxMarkLength is more than any value that Berth writes.
	maxMarkLength = 512
)

func trimIfLarge(object *seed.Object) *seed.Object {
	size := object.Size() + len(object.Body)
	for key, value := range object.Data {
		size += len(key) + len(value)
	}
	if size <= maxCachedMetadata {
		return object
	}
	partial := *object
	partial.ObjectMeta, partial.MetadataOnly = identityAndMarks(&object.ObjectMeta), true
	partial.Body, partial.Data = "", nil
	return &partial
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

// WithWhole returns some objects, with those under some keys read from the API server, a Secret's Data included. One that is gone is left out.
func (conn *Connection) WithWhole(ctx context.Context, objects []*seed.Object, keys []seed.Key) ([]*seed.Object, error) {
	var completed []*seed.Object
	for _, cached := range objects {
		if !slices.Contains(keys, cached.Key()) {
			completed = append(completed, cached)
			continue
		}
		object, err := conn.Read(ctx, cached)
		if err != nil {
			return objects, err
		}
		if object == nil {
			continue
		}
		whole := conn.Trim(cached.Kind, object)
		if secret, isSecret := object.(*corev1.Secret); isSecret {
			whole.Data = map[string][]byte{}
			maps.Copy(whole.Data, secret.Data)
		}
		completed = append(completed, whole)
	}
	return completed, nil
}

// Read is the whole of a cached object, from the API server. It is nil if the object is gone.
func (conn *Connection) Read(ctx context.Context, cached *seed.Object) (object client.Object, err error) {
	c, err := conn.ClientFor(ctx, cached.Kind)
	if err == nil {
		object, err = kube.ReadObject(ctx, c, cached.Kind, cached.Namespace, cached.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s %s/%s: %w", cached.Kind.Kind, cached.Namespace, cached.Name, err)
	}
	return object, nil
}
