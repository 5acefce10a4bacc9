package testcluster

import (
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestRestoreUndoesChangesOrRefuses(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	c, writer := startWithWriter(t, Options{Controllers: []string{}, Lean: true})
	configMaps := configMapsFor(t, c.Admin.Config)
	must(t, create(ctx, configMaps, "changed"))
	deleted, err := configMaps.Create(ctx, configMap("deleted"), metav1.CreateOptions{})
	must(t, err)
	snapshot, err := c.Snapshot(ctx)
	must(t, err)

	added, changed := configMap("added"), configMap("changed")
	added.Finalizers, changed.Data = []string{"example.com/hold"}, map[string]string{"key": "value"}
	_, err = configMapsFor(t, writer.Config).Create(ctx, added, metav1.CreateOptions{})
	must(t, err)
	_, err = configMaps.Update(ctx, changed, metav1.UpdateOptions{})
	must(t, err)
	must(t, configMaps.Delete(ctx, "deleted", metav1.DeleteOptions{}))
	awaitWrites(t, c, "create added")
	must(t, c.Restore(ctx, snapshot))

	if _, err := configMaps.Get(ctx, "added", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the added ConfigMap: got %v, want NotFound", err)
	}
	if got, err := configMaps.Get(ctx, "changed", metav1.GetOptions{}); err != nil || len(got.Data) > 0 {
		t.Errorf("the changed ConfigMap: got %v and %v, want it empty", got, err)
	}
	if got, err := configMaps.Get(ctx, "deleted", metav1.GetOptions{}); err != nil || got.UID != deleted.UID {
		t.Errorf("the deleted ConfigMap: got %v and %v, want UID %s", got, err, deleted.UID)
	}
	must(t, create(ctx, configMapsFor(t, writer.Config), "later"))
	awaitWrites(t, c, "create later")

	_, err = c.InstallBerth(ctx)
	must(t, err)
	if err := c.Restore(ctx, snapshot); !errors.Is(err, ErrNotRestorable) {
		t.Errorf("a restore after a CRD was added: got %v, want ErrNotRestorable", err)
	}
}
