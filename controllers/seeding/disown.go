package seeding

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

// disown leaves an object to the Application that has written over it, without the
// keys that came from the rule. The View holds no data, so the object is read first.
func (w copyWriter) disown(ctx context.Context) error {
	object, err := w.readUnchanged(ctx)
	if err != nil {
		return err
	}
	if w.Copied != nil && !w.Copy.Immutable {
		dropCopiedKeys(object, w.Copied)
	}
	kube.SetMeta(object, new(seed.Disowned(kube.MetaOf(object))))
	if err := w.client.Update(ctx, object); err != nil {
		return err
	}
	w.ForgetCopy(w.Copy)
	return nil
}

// readUnchanged reads the whole of the action's object, and fails if it is no longer the one that was planned for.
func (w copyWriter) readUnchanged(ctx context.Context) (client.Object, error) {
	object, err := w.Read(ctx, w.Copy)
	if err == nil && (object == nil || object.GetResourceVersion() != w.Copy.ResourceVersion) {
		return nil, job.ErrOutdated
	}
	return object, err
}

func dropCopiedKeys(object client.Object, content *rule.Content) {
	isCopied := func(key string, value []byte) bool {
		copied, has := content.Data[key]
		return has && bytes.Equal(value, copied) && !argoCDApplies(object, key)
	}
	switch object := object.(type) {
	case *corev1.Secret:
		// The keys of any other type are what that type needs.
		if object.Type == corev1.SecretTypeOpaque {
			maps.DeleteFunc(object.Data, isCopied)
		}
	case *corev1.ConfigMap:
		maps.DeleteFunc(object.BinaryData, isCopied)
		maps.DeleteFunc(object.Data, func(key, value string) bool { return isCopied(key, []byte(value)) })
	}
}

// argoCDApplies reports whether a key may be in the manifest that Argo CD last applied.
func argoCDApplies(object client.Object, key string) bool {
	return strings.Contains(object.GetAnnotations()[corev1.LastAppliedConfigAnnotation], strconv.Quote(key)) ||
		slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
			return argocd.IsFieldManager(entry) && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), strconv.Quote("f:"+key))
		})
}
