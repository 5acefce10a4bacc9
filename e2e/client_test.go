package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/e2e/stack"
	"github.com/berth-dev/berth/test/testcluster"
)

// patience is generous for two busy cores, yet below Argo CD's three-minute
// resync, which would hide a missed event.
const patience = 2 * time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await polls until check has no objection.
func await(t *testing.T, what string, check func() error) {
	t.Helper()
	awaitWithin(t, patience, what, check)
}

func awaitWithin(t *testing.T, limit time.Duration, what string, check func() error) {
	t.Helper()
	deadline, tick := time.After(limit), time.Tick(250*time.Millisecond)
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
func awaitObject[T any, P object[T]](t *testing.T, namespace, name string, checks ...func(P) error) P {
	t.Helper()
	return awaitObjectOn(t, kube, namespace, name, checks...)
}

// awaitObjectOn is awaitObject for any cluster.
func awaitObjectOn[T any, P object[T]](t *testing.T, on client.Reader, namespace, name string, checks ...func(P) error) P {
	t.Helper()
	var found P
	await(t, fmt.Sprintf("%T %s/%s", found, namespace, name), func() error {
		found = new(T)
		err := on.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, found)
		for _, check := range checks {
			if err == nil {
				err = check(found)
			}
		}
		return err
	})
	return found
}

func create(t *testing.T, object client.Object) {
	t.Helper()
	must(t, kube.Create(t.Context(), object))
}

// change applies edit to the object's current state. Argo CD writes often, hence the many tries.
func change(t *testing.T, object client.Object, edit func()) {
	t.Helper()
	backoff := retry.DefaultRetry
	backoff.Steps = 50
	must(t, retry.RetryOnConflict(backoff, func() error {
		if err := kube.Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		edit()
		return kube.Update(t.Context(), object)
	}))
}

// awaitVersion returns the first version of that very object to be as wanted.
func awaitVersion(t *testing.T, object client.Object, what string, wanted func(stack.Version) bool) stack.Version {
	t.Helper()
	var found stack.Version
	await(t, fmt.Sprintf("%T %s to be %s", object, client.ObjectKeyFromObject(object), what), func() error {
		versions := history.Of(object.GetUID())
		if i := slices.IndexFunc(versions, wanted); i >= 0 {
			found = versions[i]
			return nil
		}
		if len(versions) == 0 {
			return fmt.Errorf("UID %s has no history", object.GetUID())
		}
		last := versions[len(versions)-1]
		return fmt.Errorf("it has deletionTimestamp %v, finalizers %q and annotations %q", last.DeletionTimestamp, last.Finalizers, last.Annotations)
	})
	return found
}

func createdAt(t *testing.T, object client.Object) uint64 {
	t.Helper()
	return awaitVersion(t, object, "created", func(stack.Version) bool { return true }).Revision
}

func awaitGone(t *testing.T, object client.Object) uint64 {
	t.Helper()
	return awaitVersion(t, object, "gone", func(v stack.Version) bool { return v.Gone }).Revision
}

// expectIntact fails if any of these very objects has been deleted, or is being.
func expectIntact(t *testing.T, objects ...client.Object) {
	t.Helper()
	expectIntactOn(t, kube, objects...)
}

// expectIntactOn is expectIntact for any cluster.
func expectIntactOn(t *testing.T, on client.Reader, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		current, _ := object.DeepCopyObject().(client.Object)
		err := on.Get(t.Context(), client.ObjectKeyFromObject(object), current)
		if err != nil || current.GetUID() != object.GetUID() || current.GetDeletionTimestamp() != nil {
			t.Errorf("%T %s was deleted: error %v, UID %s (was %s), deletionTimestamp %v", object,
				client.ObjectKeyFromObject(object), err, current.GetUID(), object.GetUID(), current.GetDeletionTimestamp())
		}
	}
}

// berthWrites returns Berth's attempts to change a namespace, what is in it, the
// Application of the same name, or that Application's Events.
func berthWrites(t *testing.T, name string) []testcluster.Request {
	t.Helper()
	requests, err := cluster.Audit()
	must(t, err)
	return slices.DeleteFunc(requests, func(r testcluster.Request) bool {
		return r.User != testcluster.BerthUser || !r.IsWrite() || !concerns(r, name)
	})
}

// concerns tells whether a request is for an object of that name, for its Events, or for something in that namespace.
func concerns(r testcluster.Request, name string) bool {
	return r.Namespace == name || r.Name == name || strings.HasPrefix(r.Name, name+".")
}

// countBerthWrites counts those of berthWrites that concern one resource.
func countBerthWrites(t *testing.T, name, resource string) int {
	t.Helper()
	return len(slices.DeleteFunc(berthWrites(t, name), func(r testcluster.Request) bool { return r.Resource != resource }))
}
