package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/view/hub"
)

// need is a set of verbs on one resource. A test keeps these equal to config/rbac/role.yaml.
type need struct {
	group, resource, name, namespace string
	verbs                            []string
}

func needs(c *installed.Controller) []need {
	on := func(group, resource string, verbs ...string) need {
		return need{group: group, resource: resource, verbs: verbs}
	}
	definition := func(name string) need {
		return need{group: "apiextensions.k8s.io", resource: "customresourcedefinitions", name: name, verbs: []string{"list", "watch"}}
	}
	all := []need{
		on("", "namespaces", "get", "list", "watch"),
		on("", "secrets", "list", "watch", "create", "update", "patch", "delete"),
		on("", "configmaps", "list", "watch"),
		on("", "serviceaccounts", "list", "watch", "patch"),
		on("berth.dev", "secretsyncs", "list", "watch"),
		on("berth.dev", "secretsyncs/status", "update"),
		on("events.k8s.io", "events", "create"),
		definition(v1alpha1.SecretSyncCRD),
		{resource: "configmaps", namespace: c.Settings.Namespace, verbs: []string{"create"}},
		{resource: "configmaps", name: hub.SourceHistoryName, namespace: c.Settings.Namespace, verbs: []string{"update"}},
	}
	if c.Settings.ArgoCD {
		all = append(all,
			on("", "namespaces", "create", "patch", "delete"),
			on("*", "*", "list"),
			on("argoproj.io", "applications", "list", "watch", "patch"),
			on("argoproj.io", "applicationsets", "list", "watch"),
			need{group: "argoproj.io", resource: "appprojects", namespace: c.Settings.ArgoNamespace, verbs: []string{"list", "watch"}},
			definition("applications.argoproj.io"), definition("applicationsets.argoproj.io"), definition("appprojects.argoproj.io"))
	}
	if c.SecureMetrics {
		all = append(all, on("authentication.k8s.io", "tokenreviews", "create"), on("authorization.k8s.io", "subjectaccessreviews", "create"))
	}
	if c.LeaderElect {
		all = append(all,
			need{group: "coordination.k8s.io", resource: "leases", namespace: c.Settings.Namespace, verbs: []string{"create"}},
			need{group: "coordination.k8s.io", resource: "leases", name: installed.Name, namespace: c.Settings.Namespace, verbs: []string{"get", "update"}})
	}
	return all
}

// String names the resource as kubectl auth can-i does.
func (n need) String() string {
	resource, subresource, _ := strings.Cut(n.resource, "/")
	text := strings.Join(slices.DeleteFunc([]string{strings.TrimSuffix(resource+"."+n.group, "."), subresource, n.name}, func(s string) bool { return s == "" }), "/")
	if n.namespace != "" {
		text += " in " + n.namespace
	}
	return text
}

func (e *checker) rights(ctx context.Context, c *Check) error {
	d := e.Controller.Deployment
	if d == nil {
		c.skip("No Deployment names a ServiceAccount")
		return nil
	}
	account := inspect.Object{Kind: "ServiceAccount", Namespace: d.Namespace, Name: cmp.Or(d.Spec.Template.Spec.ServiceAccountName, "default")}
	for _, n := range needs(e.Controller) {
		var missing []string
		for _, verb := range n.verbs {
			allowed, err := e.may(ctx, account, verb, n)
			if err != nil {
				return err
			}
			if !allowed {
				missing = append(missing, verb)
			}
		}
		if len(missing) > 0 {
			c.find(account, "It may not %s %s; grant that, or %s", strings.Join(missing, ", "), n, reinstall)
		}
	}
	return nil
}

func (e *checker) may(ctx context.Context, account inspect.Object, verb string, n need) (bool, error) {
	resource, subresource, _ := strings.Cut(n.resource, "/")
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:   "system:serviceaccount:" + account.Namespace + ":" + account.Name,
		Groups: []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + account.Namespace},
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Group: n.group, Resource: resource, Subresource: subresource, Namespace: n.namespace, Name: n.name,
		},
	}}
	if err := e.client.Create(ctx, review); err != nil {
		return false, fmt.Errorf("cannot check the controller's rights: %w", err)
	}
	return review.Status.Allowed, nil
}
