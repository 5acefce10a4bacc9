package kube

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ListDiscoveredKinds is ListEveryKind, except that an API group may be down if none of the required kinds is in it.
func (l *ObjectLister) ListDiscoveredKinds(ctx context.Context, namespace string, required []schema.GroupKind, visit Visitor) error {
	served, others, err := l.listRequired(ctx, namespace, required, visit)
	if err != nil {
		return err
	}
	return l.list(ctx, namespace, served, others, visit)
}

// ListReadableKinds is List for the required kinds. It also visits the objects of each other kind that can be read.
func (l *ObjectLister) ListReadableKinds(ctx context.Context, namespace string, required []schema.GroupKind, visit Visitor) error {
	served, others, err := l.listRequired(ctx, namespace, required, visit)
	if err != nil {
		return err
	}
	_ = l.list(ctx, namespace, served, others, visit) // It goes on past a kind that fails.
	return ctx.Err()
}

// listRequired runs discovery afresh, lists some kinds, and returns the others.
func (l *ObjectLister) listRequired(
	ctx context.Context, namespace string, required []schema.GroupKind, visit Visitor,
) (served servedKinds, others []schema.GroupKind, err error) {
	if served, err = l.discover(func(servedKinds) bool { return false }); err != nil {
		return served, nil, err
	}
	others = slices.DeleteFunc(served.allButEvents(), func(kind schema.GroupKind) bool { return slices.Contains(required, kind) })
	return served, others, l.List(ctx, namespace, required, visit)
}
