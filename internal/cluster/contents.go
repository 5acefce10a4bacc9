package cluster

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/berth-dev/berth/internal/lifecycle"
)

// ContentsError says that a kind in a namespace cannot be read. Unlike an outage,
// that can last while all else works, as with an aggregated API that is down.
type ContentsError struct {
	Cause error
}

func (e *ContentsError) Error() string { return e.Cause.Error() }
func (e *ContentsError) Unwrap() error { return e.Cause }

// Contents reads what a namespace holds. Nothing of it is cached, since it is seldom needed.
func (conn *Connection) Contents(ctx context.Context, namespace string, query lifecycle.ContentsQuery) (lifecycle.Contents, error) {
	var contents lifecycle.Contents
	visit := func(kind schema.GroupKind, object *metav1.ObjectMeta) {
		if object.DeletionTimestamp == nil {
			contents = append(contents, lifecycle.ReadObject(kind, object))
		}
	}
	mayBeTransient := func(err error) bool { return ctx.Err() == nil && !apierrors.IsForbidden(err) }
	err := retry.OnError(wait.Backoff{Steps: 3}, mayBeTransient, func() error {
		contents = nil
		switch {
		case query.SkipUnreadable:
			return conn.Lister.ListReadableKinds(ctx, namespace, query.Kinds, visit)
		case query.SkipDownGroups:
			return conn.Lister.ListDiscoveredKinds(ctx, namespace, query.Kinds, visit)
		case query.EveryKind:
			return conn.Lister.ListEveryKind(ctx, namespace, visit)
		}
		return conn.Lister.List(ctx, namespace, query.Kinds, visit)
	})
	if err != nil {
		return nil, &ContentsError{Cause: err}
	}
	return contents, nil
}
