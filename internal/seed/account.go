package seed

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
)

// Account is a ServiceAccount.
type Account struct {
	Namespace, Name string
	UID             types.UID
	ResourceVersion string
	PullSecrets     []string
	// Added are the entries that Berth put there.
	Added []string
	// HasOwnList says that its manifest sets imagePullSecrets, if only to an empty list.
	HasOwnList bool
	// AppliedByArgoCD says that Argo CD has written to it.
	AppliedByArgoCD bool
}

// ReadAccount keeps what decisions need of a ServiceAccount. mark is the annotation that lists Berth's entries.
func ReadAccount(object *corev1.ServiceAccount, mark string) *Account {
	account := &Account{
		Namespace: object.Namespace, Name: object.Name, UID: object.UID, ResourceVersion: object.ResourceVersion,
		Added:           slices.Compact(slices.Sorted(slices.Values(parse.List(object.Annotations[mark])))),
		AppliedByArgoCD: argocd.HasApplied(&object.ObjectMeta),
	}
	for _, entry := range object.ImagePullSecrets {
		account.PullSecrets = append(account.PullSecrets, entry.Name)
	}
	account.HasOwnList = hasOwnList(object, account.Added)
	return account
}

// hasOwnList infers from a stored ServiceAccount whether its manifest sets imagePullSecrets.
// The entries alone do not tell, since Berth, OpenShift and admission add some too.
func hasOwnList(object *corev1.ServiceAccount, added []string) bool {
	managers := slices.DeleteFunc(slices.Clone(object.ManagedFields), func(entry metav1.ManagedFieldsEntry) bool {
		return !ManagesPullSecrets(entry) || entry.Manager == v1alpha1.ManagedByBerth || strings.HasPrefix(entry.Manager, "openshift")
	})
	// A server-side apply manages each field of its manifest.
	if slices.ContainsFunc(managers, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation == metav1.ManagedFieldsOperationApply
	}) {
		return true
	}
	// A client-side apply stores its manifest. A null there clears the list, as an empty one does.
	var lastApplied struct {
		ImagePullSecrets json.RawMessage `json:"imagePullSecrets"`
	}
	if json.Unmarshal([]byte(object.Annotations[corev1.LastAppliedConfigAnnotation]), &lastApplied) == nil {
		return lastApplied.ImagePullSecrets != nil
	}
	// Helm, an operator or a sync with Replace=true leaves only its entries, and its name as their manager.
	return len(managers) > 0 && slices.ContainsFunc(object.ImagePullSecrets, func(entry corev1.LocalObjectReference) bool {
		isOpenShifts := strings.HasPrefix(entry.Name, object.Name+"-dockercfg-")
		return !isOpenShifts && !slices.Contains(added, entry.Name)
	})
}

// ManagesPullSecrets reports whether a field manager of a ServiceAccount or a Pod has set its imagePullSecrets.
func ManagesPullSecrets(entry metav1.ManagedFieldsEntry) bool {
	return entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:imagePullSecrets"`)
}
