package installed

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/kube"
)

// Leader is the holder of Berth's Lease in a namespace, or empty if nobody has renewed it in time.
func Leader(ctx context.Context, c client.Reader, namespace string) (string, error) {
	var lease coordinationv1.Lease
	key := client.ObjectKey{Namespace: namespace, Name: kube.LeaseName}
	if err := client.IgnoreNotFound(c.Get(ctx, key, &lease)); err != nil {
		return "", fmt.Errorf("cannot read Lease %s: %w", key, err)
	}
	spec := lease.Spec
	if spec.HolderIdentity == nil || spec.RenewTime == nil || spec.LeaseDurationSeconds == nil {
		return "", nil
	}
	leaseDuration := time.Duration(*spec.LeaseDurationSeconds) * time.Second
	if time.Since(spec.RenewTime.Time) > leaseDuration {
		return "", nil
	}
	return *spec.HolderIdentity, nil
}
