package namespace

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
)

// newCopy shares no memory with the action, since the client decodes its reply into the object.
func newCopy(action plan.Action) *corev1.Secret {
	wanted := action.Secret
	return (&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: wanted.Namespace, Name: wanted.Name,
			Labels: wanted.Labels, Annotations: wanted.Annotations, OwnerReferences: wanted.OwnerReferences,
		},
		Type: wanted.Type, Data: action.Content.Data,
	}).DeepCopy()
}

// createCopy is a create and not an apply, which would take over a stranger's Secret.
func (r *Reconciler) createCopy(ctx context.Context, action plan.Action) error {
	secret := newCopy(action)
	return r.checkCopy(action, secret, r.Client.Create(ctx, secret))
}

func (r *Reconciler) updateCopy(ctx context.Context, action plan.Action) error {
	secret, current := newCopy(action), action.Secret
	secret.UID, secret.ResourceVersion, secret.Finalizers = current.UID, current.ResourceVersion, slices.Clone(current.Finalizers)
	// This clears the field managers. Berth sends the whole copy, so they say
	// nothing, and keeping them is a third of what an update costs the API server.
	secret.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	if current.Immutable {
		secret.Immutable = new(true)
	}
	return r.checkCopy(action, secret, r.Client.Update(ctx, secret))
}

// replaceCopy deletes only once the new copy is known to be valid: the API server
// finds that a name is taken after validation and admission have passed.
func (r *Reconciler) replaceCopy(ctx context.Context, action plan.Action) error {
	if err := r.Client.Create(ctx, newCopy(action), client.DryRunAll); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	if err := r.deleteCopy(ctx, action.Secret); err != nil {
		return err
	}
	return r.createCopy(ctx, action)
}

func (r *Reconciler) retainCopy(ctx context.Context, current *plan.Secret) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: current.Namespace, Name: current.Name}}
	return r.wroteCopy(secret, r.Client.Patch(ctx, secret, &patch{Metadata: metadataPatch{
		ResourceVersion: current.ResourceVersion,
		Annotations:     entry(v1alpha1.AnnotationDeletionPolicy, string(v1alpha1.DeletionRetain), true),
	}}))
}

func (r *Reconciler) deleteCopy(ctx context.Context, current *plan.Secret) error {
	err := client.IgnoreNotFound(r.Client.Delete(ctx,
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: current.Namespace, Name: current.Name}},
		client.Preconditions{UID: &current.UID, ResourceVersion: &current.ResourceVersion}))
	if err == nil {
		r.View.DeletedCopy(current)
	}
	return err
}

// checkCopy compares the reply to a write with what was sent. Admission may add metadata, and change nothing else.
func (r *Reconciler) checkCopy(action plan.Action, reply *corev1.Secret, err error) error {
	if err := r.wroteCopy(reply, err); err != nil {
		return err
	}
	wanted := action.Secret
	if reply.Type != wanted.Type || !maps.EqualFunc(reply.Data, action.Content.Data, bytes.Equal) || !plan.HasMarksOf(&reply.ObjectMeta, wanted) {
		return errAltered
	}
	return nil
}

func (r *Reconciler) wroteCopy(secret *corev1.Secret, err error) error {
	if err == nil {
		r.View.WroteCopy(secret)
	}
	return err
}

// setPullSecrets sends the whole list, as Kubernetes requires. The resource
// version keeps it from undoing another writer's entry.
func (r *Reconciler) setPullSecrets(ctx context.Context, wanted *plan.Account) error {
	entries := make([]corev1.LocalObjectReference, len(wanted.PullSecrets))
	for i, name := range wanted.PullSecrets {
		entries[i].Name = name
	}
	marked := len(wanted.Added) > 0
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: wanted.Namespace, Name: wanted.Name}}
	err := r.Client.Patch(ctx, account, &patch{ImagePullSecrets: entries, Metadata: metadataPatch{
		ResourceVersion: wanted.ResourceVersion,
		Labels:          entry(v1alpha1.MarkPullSecrets, "true", marked),
		Annotations:     entry(v1alpha1.MarkPullSecrets, strings.Join(wanted.Added, ","), marked),
	}})
	if err != nil {
		return err
	}
	r.View.WroteAccount(account)
	for _, name := range wanted.Added {
		if !slices.Contains(account.ImagePullSecrets, corev1.LocalObjectReference{Name: name}) {
			return errAltered
		}
	}
	return nil
}
