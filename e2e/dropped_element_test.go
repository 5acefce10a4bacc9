package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/berth-dev/berth/test/testcluster"
)

func TestPreviewComesAndGoesWithItsElement(t *testing.T) {
	t.Parallel()
	for _, label := range labelPlaces {
		t.Run("label on the "+string(label), func(t *testing.T) {
			t.Parallel()
			closing, staying := "dropped-"+string(label), "neighbour-"+string(label)
			set := newSet(closing, label, closing, staying)
			set.Spec.Template.Spec.SyncPolicy.SyncOptions = nil // Only Berth makes the namespace.
			create(t, set)
			dropped, neighbour := awaitPreview(t, closing), awaitPreview(t, staying)
			if !slices.Contains(dropped.app.Finalizers, generatedFinalizer) {
				t.Errorf("got finalizers %q, want the one that the set does not strip", dropped.app.Finalizers)
			}

			setElements(t, set, staying)

			dropped.awaitClosed(t)
			neighbour.expectIntact(t)
			if workload, secret := awaitGone(t, dropped.deployment), awaitGone(t, dropped.copy); secret < workload {
				t.Errorf("the copy went at revision %d, before Argo CD had removed the Deployment at %d", secret, workload)
			}
			await(t, "the teardown in the audit log", func() error {
				return inTeardownOrder(berthWrites(t, closing))
			})
		})
	}
}

func inTeardownOrder(writes []testcluster.Request) error {
	slices.SortStableFunc(writes, func(a, b testcluster.Request) int { return a.Time.Compare(b.Time) })
	var steps []string
	for _, write := range writes {
		step := write.Verb + " " + write.Resource
		if write.Code < http.StatusBadRequest && (write.Verb == "delete" || write.Resource == "applications") {
			steps = append(steps, step)
		}
	}
	want := []string{"patch applications", "delete secrets", "delete namespaces", "patch applications"}
	if !slices.Equal(slices.Compact(slices.Clone(steps)), want) {
		return fmt.Errorf("got %q, want %q", steps, want)
	}
	return nil
}
