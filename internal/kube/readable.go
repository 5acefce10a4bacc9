package kube

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ListReadableKinds is List for the required kinds. It also visits the objects of each other kind that can be read.
func (l *ObjectLister) ListReadableKinds(ctx context.Context, namespace string, required []schema.GroupKind, visit Visitor) error {
	served, err := l.discover(func(servedKinds) bool { return false })
	if err != nil {
		return err
	}
	if err := l.List(ctx, namespace, required, visit); err != nil {
		return err
	}
	others := slices.DeleteFunc(served.allButEvents(), func(kind schema.GroupKind) bool { return slices.Contains(required, kind) })
	_ = l.list(ctx, namespace, served, others, visit) // It goes on past a kind that fails.
	return ctx.Err()
}
