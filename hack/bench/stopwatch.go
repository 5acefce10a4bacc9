package main

import (
	"bytes"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// timeUntil times an action until a watch on the hub has shown count objects for which done holds.
func (env *environment) timeUntil(
	list client.ObjectList, fields string, count int, done func(watch.Event) bool, action func() error,
) (time.Duration, error) {
	return env.timeUntilReached([]*controlPlane{env.controlPlane}, goal{list: list, fields: fields, count: count, done: done}, action)
}

// timeUntilCopies times an action until, on each destination, count Secrets in other namespaces have the source's name and data.
func (env *environment) timeUntilCopies(source *corev1.Secret, count int, action func() error) (time.Duration, error) {
	namespace, value := source.Namespace, bytes.Clone(source.Data[secretKey])
	isCopy := func(event watch.Event) bool {
		secret, ok := event.Object.(*corev1.Secret)
		return ok && event.Type != watch.Deleted && secret.Namespace != namespace && bytes.Equal(secret.Data[secretKey], value)
	}
	copies := goal{list: &corev1.SecretList{}, fields: "metadata.name=" + source.Name, count: count, done: isCopy}
	return env.timeUntilReached(env.destinations, copies, action)
}

// goal is reached on a cluster when a watch has shown count objects for which done holds.
type goal struct {
	list   client.ObjectList
	fields string
	count  int
	done   func(watch.Event) bool
}

// timeUntilReached times an action until the goal is reached on each cluster. Every subject is timed in this one way.
func (env *environment) timeUntilReached(planes []*controlPlane, g goal, action func() error) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(env.ctx, waitTimeout)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	var watches []*goalWatch
	for _, plane := range planes {
		// Any short list of the kind gives the version to watch from.
		if err := plane.admin.List(ctx, g.list, client.Limit(1)); err != nil {
			return 0, err
		}
		w := &goalWatch{goal: g, client: plane.admin, version: g.list.GetResourceVersion()}
		if err := w.open(ctx); err != nil {
			return 0, err
		}
		watches = append(watches, w)
	}
	// The lists, the new watches and the last action's after-effects stay out of the time.
	time.Sleep(50 * time.Millisecond)

	started := time.Now()
	group.Go(action)
	times := make([]time.Duration, len(watches))
	for i, w := range watches {
		group.Go(func() error {
			err := w.await(ctx)
			times[i] = time.Since(started)
			return err
		})
	}
	err := group.Wait()
	return slices.Max(times), err
}

// goalWatch follows one cluster's way to a goal.
type goalWatch struct {
	goal
	client  client.WithWatch
	version string
	events  watch.Interface
}

func (w *goalWatch) open(ctx context.Context) (err error) {
	w.events, err = w.client.Watch(ctx, w.list, &client.ListOptions{Raw: &metav1.ListOptions{FieldSelector: w.fields, ResourceVersion: w.version}})
	return err
}

func (w *goalWatch) await(ctx context.Context) error {
	seen := map[client.ObjectKey]bool{}
	for {
		for event := range w.events.ResultChan() {
			object, ok := event.Object.(client.Object)
			if !ok {
				return apierrors.FromObject(event.Object)
			}
			w.version = object.GetResourceVersion()
			if !w.done(event) {
				continue
			}
			seen[client.ObjectKeyFromObject(object)] = true
			if len(seen) == w.count {
				return nil
			}
		}
		// A busy API server ends a watch that falls behind.
		if err := w.open(ctx); err != nil {
			return err
		}
	}
}

func isDeletion(event watch.Event) bool { return event.Type == watch.Deleted }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
