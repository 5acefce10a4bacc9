// Package wake sets the annotation with which a Namespace asks to be awake. It needs only get and patch on that Namespace.
package wake

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// fieldManager differs from the controller's, so that managedFields shows that a person asked.
const fieldManager = "berth-wake"

// Result is the JSON of the command.
type Result struct {
	Namespace  string    `json:"namespace"`
	WasAsleep  bool      `json:"wasAsleep"`
	AwakeUntil time.Time `json:"awakeUntil"`
	Summary    string    `json:"summary"`
}

// Apply has a namespace stay awake for a while. It never sets an earlier time, since someone else
// may rely on the later one.
func Apply(ctx context.Context, c client.Client, name string, period time.Duration) (*Result, error) {
	object := &corev1.Namespace{}
	err := c.Get(ctx, client.ObjectKey{Name: name}, object)
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("namespace %s does not exist; check the name and --context", name)
	case err != nil:
		return nil, fmt.Errorf("cannot read namespace %s: %w", name, err)
	case object.DeletionTimestamp != nil:
		return nil, fmt.Errorf("namespace %s is Terminating, and runs no Pods again", name)
	}
	// The record may be that of a Berth on another cluster, which honours the annotation all the same.
	ns := plan.ReadNamespace(object, record.InstallationOf(object.Annotations[v1alpha1.AnnotationRecord]))
	// RFC 3339 drops the fraction of a second, which must not shorten the time.
	result := &Result{Namespace: name, WasAsleep: ns.Record.IsDrainingOrAsleep(), AwakeUntil: time.Now().Add(period + time.Second - 1).Truncate(time.Second).UTC()}
	if ns.AwakeUntil.After(result.AwakeUntil) {
		result.AwakeUntil = ns.AwakeUntil
	}
	until := result.AwakeUntil.Format(time.RFC3339)

	patch := client.MergeFrom(object.DeepCopy())
	delete(object.Labels, v1alpha1.AnnotationAwakeUntil)
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1alpha1.AnnotationAwakeUntil, until)
	if err := c.Patch(ctx, object, patch, client.FieldOwner(fieldManager)); err != nil {
		return nil, fmt.Errorf("cannot change namespace %s (a sync of its Application wakes it too): %w", name, err)
	}
	switch {
	case result.WasAsleep:
		result.Summary = fmt.Sprintf("Berth wakes namespace %s, and keeps it awake at least until %s.", name, until)
	case ns.MaySleep():
		result.Summary = fmt.Sprintf("Namespace %s stays awake at least until %s.", name, until)
	default:
		result.Summary = fmt.Sprintf("No Application asks namespace %s to sleep. If one does, it stays awake at least until %s.", name, until)
	}
	return result, nil
}
