package kit

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// Pairs reads entries of the form key=value.
func Pairs(entries ...string) map[string]string {
	pairs := map[string]string{}
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "=")
		pairs[key] = value
	}
	return pairs
}

// Create makes an object, and fills it in from the reply.
func (k *Kit) Create(object client.Object) {
	k.T.Helper()
	k.Must(k.Client.Create(k.Ctx, object))
}

// Apply applies one YAML document on the server, and returns a handle on the object.
func (k *Kit) Apply(manifest string) client.Object {
	k.T.Helper()
	object := &metav1.PartialObjectMetadata{}
	k.Must(yaml.Unmarshal([]byte(manifest), object))
	kind := object.GroupVersionKind()
	k.Must(k.Client.Patch(k.Ctx, object, client.RawPatch(types.ApplyPatchType, []byte(manifest)), client.FieldOwner("test"), client.ForceOwnership))
	object.SetGroupVersionKind(kind)
	return object
}

// Patch sends a merge patch that is written in YAML.
func (k *Kit) Patch(object client.Object, patch string) {
	k.T.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	k.Must(err)
	k.Must(k.Client.Patch(k.Ctx, object, client.RawPatch(types.MergePatchType, body)))
}

// Change reads an object afresh, has edit change it, and patches what differs.
func (k *Kit) Change(object client.Object, edit func()) {
	k.T.Helper()
	k.Must(retry.RetryOnConflict(conflictBackoff, func() error {
		if err := k.reload(object); err != nil {
			return err
		}
		before, _ := object.DeepCopyObject().(client.Object)
		edit()
		return k.Client.Patch(k.Ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}))
}

// Strip takes finalizers off an object, as their owners would.
func (k *Kit) Strip(object client.Object, finalizers ...string) {
	k.T.Helper()
	k.Change(object, func() {
		object.SetFinalizers(slices.DeleteFunc(slices.Clone(object.GetFinalizers()), func(f string) bool { return slices.Contains(finalizers, f) }))
	})
}

// Delete asks for a deletion, and does not wait for it.
func (k *Kit) Delete(object client.Object, options ...client.DeleteOption) {
	k.T.Helper()
	k.Must(k.Client.Delete(k.Ctx, object, options...))
}

// Exists reads an object afresh, if there is one of that name.
func (k *Kit) Exists(object client.Object) bool {
	k.T.Helper()
	err := k.reload(object)
	k.Must(client.IgnoreNotFound(err))
	return !apierrors.IsNotFound(err)
}

// Finalizers reads an object's finalizers afresh.
func (k *Kit) Finalizers(object client.Object) []string {
	k.T.Helper()
	k.Must(k.reload(object))
	return object.GetFinalizers()
}

// AwaitGone waits until an object no longer exists, or has been replaced by one with another UID.
func (k *Kit) AwaitGone(object client.Object) {
	k.T.Helper()
	probe, _ := object.DeepCopyObject().(client.Object)
	k.Eventually(func() bool {
		return k.Exists(probe) && (object.GetUID() == "" || probe.GetUID() == object.GetUID())
	}).Should(gomega.BeFalse(), "%T %s is still there", object, client.ObjectKeyFromObject(object))
}

// reload reads into an empty object, since decoding JSON over an old one keeps what has been removed.
func (k *Kit) reload(object client.Object) error {
	value := reflect.ValueOf(object).Elem()
	fresh, _ := reflect.New(value.Type()).Interface().(client.Object)
	fresh.GetObjectKind().SetGroupVersionKind(object.GetObjectKind().GroupVersionKind())
	err := k.Client.Get(k.Ctx, client.ObjectKeyFromObject(object), fresh)
	if err == nil {
		value.Set(reflect.ValueOf(fresh).Elem())
	}
	return err
}

var conflictBackoff = wait.Backoff{Steps: 50, Duration: 10 * time.Millisecond, Jitter: 1}
