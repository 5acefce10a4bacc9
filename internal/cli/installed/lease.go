package installed

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Leader is the holder of Berth's Lease in a namespace, or empty if nobody has renewed it in time.
func Leader(ctx context.Context, c client.Reader, namespace string) (string, error) {
	var lease coordinationv1.Lease
	if err := client.IgnoreNotFound(c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: Name}, &lease)); err != nil {
		return "", fmt.Errorf("cannot read Lease %s/%s: %w", namespace, Name, err)
	}
	spec := lease.Spec
	if spec.HolderIdentity == nil || spec.RenewTime == nil || spec.LeaseDurationSeconds == nil ||
		time.Since(spec.RenewTime.Time) > time.Duration(*spec.LeaseDurationSeconds)*time.Second {
		return "", nil
	}
	return *spec.HolderIdentity, nil
}
