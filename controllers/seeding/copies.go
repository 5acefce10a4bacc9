package seeding

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

// newCopy shares no memory with the action, since the client decodes its reply into the object.
func newCopy(action seed.Action) client.Object {
	wanted, content := action.Copy, action.Content
	var object client.Object
	switch {
	case content.Manifest != nil:
		object = content.Manifest.Object()
	case wanted.Kind == manifest.ConfigMap:
		object = newConfigMap(content)
	case content.Generate != nil:
		// This one is only for a dry run, so its values need not be secret.
		update, _ := content.Generate.Update(nil, "", func() []byte { return []byte("x") })
		object = &corev1.Secret{Type: wanted.Type, Data: update.Data}
	default:
		object = (&corev1.Secret{Type: wanted.Type, Data: content.Data}).DeepCopy()
	}
	kube.SetMeta(object, &wanted.ObjectMeta)
	return object
}

func newConfigMap(content *rule.Content) *corev1.ConfigMap {
	configMap := &corev1.ConfigMap{Data: map[string]string{}, BinaryData: map[string][]byte{}}
	for key, value := range content.Data {
		if content.Binary.Has(key) {
			configMap.BinaryData[key] = bytes.Clone(value)
		} else {
			configMap.Data[key] = string(value)
		}
	}
	if content.Immutable {
		configMap.Immutable = new(true)
	}
	return configMap
}

// copyWriter makes the writes to one object, with the client for its kind.
type copyWriter struct {
	*cluster.Connection
	client client.Client
	seed.Action
}

func writeCopy(ctx context.Context, connection *cluster.Connection, action seed.Action) error {
	kindClient, err := connection.ClientFor(ctx, action.Copy.Kind)
	if err != nil {
		return err
	}
	c := copyWriter{Connection: connection, client: kindClient, Action: action}
	switch action.Verb {
	case seed.CreateCopy:
		return c.create(ctx)
	case seed.UpdateCopy:
		return c.update(ctx)
	case seed.ReplaceCopy:
		return c.replace(ctx)
	case seed.RetainCopy:
		return c.annotate(ctx, kube.Entry(v1alpha1.AnnotationDeletionPolicy, string(v1alpha1.DeletionRetain), true))
	case seed.MarkCopy:
		marks := map[string]*string{}
		for _, key := range []string{v1alpha1.AnnotationRule, v1alpha1.AnnotationOrigin, v1alpha1.AnnotationApplication, v1alpha1.AnnotationDeletionPolicy} {
			value, present := action.Copy.Annotations[key]
			maps.Copy(marks, kube.Entry(key, value, present))
		}
		return c.annotate(ctx, marks)
	case seed.DisownCopy:
		return c.disown(ctx)
	default:
		return connection.DeleteCopy(ctx, action.Copy)
	}
}

// create is a create and not an apply, which would take over a stranger's object.
func (w copyWriter) create(ctx context.Context) error {
	if w.Content.Generate != nil {
		return w.writeGenerated(ctx, &corev1.Secret{Type: w.Copy.Type})
	}
	object := newCopy(w.Action)
	return w.check(object, w.client.Create(ctx, object))
}

func (w copyWriter) update(ctx context.Context) error {
	switch {
	case w.Content.Generate != nil:
		object, err := w.readUnchanged(ctx)
		if err != nil {
			return err
		}
		return w.writeGenerated(ctx, object.(*corev1.Secret))
	case w.Content.Manifest != nil:
		return w.updateFromManifest(ctx)
	}
	object := w.wholeUpdate()
	// This clears the field managers. Berth sends the whole copy, so they say
	// nothing, and keeping them is a third of what an update costs the API server.
	object.SetManagedFields([]metav1.ManagedFieldsEntry{{}})
	return w.check(object, w.client.Update(ctx, object))
}

// wholeUpdate is the copy as it should be, to be written over the one that was read.
func (w copyWriter) wholeUpdate() client.Object {
	object := newCopy(w.Action)
	object.SetUID(w.Copy.UID)
	object.SetResourceVersion(w.Copy.ResourceVersion)
	object.SetFinalizers(slices.Clone(w.Copy.Finalizers))
	if w.Copy.Immutable {
		switch object := object.(type) {
		case *corev1.Secret:
			object.Immutable = new(true)
		case *corev1.ConfigMap:
			object.Immutable = new(true)
		}
	}
	return object
}

// replacementTimeout bounds the two writes that replace a copy. It is within the time that a Pod gets to stop.
const replacementTimeout = 20 * time.Second

// tryCreate says whether the copy could be created if its name were free: the API
// server finds that a name is taken after validation and admission have passed.
func (w copyWriter) tryCreate(ctx context.Context) error {
	return client.IgnoreAlreadyExists(w.client.Create(ctx, newCopy(w.Action), client.DryRunAll))
}

// replace deletes only once the new copy is known to be valid.
func (w copyWriter) replace(ctx context.Context) error {
	if err := w.tryCreate(ctx); err != nil {
		return err
	}
	// From here on nothing but a timeout may end it, or the namespace would be left without its copy.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), replacementTimeout)
	defer cancel()
	if err := w.DeleteCopy(ctx, w.Copy); err != nil {
		return err
	}
	return w.create(ctx)
}

func (w copyWriter) annotate(ctx context.Context, annotations map[string]*string) error {
	object := cluster.Named(w.Copy)
	err := w.client.Patch(ctx, object, &kube.Patch{Metadata: kube.MetadataPatch{ResourceVersion: w.Copy.ResourceVersion, Annotations: annotations}})
	if err == nil {
		w.PutCopy(w.Copy.Kind, object)
	}
	return err
}

// check compares the reply to a write with what was sent. Admission may add metadata, and change nothing else.
func (w copyWriter) check(reply client.Object, err error) error {
	if err != nil {
		return err
	}
	w.PutCopy(w.Copy.Kind, reply)
	// Whatever fills in a create-only object may do so on admission.
	if !w.IsCreateOnly && !w.holdsContent(reply) || !seed.HasMarksOf(kube.MetaOf(reply), w.Copy) {
		return job.ErrAltered
	}
	return nil
}

func (w copyWriter) holdsContent(reply client.Object) bool {
	// Comparing is cheaper than hashing, and this is most of what Berth writes.
	if secret, ok := reply.(*corev1.Secret); ok && w.Content.Generate == nil {
		return secret.Type == w.Copy.Type && maps.EqualFunc(secret.Data, w.Content.Data, bytes.Equal)
	}
	return w.Trim(w.Copy.Kind, reply).Holds(w.Content)
}
