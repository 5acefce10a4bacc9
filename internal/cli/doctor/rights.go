package doctor

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/kube"
)

// permission is a set of verbs on one resource.
type permission struct {
	group, resource, name, namespace string
	verbs                            []string
}

func allow(group, resource string, verbs ...string) permission {
	return permission{group: group, resource: resource, verbs: verbs}
}

func (p permission) named(name string) permission {
	p.name = name
	return p
}

func (p permission) in(namespace string) permission {
	p.namespace = namespace
	return p
}

// requiredPermissions are what the controller needs with its flags. A test keeps them equal to config/rbac/role.yaml.
func requiredPermissions(controller *installed.Controller) []permission {
	namespace := controller.Settings.Namespace
	watchCRD := allow("apiextensions.k8s.io", "customresourcedefinitions", "list", "watch")
	writes, bind := []string{"list", "watch", "create", "update", "patch", "delete"}, allow(rbacv1.GroupName, "clusterroles", "bind")
	all := []permission{
		allow("", "namespaces", "get", "list", "watch"),
		allow("", "secrets", writes...),
		allow("", "configmaps", writes...),
		allow("", "serviceaccounts", writes...),
		allow("", "resourcequotas", writes...),
		allow("", "limitranges", writes...),
		allow("networking.k8s.io", "networkpolicies", writes...),
		allow(rbacv1.GroupName, "rolebindings", writes...),
		bind.named("view"), bind.named("edit"), bind.named("admin"),
		allow("", "pods", "list", "watch", "delete"),
		allow("berth.dev", "secretsyncs", "list", "watch"),
		allow("berth.dev", "secretsyncs/status", "update"),
		allow("berth.dev", "namespacetemplates", "list", "watch"),
		allow("berth.dev", "namespacetemplates/status", "update"),
		allow("events.k8s.io", "events", "create"),
		watchCRD.named(v1alpha1.SecretSyncCRD),
		watchCRD.named(v1alpha1.NamespaceTemplateCRD),
	}
	if controller.Settings.ArgoCD {
		all = append(all,
			allow("", "namespaces", "create", "patch", "delete"),
			allow("*", "*", "list"),
			allow("", "replicationcontrollers/status", "patch"),
			allow("apps", "replicasets/status", "patch"), allow("apps", "statefulsets/status", "patch"), allow("apps", "daemonsets/status", "patch"),
			allow("batch", "jobs/status", "patch"), allow("batch", "cronjobs/status", "patch"),
			allow("argoproj.io", "applications", "list", "watch", "patch"),
			allow("argoproj.io", "applicationsets", "list", "watch"),
			allow("argoproj.io", "appprojects", "list", "watch").in(controller.Settings.ArgoNamespace),
			watchCRD.named("applications.argoproj.io"),
			watchCRD.named("applicationsets.argoproj.io"),
			watchCRD.named("appprojects.argoproj.io"))
	}
	if controller.SecureMetrics {
		all = append(all,
			allow("authentication.k8s.io", "tokenreviews", "create"),
			allow("authorization.k8s.io", "subjectaccessreviews", "create"))
	}
	if controller.LeaderElect {
		all = append(all,
			allow("coordination.k8s.io", "leases", "create").in(namespace),
			allow("coordination.k8s.io", "leases", "get", "update").named(kube.LeaseName).in(namespace))
	}
	return all
}

// String names the resource as kubectl auth can-i does.
func (p permission) String() string {
	text, subresource, _ := strings.Cut(p.resource, "/")
	if p.group != "" {
		text += "." + p.group
	}
	if subresource != "" {
		text += "/" + subresource
	}
	if p.name != "" {
		text += "/" + p.name
	}
	if p.namespace != "" {
		text += " in " + p.namespace
	}
	return text
}

func (d *doctor) checkRBAC(ctx context.Context, check *Check) error {
	deployment := d.Controller.Deployment
	if deployment == nil {
		check.skip("No Deployment names a ServiceAccount")
		return nil
	}
	accountName := cmp.Or(deployment.Spec.Template.Spec.ServiceAccountName, "default")
	account := inspect.Object{Kind: "ServiceAccount", Namespace: deployment.Namespace, Name: accountName}
	for _, p := range requiredPermissions(d.Controller) {
		var missing []string
		for _, verb := range p.verbs {
			allowed, err := d.isAllowed(ctx, account, verb, p)
			if err != nil {
				return err
			}
			if !allowed {
				missing = append(missing, verb)
			}
		}
		if len(missing) > 0 {
			check.addFinding(account, "It may not %s %s; grant that, or %s", strings.Join(missing, ", "), p, reinstallAdvice)
		}
	}
	return nil
}

func (d *doctor) isAllowed(ctx context.Context, account inspect.Object, verb string, p permission) (bool, error) {
	resource, subresource, _ := strings.Cut(p.resource, "/")
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:   "system:serviceaccount:" + account.Namespace + ":" + account.Name,
		Groups: []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + account.Namespace},
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Group: p.group, Resource: resource, Subresource: subresource, Namespace: p.namespace, Name: p.name,
		},
	}}
	if err := d.client.Create(ctx, review); err != nil {
		return false, fmt.Errorf("cannot check the controller's rights: %w", err)
	}
	return review.Status.Allowed, nil
}
