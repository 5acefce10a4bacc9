package namespace

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/plan/seed"
)

// newCopy shares no memory with the action, since the client decodes its reply into the object.
func newCopy(action plan.Action) *corev1.Secret {
	wanted := action.Copy
	return (&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: wanted.Namespace, Name: wanted.Name,
			Labels: wanted.Labels, Annotations: wanted.Annotations, OwnerReferences: wanted.OwnerReferences,
		},
		Type: wanted.Type, Data: action.Content.Data,
	}).DeepCopy()
}

// createCopy is a create and not an apply, which would take over a stranger's Secret.
func (w writer) createCopy(ctx context.Context, action plan.Action) error {
	secret := newCopy(action)
	return w.checkCopy(action, secret, w.Client.Create(ctx, secret))
}

func (w writer) updateCopy(ctx context.Context, action plan.Action) error {
	secret, current := newCopy(action), action.Copy
	secret.UID, secret.ResourceVersion, secret.Finalizers = current.UID, current.ResourceVersion, slices.Clone(current.Finalizers)
	// This clears the field managers. Berth sends the whole copy, so they say
	// nothing, and keeping them is a third of what an update costs the API server.
	secret.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	if current.Immutable {
		secret.Immutable = new(true)
	}
	return w.checkCopy(action, secret, w.Client.Update(ctx, secret))
}

// replacementTimeout bounds the two writes that replace a copy. It is within the time that a Pod gets to stop.
const replacementTimeout = 20 * time.Second

// replaceCopy deletes only once the new copy is known to be valid: the API server
// finds that a name is taken after validation and admission have passed.
func (w writer) replaceCopy(ctx context.Context, action plan.Action) error {
	if err := w.Client.Create(ctx, newCopy(action), client.DryRunAll); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	// From here on nothing but a timeout may end it, or the namespace would be left without its copy.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), replacementTimeout)
	defer cancel()
	if err := w.deleteCopy(ctx, action.Copy); err != nil {
		return err
	}
	return w.createCopy(ctx, action)
}

func (w writer) retainCopy(ctx context.Context, current *seed.Object) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: current.Namespace, Name: current.Name}}
	return w.showCopy(secret, w.Client.Patch(ctx, secret, &patch{Metadata: metadataPatch{
		ResourceVersion: current.ResourceVersion,
		Annotations:     entry(v1alpha1.AnnotationDeletionPolicy, string(v1alpha1.DeletionRetain), true),
	}}))
}

func (w writer) deleteCopy(ctx context.Context, current *seed.Object) error {
	err := client.IgnoreNotFound(w.Client.Delete(ctx,
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: current.Namespace, Name: current.Name}},
		client.Preconditions{UID: &current.UID, ResourceVersion: &current.ResourceVersion}))
	if err == nil {
		w.ForgetCopy(current)
	}
	return err
}

// checkCopy compares the reply to a write with what was sent. Admission may add metadata, and change nothing else.
func (w writer) checkCopy(action plan.Action, reply *corev1.Secret, err error) error {
	if err := w.showCopy(reply, err); err != nil {
		return err
	}
	wanted := action.Copy
	if reply.Type != wanted.Type || !maps.EqualFunc(reply.Data, action.Content.Data, bytes.Equal) || !seed.HasMarksOf(&reply.ObjectMeta, wanted) {
		return errAltered
	}
	return nil
}

func (w writer) showCopy(secret *corev1.Secret, err error) error {
	if err == nil {
		w.PutCopy(secret)
	}
	return err
}
