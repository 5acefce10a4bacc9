package main

import (
	"bytes"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// timeUntil times an action until a watch has shown count objects for which done holds.
// Every subject is timed in this one way.
func (env *environment) timeUntil(
	list client.ObjectList, fields string, count int, done func(watch.Event) bool, action func() error,
) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(env.ctx, waitTimeout)
	defer cancel()
	// Any short list of the kind gives the version to watch from.
	if err := env.admin.List(ctx, list, client.Limit(1)); err != nil {
		return 0, err
	}
	version := list.GetResourceVersion()
	open := func() (watch.Interface, error) {
		return env.admin.Watch(ctx, list, &client.ListOptions{Raw: &metav1.ListOptions{FieldSelector: fields, ResourceVersion: version}})
	}
	watcher, err := open()
	if err != nil {
		return 0, err
	}
	// The list, the new watch and the last action's after-effects stay out of the time.
	time.Sleep(50 * time.Millisecond)

	started := time.Now()
	actionErr := make(chan error, 1)
	go func() {
		err := action()
		actionErr <- err
		if err != nil {
			cancel()
		}
	}()
	seen := map[client.ObjectKey]bool{}
	for {
		for event := range watcher.ResultChan() {
			object, ok := event.Object.(client.Object)
			if !ok {
				return 0, errors.Join(apierrors.FromObject(event.Object), <-actionErr)
			}
			version = object.GetResourceVersion()
			if !done(event) {
				continue
			}
			seen[client.ObjectKeyFromObject(object)] = true
			if len(seen) == count {
				return time.Since(started), <-actionErr
			}
		}
		// A busy API server ends a watch that falls behind.
		watcher, err = open()
		if err != nil {
			return 0, errors.Join(err, <-actionErr)
		}
	}
}

// timeUntilCopies times an action until count Secrets in other namespaces have the source's name and data.
func (env *environment) timeUntilCopies(source *corev1.Secret, count int, action func() error) (time.Duration, error) {
	namespace, value := source.Namespace, bytes.Clone(source.Data[secretKey])
	return env.timeUntil(&corev1.SecretList{}, "metadata.name="+source.Name, count, func(event watch.Event) bool {
		secret, ok := event.Object.(*corev1.Secret)
		return ok && event.Type != watch.Deleted && secret.Namespace != namespace && bytes.Equal(secret.Data[secretKey], value)
	}, action)
}

func isDeletion(event watch.Event) bool { return event.Type == watch.Deleted }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
