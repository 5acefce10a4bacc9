package inspect

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
)

// Volume is a PersistentVolumeClaim.
type Volume struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
	// KeepMark is the annotation that asks to keep it, or empty.
	KeepMark string `json:"keepMark"`
	// Retained says that its PersistentVolume is known to have the reclaim policy Retain, so that the data outlives it.
	Retained bool `json:"retained"`
}

// TotalSize is the size of some volumes together, as Kubernetes writes a quantity.
func TotalSize(volumes ...Volume) string {
	return resource.NewQuantity(TotalBytes(volumes), resource.BinarySI).String()
}

// TotalBytes adds up the sizes of some volumes.
func TotalBytes(volumes []Volume) (total int64) {
	for _, volume := range volumes {
		total += volume.Bytes
	}
	return total
}

// ReadVolumes has those of one namespace, or of all if that is empty, by namespace.
func ReadVolumes(ctx context.Context, c client.Reader, namespace string) (map[string][]Volume, error) {
	var claims corev1.PersistentVolumeClaimList
	if err := c.List(ctx, &claims, client.InNamespace(namespace)); err != nil || len(claims.Items) == 0 {
		return nil, err
	}
	// Without the right to this list, every volume counts as lost, which is the cautious answer.
	var bound corev1.PersistentVolumeList
	if err := c.List(ctx, &bound); err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	retained := map[string]bool{}
	for _, volume := range bound.Items {
		retained[volume.Name] = volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain
	}
	volumes := map[string][]Volume{}
	for _, claim := range claims.Items {
		volumes[claim.Namespace] = append(volumes[claim.Namespace], Volume{
			Name: claim.Name, Bytes: max(claim.Status.Capacity.Storage().Value(), claim.Spec.Resources.Requests.Storage().Value()),
			KeepMark: argocd.KeepMark(&claim.ObjectMeta), Retained: retained[claim.Spec.VolumeName],
		})
	}
	return volumes, nil
}
