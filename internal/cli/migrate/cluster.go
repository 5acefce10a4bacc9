// Package migrate turns the annotations of reflector and kubernetes-replicator into SecretSyncs.
// Those reach the namespaces that the old tools reach today, and later no others than they would.
// They leave out a namespace whose object would lose a key or change its type.
package migrate

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

// Cluster is what a migration depends on.
type Cluster struct {
	Namespaces []Namespace
	Objects    []Object
}

// Namespace is one that is not Terminating.
type Namespace struct {
	Name   string
	Labels labels.Set
	// Protected and Isolated are the marks on the Namespace.
	Protected, Isolated bool
}

// Object is a Secret or a ConfigMap without its values, or something else that kubernetes-replicator can copy.
type Object struct {
	rule.Ref
	Labels, Annotations map[string]string
	Type                corev1.SecretType
	// Data has its keys, each with a stand-in for the value.
	Data map[string][]byte
	// AppliedByArgoCD says that Argo CD has written to it.
	AppliedByArgoCD bool
	// Deleting says that it waits for its finalizers.
	Deleting bool
}

// ReadCluster lists every Secret and ConfigMap, a page at a time, and keeps none of their values.
func ReadCluster(ctx context.Context, c client.Reader, lister *kube.ObjectLister) (*Cluster, error) {
	var namespaces corev1.NamespaceList
	if err := c.List(ctx, &namespaces); err != nil {
		return nil, fmt.Errorf("cannot list Namespaces: %w", err)
	}
	cluster := &Cluster{}
	for _, ns := range namespaces.Items {
		if ns.DeletionTimestamp == nil {
			marks := plan.ReadNamespace(&ns, "")
			cluster.Namespaces = append(cluster.Namespaces, Namespace{Name: ns.Name, Labels: ns.Labels, Protected: marks.Protected, Isolated: marks.Isolated})
		}
	}
	for _, kind := range []schema.GroupVersionKind{manifest.Secret, manifest.ConfigMap} {
		if err := cluster.readKind(ctx, c, kind); err != nil {
			return nil, fmt.Errorf("cannot list each %s: %w", kind.Kind, err)
		}
	}
	otherKinds := []schema.GroupKind{{Kind: "ServiceAccount"}, {Group: rbacv1.GroupName, Kind: "Role"}, {Group: rbacv1.GroupName, Kind: "RoleBinding"}}
	return cluster, lister.List(ctx, metav1.NamespaceAll, otherKinds, func(kind schema.GroupKind, object *metav1.ObjectMeta) {
		cluster.Objects = append(cluster.Objects, newObject(kind.Kind, object))
	})
}

func (c *Cluster) readKind(ctx context.Context, reader client.Reader, kind schema.GroupVersionKind) error {
	return kube.ReadPages(ctx, false, func(ctx context.Context, options metav1.ListOptions) (string, error) {
		page := kube.NewList(kind)
		if err := reader.List(ctx, page, client.Limit(options.Limit), client.Continue(options.Continue)); err != nil {
			return "", err
		}
		return page.GetContinue(), meta.EachListItem(page, func(item runtime.Object) error {
			whole, _ := item.(client.Object)
			object := newObject(kind.Kind, kube.MetaOf(whole))
			switch whole := whole.(type) {
			case *corev1.Secret:
				object.Type, object.Data = whole.Type, standIns(whole.Data)
			case *corev1.ConfigMap:
				object.Data = standIns(rule.ConfigMapData(whole).Data)
			}
			c.Objects = append(c.Objects, object)
			return nil
		})
	})
}

func newObject(kind string, object *metav1.ObjectMeta) Object {
	applied := argocd.HasApplied(object)
	// That annotation holds the values too. HasApplied looks for it, and so comes first.
	delete(object.Annotations, corev1.LastAppliedConfigAnnotation)
	return Object{
		Ref:    rule.Ref{Kind: kind, Namespace: object.Namespace, Name: object.Name},
		Labels: object.Labels, Annotations: object.Annotations, AppliedByArgoCD: applied, Deleting: object.DeletionTimestamp != nil,
	}
}

// standIns keeps of each value only what a Secret's type can ask of it: whether it is empty, and whether it is a JSON object.
func standIns(data map[string][]byte) map[string][]byte {
	replaced := make(map[string][]byte, len(data))
	for key, value := range data {
		switch {
		case len(value) == 0:
			replaced[key] = nil
		case bytes.HasPrefix(bytes.TrimSpace(value), []byte("{")) && json.Valid(value):
			replaced[key] = []byte("{}")
		default:
			replaced[key] = []byte("-")
		}
	}
	return replaced
}
