package installed

import (
	"context"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// boundNamespaces are those of the ServiceAccounts that have the controller's ClusterRole.
// A ClusterRoleBinding is cluster-scoped, so a tenant cannot forge one.
func (f Finder) boundNamespaces(ctx context.Context) ([]string, error) {
	bindings, err := f.Bindings.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot look for Berth's ClusterRoleBinding: %w", err)
	}
	var namespaces []string
	for _, binding := range bindings.Items {
		if !grantsControllerRole(&binding) {
			continue
		}
		for _, subject := range binding.Subjects {
			if subject.Kind == rbacv1.ServiceAccountKind {
				namespaces = append(namespaces, subject.Namespace)
			}
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces), nil
}

// grantsControllerRole also recognises the role under a kustomize prefix or suffix, by the binding's label.
func grantsControllerRole(binding *rbacv1.ClusterRoleBinding) bool {
	role := binding.RoleRef.Name
	// The roles for reading metrics, for templates and for another cluster's Berth have the label too.
	renamed := binding.Labels[Label] == Name && !strings.Contains(role, "metrics-reader") && !strings.Contains(role, "berth-templates") && !strings.Contains(role, "berth-hub")
	return role == Name || renamed
}
