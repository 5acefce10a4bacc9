package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
)

// NamespacePolicy names the admission policy that guards a Namespace's marks, and its binding.
const NamespacePolicy = "berth-namespaces"

// ReviewAccount asks what a ServiceAccount may not do with a namespace, and in it.
func (conn *Connection) ReviewAccount(ctx context.Context, account argocd.Impersonation, namespace string) (plan.Denial, error) {
	var denial plan.Denial
	group, ctx := errgroup.WithContext(ctx)
	for denied, request := range map[*bool]authorizationv1.ResourceAttributes{
		&denial.CreateNamespace:      {Verb: "create", Resource: "namespaces"},
		&denial.DeleteNamespace:      {Verb: "delete", Resource: "namespaces", Namespace: namespace, Name: namespace},
		&denial.CreateSecrets:        {Verb: "create", Resource: "secrets", Namespace: namespace},
		&denial.CreateConfigMaps:     {Verb: "create", Resource: "configmaps", Namespace: namespace},
		&denial.PatchServiceAccounts: {Verb: "patch", Resource: "serviceaccounts", Namespace: namespace},
		&denial.DeletePods:           {Verb: "delete", Resource: "pods", Namespace: namespace},
	} {
		group.Go(func() error {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "system:serviceaccount:" + account.Namespace + ":" + account.Name,
				Groups:             []string{"system:serviceaccounts", "system:serviceaccounts:" + account.Namespace, "system:authenticated"},
				ResourceAttributes: &request,
			}}
			err := conn.Client.Create(ctx, review)
			*denied = !review.Status.Allowed
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return plan.DenyAll, fmt.Errorf("cannot ask what ServiceAccount %s may do: %w", account, err)
	}
	return denial, nil
}

// ReviewGuard looks for the admission policy and its binding.
func (conn *Connection) ReviewGuard(ctx context.Context) (plan.Guard, error) {
	var policies admissionv1.ValidatingAdmissionPolicyList
	var bindings admissionv1.ValidatingAdmissionPolicyBindingList
	for _, list := range []client.ObjectList{&policies, &bindings} {
		// A cluster that is too old to serve these kinds has no such policy.
		if err := conn.Client.List(ctx, list, client.MatchingFields{metav1.ObjectNameField: NamespacePolicy}); client.IgnoreNotFound(err) != nil {
			return plan.Guard{}, fmt.Errorf("cannot look for the admission policy %s: %w", NamespacePolicy, err)
		}
	}
	// That of the first release does not know this key.
	guardsExpiry := func(v admissionv1.Validation) bool { return strings.Contains(v.Expression, v1alpha1.AnnotationExpires) }
	switch {
	case len(policies.Items) == 0 || len(bindings.Items) == 0:
		return plan.Guard{Absent: "the admission policy " + NamespacePolicy + " is not installed"}, nil
	case !slices.ContainsFunc(policies.Items[0].Spec.Validations, guardsExpiry):
		return plan.Guard{Absent: "the admission policy " + NamespacePolicy + " is out of date"}, nil
	case bindings.Items[0].Spec.PolicyName != NamespacePolicy || !slices.Contains(bindings.Items[0].Spec.ValidationActions, admissionv1.Deny):
		return plan.Guard{Absent: "the binding of the admission policy " + NamespacePolicy + " denies nothing"}, nil
	}
	return plan.Guard{}, nil
}
