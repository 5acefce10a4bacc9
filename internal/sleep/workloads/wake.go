package workloads

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/sleep"
)

// Wake annotates a workload, since any change ends its controller's back-off.
//
// Kubernetes' own kinds take an annotation through their status, so Berth needs no right to change what they run.
// A custom kind does not, and is passed over unless an administrator has given Berth the right to patch it.
func Wake(ctx context.Context, c client.Client, lister *kube.ObjectLister, namespace string, workload record.Owner) error {
	kind := schema.FromAPIVersionAndKind(workload.APIVersion, workload.Kind)
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: workload.Name}}
	object.SetGroupVersionKind(kind)
	patch := client.RawPatch(types.MergePatchType,
		fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationWokenAt, time.Now().UTC().Format(time.RFC3339Nano)))
	if sleep.IsBuiltInWorkload(workload.APIVersion) {
		return client.IgnoreNotFound(c.Status().Patch(ctx, object, patch))
	}
	custom, err := lister.ClientFor(ctx, kind)
	if err == nil {
		err = custom.Patch(ctx, object, patch)
	}
	if _, notServed := errors.AsType[*kube.KindError](err); notServed || apierrors.IsForbidden(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}
