package inspect

import (
	"context"

	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// snapshotClient is a client for one look at a cluster. Its watches stay silent, so a
// report rests on one state and its reader needs no right to watch. Any failed
// read ends the look, where the controller would try again and go on without.
type snapshotClient struct {
	client.WithWatch
	fail context.CancelCauseFunc
}

func (s snapshotClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	err := s.WithWatch.List(ctx, list, options...)
	if err != nil {
		s.fail(err)
	}
	return err
}

func (s snapshotClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	err := s.WithWatch.Get(ctx, key, object, options...)
	if client.IgnoreNotFound(err) != nil {
		s.fail(err)
	}
	return err
}

func (snapshotClient) Watch(ctx context.Context, _ client.ObjectList, _ ...client.ListOption) (watch.Interface, error) {
	events := make(chan watch.Event)
	context.AfterFunc(ctx, func() { close(events) })
	return watch.NewProxyWatcher(events), nil
}
