package installed

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/kube"
)

// Leader is the holder of Berth's Lease.
type Leader struct {
	// Identity is empty if nobody has renewed the Lease in time.
	Identity string
	// ReadError is what it says that it cannot read, or empty.
	ReadError string
}

// FindLeader reads Berth's Lease in a namespace.
func FindLeader(ctx context.Context, c client.Reader, namespace string) (Leader, error) {
	var lease coordinationv1.Lease
	key := client.ObjectKey{Namespace: namespace, Name: kube.LeaseName}
	if err := client.IgnoreNotFound(c.Get(ctx, key, &lease)); err != nil {
		return Leader{}, fmt.Errorf("cannot read Lease %s: %w", key, err)
	}
	spec := lease.Spec
	if spec.HolderIdentity == nil || spec.RenewTime == nil || spec.LeaseDurationSeconds == nil {
		return Leader{}, nil
	}
	leaseDuration := time.Duration(*spec.LeaseDurationSeconds) * time.Second
	if time.Since(spec.RenewTime.Time) > leaseDuration {
		return Leader{}, nil
	}
	return Leader{Identity: *spec.HolderIdentity, ReadError: kube.ReportedReadError(&lease, *spec.HolderIdentity)}, nil
}
