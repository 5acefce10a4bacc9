package namespace

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/plan/seed"
)

// disownCopy leaves a Secret to the Application that has written over it. The
// View holds no data, so the Secret is read first.
func (w writer) disownCopy(ctx context.Context, in *plan.Input, current *seed.Object) error {
	secret, err := kube.ReadSecret(ctx, w.Client, current.Namespace, current.Name)
	if err != nil {
		return err
	}
	if secret == nil || secret.ResourceVersion != current.ResourceVersion {
		return errOutdated
	}
	// The keys of any other type are what that type needs, and an immutable Secret's cannot change.
	mayDropKeys := secret.Type == corev1.SecretTypeOpaque && (secret.Immutable == nil || !*secret.Immutable)
	if source := in.Rules.Get(current.Rule()); mayDropKeys && source != nil && source.Content != nil {
		for key, value := range source.Content.Data {
			if bytes.Equal(secret.Data[key], value) && !argoCDApplies(secret, key) {
				delete(secret.Data, key)
			}
		}
	}
	secret.ObjectMeta = seed.Disowned(&secret.ObjectMeta)
	if err := w.Client.Update(ctx, secret); err != nil {
		return err
	}
	w.ForgetCopy(current)
	return nil
}

// argoCDApplies reports whether a key may be in the manifest that Argo CD last applied.
func argoCDApplies(secret *corev1.Secret, key string) bool {
	return strings.Contains(secret.Annotations[corev1.LastAppliedConfigAnnotation], strconv.Quote(key)) ||
		slices.ContainsFunc(secret.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return argocd.IsFieldManager(entry) && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), strconv.Quote("f:"+key))
		})
}
