package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/seed"
)

// These are the writes that more than one job makes. Each shows its result at once.

// EncodeRecord is the text of a namespace's record on this cluster.
func (conn *Connection) EncodeRecord(namespace string, r *record.Record) (string, error) {
	text, err := r.Encode()
	if err != nil || conn.Sealer == nil {
		return text, err
	}
	return conn.Sealer().Seal(namespace, text), nil
}

// CreateNamespace fails if there is one of that name.
func (conn *Connection) CreateNamespace(ctx context.Context, ns *corev1.Namespace) error {
	return conn.showNamespace(ctx, ns, conn.Client.Create(ctx, ns))
}

// PatchNamespace changes the labels and annotations of a Namespace, unless it has changed since it was read.
func (conn *Connection) PatchNamespace(ctx context.Context, current *plan.Namespace, labels, annotations map[string]*string) error {
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: current.Name}}
	patch := &kube.Patch{Metadata: kube.MetadataPatch{ResourceVersion: current.ResourceVersion, Labels: labels, Annotations: annotations}}
	return conn.showNamespace(ctx, ns, conn.Client.Patch(ctx, ns, patch))
}

// showNamespace does not wait for the watch: Argo CD often gets to a namespace first, and its Pods are not far behind.
func (conn *Connection) showNamespace(ctx context.Context, ns *corev1.Namespace, err error) error {
	if err == nil {
		conn.Namespaces.Put(ns)
	} else if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) {
		_, _ = conn.Namespaces.Refresh(ctx, ns.Name) // If this read fails, the retry gets the same conflict.
	}
	return err
}

// DeleteCopy deletes an object only as it was read.
func (conn *Connection) DeleteCopy(ctx context.Context, object *seed.Object) error {
	c, err := conn.ClientFor(ctx, object.Kind)
	if err != nil {
		return err
	}
	// Some kinds, such as a Job, would otherwise leave their dependents behind.
	err = client.IgnoreNotFound(c.Delete(ctx, Named(object), client.PropagationPolicy(metav1.DeletePropagationBackground),
		client.Preconditions{UID: &object.UID, ResourceVersion: &object.ResourceVersion}))
	if err == nil {
		conn.ForgetCopy(object)
	}
	return err
}

// Named is an object that has nothing but the kind and the name of a cached one.
func Named(cached *seed.Object) client.Object {
	object := manifest.New(cached.Kind)
	object.SetNamespace(cached.Namespace)
	object.SetName(cached.Name)
	return object
}
