package stack

import (
	"context"
	"slices"
	"strings"
	"time"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
)

// overlookedAfter is how long Argo CD's own finalizers may stay on a deleted Application before it is refreshed.
const overlookedAfter = 20 * time.Second

// refreshOverlookedDeletions runs until ctx ends, and refreshes once each deleted Application that Argo CD still holds.
//
// Argo CD puts the reply to each of its patches into its cache, even over a newer version. It then overlooks a deletion
// that came in between until its periodic refresh, for which the tests do not wait.
func refreshOverlookedDeletions(ctx context.Context, client metadata.Interface) {
	applications := client.Resource(argov1.SchemeGroupVersion.WithResource("applications"))
	refresh := []byte(`{"metadata":{"annotations":{"` + argov1.AnnotationKeyRefresh + `":"normal"}}}`)
	refreshed := sets.New[types.UID]()
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		list, err := applications.List(ctx, metav1.ListOptions{})
		if err != nil {
			return
		}
		for _, app := range list.Items {
			overdue := app.DeletionTimestamp != nil && time.Since(app.DeletionTimestamp.Time) > overlookedAfter
			if !overdue || refreshed.Has(app.UID) || !slices.ContainsFunc(app.Finalizers, isArgoCDFinalizer) {
				continue
			}
			if _, err := applications.Namespace(app.Namespace).Patch(ctx, app.Name, types.MergePatchType, refresh, metav1.PatchOptions{}); err == nil {
				refreshed.Insert(app.UID)
			}
		}
	}, 5*time.Second)
}

// isArgoCDFinalizer leaves out Berth's, so that a refresh never hides a deletion that Berth has missed.
func isArgoCDFinalizer(name string) bool {
	return strings.HasPrefix(name, argov1.ResourcesFinalizerName) ||
		name == argov1.PostDeleteFinalizerName || name == argov1.PostDeleteFinalizerName+"/cleanup"
}
