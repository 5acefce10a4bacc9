package view

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/connection"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
)

// Contents reads what a namespace holds. Nothing of it is cached, since only a teardown needs it.
func (v *View) Contents(ctx context.Context, namespace string) (plan.Contents, error) {
	var contents plan.Contents
	for _, kind := range slices.Concat(connection.Workloads, []schema.GroupVersionKind{connection.VolumeClaim}) {
		list := metadataList(kind)
		if err := insist(func() error { return v.client.List(ctx, list, client.InNamespace(namespace)) }); err != nil {
			return plan.Contents{}, fmt.Errorf("cannot list each %s in namespace %s: %w", kind.Kind, namespace, err)
		}
		for _, object := range list.Items {
			switch {
			case object.DeletionTimestamp != nil:
			case kind != connection.VolumeClaim:
				contents.Workloads = append(contents.Workloads, kind.Kind+"/"+object.Name)
			case markedToKeep(&object.ObjectMeta):
				contents.KeptVolumes = append(contents.KeptVolumes, object.Name)
			}
		}
	}
	return contents, nil
}

func markedToKeep(object *metav1.ObjectMeta) bool {
	const helmPolicy = "helm.sh/resource-policy"
	if parse.Word(object.Annotations[helmPolicy]) == "keep" || parse.Word(object.Labels[helmPolicy]) == "keep" {
		return true
	}
	options := strings.Join(parse.List(parse.Word(object.Annotations["argocd.argoproj.io/sync-options"])), "")
	// Delete=confirm on a claim that still exists means that nobody has confirmed.
	return strings.Contains(options, "delete=false") || strings.Contains(options, "delete=confirm")
}

// Forecast is every step that the controller would take from an Input, and the Input after them.
func (v *View) Forecast(ctx context.Context, in *plan.Input) (plan.Plan, plan.Input, error) {
	var err error
	steps, after := plan.Forecast(*in, func() (contents plan.Contents) {
		if err == nil {
			contents, err = v.Contents(ctx, in.Name)
		}
		return contents
	})
	return steps, after, err
}
