package kube

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// ConfigMapWith returns one of Berth's own ConfigMaps with a key set, or nil if it holds that text already. stored is nil if there is none.
func ConfigMapWith(stored *corev1.ConfigMap, name types.NamespacedName, key, text string) *corev1.ConfigMap {
	if stored == nil {
		stored = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Namespace: name.Namespace, Name: name.Name,
			Labels: map[string]string{v1alpha1.LabelManagedBy: v1alpha1.ManagedByBerth},
		}}
	}
	if stored.Data[key] == text {
		return nil
	}
	pending := stored.DeepCopy()
	if pending.Data == nil {
		pending.Data = map[string]string{}
	}
	pending.Data[key] = text
	return pending
}

// CreateOrUpdate creates one of Berth's own objects if it has no resource version, and else updates it.
func CreateOrUpdate(ctx context.Context, c client.Client, object client.Object) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if object.GetResourceVersion() == "" {
		return c.Create(ctx, object)
	}
	return c.Update(ctx, object)
}

// WriteConfigMap is CreateOrUpdate with an error that names the ConfigMap.
func WriteConfigMap(ctx context.Context, c client.Client, configMap *corev1.ConfigMap) error {
	if err := CreateOrUpdate(ctx, c, configMap); err != nil {
		return fmt.Errorf("cannot write ConfigMap %s/%s: %w", configMap.Namespace, configMap.Name, err)
	}
	return nil
}
