package kube

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Right is some verbs on a resource, in every namespace.
type Right struct {
	Group, Resource string
	Verbs           []string
	// Optional says that Berth works without it, only less well.
	Optional bool
}

// DestinationRights are what Berth needs on another cluster. A template that lacks a right says so itself.
// A test keeps them equal to config/spoke/role.yaml.
var DestinationRights = []Right{
	{Resource: "namespaces", Verbs: []string{"get", "list", "watch", "create", "patch", "delete"}},
	{Resource: "secrets", Verbs: []string{"list", "watch", "create", "update", "patch", "delete"}},
	{Resource: "configmaps", Verbs: []string{"list", "watch", "create", "update", "patch", "delete"}},
	{Resource: "pods", Verbs: []string{"list", "delete"}},
	// The role of an earlier release lacks this one. Berth then lists the pending Pods every few seconds.
	{Resource: "pods", Verbs: []string{"watch"}, Optional: true},
	{Resource: "resourcequotas", Verbs: []string{"list", "watch", "create", "delete"}},
	{Resource: "replicationcontrollers/status", Verbs: []string{"patch"}},
	{Group: "apps", Resource: "replicasets/status", Verbs: []string{"patch"}},
	{Group: "apps", Resource: "statefulsets/status", Verbs: []string{"patch"}},
	{Group: "apps", Resource: "daemonsets/status", Verbs: []string{"patch"}},
	{Group: "batch", Resource: "jobs/status", Verbs: []string{"patch"}},
	{Group: "batch", Resource: "cronjobs/status", Verbs: []string{"patch"}},
	{Resource: "serviceaccounts", Verbs: []string{"list", "watch", "patch"}},
	{Group: "events.k8s.io", Resource: "events", Verbs: []string{"create"}},
	// Without this one, an account that Argo CD impersonates counts as having no rights.
	{Group: "authorization.k8s.io", Resource: "subjectaccessreviews", Verbs: []string{"create"}, Optional: true},
	{Group: "*", Resource: "*", Verbs: []string{"list"}},
}

// MissingRights asks a cluster which of some rights the client lacks, and returns each as "VERB RESOURCE".
// It leaves the optional ones out.
func MissingRights(ctx context.Context, c client.Client, rights []Right) ([]string, error) {
	var reviews []*authorizationv1.SelfSubjectAccessReview
	var names []string
	for _, right := range rights {
		if right.Optional {
			continue
		}
		resource, subresource, _ := strings.Cut(right.Resource, "/")
		for _, verb := range right.Verbs {
			names = append(names, verb+" "+schema.GroupResource{Group: right.Group, Resource: right.Resource}.String())
			reviews = append(reviews, &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: right.Group, Resource: resource, Subresource: subresource},
			}})
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, review := range reviews {
		group.Go(func() error { return c.Create(ctx, review) })
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("cannot ask which rights Berth has: %w", err)
	}
	var missing []string
	for i, review := range reviews {
		if !review.Status.Allowed {
			missing = append(missing, names[i])
		}
	}
	return missing, nil
}
