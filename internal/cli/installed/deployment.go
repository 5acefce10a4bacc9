// Package installed finds the controller in a cluster: its Deployment, the
// flags that it runs with, and whether it runs.
package installed

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Every object of an install has the label Label=Name. The container and the ClusterRole are also called Name.
const (
	Label = "app.kubernetes.io/name"
	Name  = "berth"
)

// Finder looks for Berth's Deployment. Any tenant can put Berth's label on a
// Deployment, so only those in Berth's own namespace count.
type Finder struct {
	Client   client.Reader
	Bindings rbacclient.ClusterRoleBindingInterface
}

// Install is what a Finder found.
type Install struct {
	// Namespaces are where Berth is installed. There is usually one.
	Namespaces []string
	// Deployments are the labelled ones in those namespaces, and Ignored are the others.
	Deployments, Ignored []appsv1.Deployment
	// Unverified says that Berth's namespace is unknown, so that Deployments has all the labelled ones.
	Unverified bool
}

// Find takes Berth's namespace from its ClusterRoleBinding, and falls back to the given namespace.
// If the user chose that namespace explicitly, a Deployment in it counts whatever the binding says.
func (f Finder) Find(ctx context.Context, namespace string, explicit bool) (Install, error) {
	labelled, err := f.labelledDeployments(ctx, namespace)
	if err != nil {
		return Install{}, err
	}
	fallback := installIn([]string{namespace}, labelled)
	if explicit && len(fallback.Deployments) > 0 {
		return fallback, nil
	}
	bound, err := f.boundNamespaces(ctx)
	onlyElsewhere := len(fallback.Deployments) == 0 && len(labelled) > 0
	switch {
	case apierrors.IsForbidden(err) && onlyElsewhere:
		return Install{Deployments: labelled, Unverified: true}, nil
	case apierrors.IsForbidden(err):
		return fallback, nil
	case err != nil:
		return Install{}, err
	case len(bound) == 0:
		return fallback, nil
	}
	return installIn(bound, labelled), nil
}

func installIn(namespaces []string, labelled []appsv1.Deployment) Install {
	install := Install{Namespaces: namespaces}
	for _, d := range labelled {
		if slices.Contains(namespaces, d.Namespace) {
			install.Deployments = append(install.Deployments, d)
		} else {
			install.Ignored = append(install.Ignored, d)
		}
	}
	return install
}

// labelledDeployments looks in every namespace, or only in the given one if the user may not list across the cluster.
func (f Finder) labelledDeployments(ctx context.Context, namespace string) ([]appsv1.Deployment, error) {
	var list appsv1.DeploymentList
	err := f.Client.List(ctx, &list, client.MatchingLabels{Label: Name})
	if apierrors.IsForbidden(err) {
		namespacedErr := f.Client.List(ctx, &list, client.MatchingLabels{Label: Name}, client.InNamespace(namespace))
		// Finding none in this namespace would not show that there is none elsewhere.
		if namespacedErr == nil && len(list.Items) > 0 {
			err = nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot look for Berth's Deployment: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(d appsv1.Deployment) bool { return berthContainer(&d) == nil }), nil
}

func namesOf(deployments []appsv1.Deployment) []string {
	var names []string
	for _, d := range deployments {
		names = append(names, d.Namespace+"/"+d.Name)
	}
	return names
}

func berthContainer(d *appsv1.Deployment) *corev1.Container {
	containers := d.Spec.Template.Spec.Containers
	if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == Name }); i >= 0 {
		return &containers[i]
	}
	return nil
}
