package workloads

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/sleep"
)

// owner is a Pod, or an object in the chain of controllers above one.
type owner struct {
	isExempt   bool
	controller *metav1.OwnerReference
}

func ownerOf(object *metav1.ObjectMeta) owner {
	return owner{isExempt: sleep.IsExempt(object), controller: metav1.GetControllerOf(object)}
}

// ownerReader follows those chains in one namespace, and lists each kind once.
type ownerReader struct {
	lister    *kube.ObjectLister
	namespace string
	listed    sets.Set[schema.GroupKind]
	byUID     map[types.UID]owner
}

// isExempt reports whether a Pod, or anything above it, asks to be left running.
func (r *ownerReader) isExempt(ctx context.Context, current owner) (bool, error) {
	// Owner references can form a circle.
	const maxDepth = 8
	for depth := 0; depth < maxDepth && !current.isExempt && current.controller != nil; depth++ {
		kind := schema.FromAPIVersionAndKind(current.controller.APIVersion, current.controller.Kind).GroupKind()
		if !r.listed.Has(kind) {
			r.listed.Insert(kind)
			visit := func(_ schema.GroupKind, object *metav1.ObjectMeta) { r.byUID[object.UID] = ownerOf(object) }
			if err := r.lister.List(ctx, r.namespace, []schema.GroupKind{kind}, visit); err != nil {
				return false, err
			}
		}
		current = r.byUID[current.controller.UID]
	}
	return current.isExempt, nil
}
