// Package keep sets and removes the annotations with which a Namespace asks
// Berth not to delete it. It needs only get and patch on that Namespace.
package keep

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// fieldManager differs from the controller's, so that managedFields shows that a person asked.
const fieldManager = "berth-keep"

// Request is what the user asked for. The zero value keeps the namespace with no time limit.
type Request struct {
	// For, if it is not zero, is how long from now the namespace must stay.
	For time.Duration
	// Undo removes both keys.
	Undo bool
	// Installation is the controller's if the namespace is on another cluster than the hub.
	Installation string
}

// Apply changes a Namespace as requested, and describes its state afterwards.
func Apply(ctx context.Context, c client.Client, name string, request Request) (*Result, error) {
	now := time.Now()
	// The controller and Argo CD write to the Namespace too.
	backoff := retry.DefaultRetry
	backoff.Steps = 20
	var result *Result
	err := retry.RetryOnConflict(backoff, func() error {
		var err error
		result, err = applyOnce(ctx, c, name, request, now)
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("namespace %s does not exist; check the name and --context", name)
	}
	return result, err
}

func applyOnce(ctx context.Context, c client.Client, name string, request Request, now time.Time) (*Result, error) {
	before := &corev1.Namespace{}
	if err := c.Get(ctx, client.ObjectKey{Name: name}, before); err != nil {
		return nil, fmt.Errorf("cannot read namespace %s: %w", name, err)
	}
	if before.DeletionTimestamp != nil {
		return nil, fmt.Errorf("namespace %s is already Terminating, and Kubernetes cannot take a deletion back", name)
	}
	after := before.DeepCopy()
	notes := request.edit(after, now)
	if sameKeys(before, after) {
		return describe(after, request, false, notes), nil
	}

	// With the lock, the patch fails if the deletion has begun since the read.
	patch, err := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}).Data(after)
	if err != nil {
		return nil, fmt.Errorf("cannot make the patch for namespace %s: %w", name, err)
	}
	// The reply goes into an empty object, so that it shows only what was stored.
	stored := &corev1.Namespace{}
	stored.Name = name
	if err := c.Patch(ctx, stored, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(fieldManager)); err != nil {
		return nil, fmt.Errorf("cannot change namespace %s: %w", name, err)
	}
	if !sameKeys(stored, after) {
		return nil, fmt.Errorf("namespace %s was not changed as asked, although the API server accepted the patch; "+
			"look for an admission webhook or policy that rewrites its annotations", name)
	}
	return describe(stored, request, true, notes), nil
}
