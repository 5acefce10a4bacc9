package pods_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/testcluster"
)

// patience is generous for two busy cores, yet below Argo CD's three-minute
// resync, which would hide a missed event.
const patience = 2 * time.Minute

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await polls until check has no objection.
func await(t testing.TB, what string, check func() error) {
	t.Helper()
	deadline, tick := time.After(patience), time.Tick(250*time.Millisecond)
	for err := check(); err != nil; err = check() {
		select {
		case <-deadline:
			t.Fatalf("gave up waiting for %s: %v", what, err)
		case <-tick:
		}
	}
}

type object[T any] interface {
	*T
	client.Object
}

// awaitObject returns the object once it exists and passes the checks.
func awaitObject[T any, P object[T]](t testing.TB, namespace, name string, checks ...func(P) error) P {
	t.Helper()
	var found P
	await(t, fmt.Sprintf("%T %s/%s", found, namespace, name), func() error {
		found = new(T)
		if err := kube.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, found); err != nil {
			return err
		}
		return firstObjection(found, checks)
	})
	return found
}

// awaitGone waits until no object of that kind has the name.
func awaitGone[T any, P object[T]](t testing.TB, namespace, name string) {
	t.Helper()
	found := P(new(T))
	await(t, fmt.Sprintf("%T %s/%s to go", found, namespace, name), func() error {
		err := kube.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, found)
		if err == nil {
			return fmt.Errorf("it has the finalizers %q and the status %q", found.GetFinalizers(), found.GetAnnotations()["berth.dev/status"])
		}
		return client.IgnoreNotFound(err)
	})
}

func firstObjection[P any](object P, checks []func(P) error) error {
	for _, check := range checks {
		if err := check(object); err != nil {
			return err
		}
	}
	return nil
}

func create(t testing.TB, object client.Object) {
	t.Helper()
	must(t, kube.Create(t.Context(), object))
}

// change applies edit to the object's current state.
func change(t testing.TB, object client.Object, edit func()) {
	t.Helper()
	must(t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := kube.Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		edit()
		return kube.Update(t.Context(), object)
	}))
}

func kubectl(t testing.TB, args ...string) {
	t.Helper()
	_, err := cluster.Kubectl(t.Context(), args...)
	must(t, err)
}

// awaitEvent waits for an Event with that reason about that very object, which mentions all that is given.
func awaitEvent(t testing.TB, object client.Object, eventType, reason string, mentions ...string) {
	t.Helper()
	await(t, fmt.Sprintf("%s %s on %s", eventType, reason, object.GetName()), func() error {
		var events corev1.EventList
		err := kube.List(t.Context(), &events, client.InNamespace(object.GetNamespace()), client.MatchingFields{"involvedObject.uid": string(object.GetUID())})
		if err != nil {
			return err
		}
		var others []string
		for _, event := range events.Items {
			lacksOne := slices.ContainsFunc(mentions, func(mention string) bool { return !strings.Contains(event.Message, mention) })
			if event.Type == eventType && event.Reason == reason && !lacksOne {
				return nil
			}
			others = append(others, event.Reason+": "+event.Message)
		}
		return fmt.Errorf("it has %q", others)
	})
}

// berthRequests returns what Berth has asked of one resource in a namespace.
func berthRequests(t testing.TB, verb, resource, namespace string) []testcluster.Request {
	t.Helper()
	requests, err := cluster.Audit()
	must(t, err)
	return slices.DeleteFunc(requests, func(r testcluster.Request) bool {
		return r.User != testcluster.BerthUser || r.Verb != verb || r.Resource != resource || r.Namespace != namespace
	})
}
