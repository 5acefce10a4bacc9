// Package installed finds the controller in a cluster: its Deployment, the
// flags that it runs with, and whether it runs.
package installed

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The label on all that an install brings. Name is also that of the container and the Lease.
const (
	Label = "app.kubernetes.io/name"
	Name  = "berth"
)

// Deployments lists Berth's Deployments in every namespace, or only in home for
// a user who may see no more.
func Deployments(ctx context.Context, c client.Reader, home string) ([]appsv1.Deployment, error) {
	var list appsv1.DeploymentList
	err := c.List(ctx, &list, client.MatchingLabels{Label: Name})
	// Finding none at home would not show that there is none elsewhere.
	if apierrors.IsForbidden(err) && c.List(ctx, &list, client.MatchingLabels{Label: Name}, client.InNamespace(home)) == nil && len(list.Items) > 0 {
		err = nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot look for Berth's Deployment: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(d appsv1.Deployment) bool { return container(&d) == nil }), nil
}

// choose picks the one Deployment, or of several the one in a named namespace. It is nil if there is none.
func choose(deployments []appsv1.Deployment, namespace string, named bool) (*appsv1.Deployment, error) {
	if len(deployments) == 0 {
		return nil, nil
	}
	var names []string
	for _, d := range deployments {
		names = append(names, d.Namespace+"/"+d.Name)
	}
	if named && len(deployments) > 1 {
		deployments = slices.DeleteFunc(deployments, func(d appsv1.Deployment) bool { return d.Namespace != namespace })
	}
	if len(deployments) != 1 {
		return nil, fmt.Errorf("there are several Deployments of Berth (%s); choose one with --berth-namespace, or pass --%s",
			strings.Join(names, ", "), IgnoreFlag)
	}
	return &deployments[0], nil
}

func container(d *appsv1.Deployment) *corev1.Container {
	containers := d.Spec.Template.Spec.Containers
	if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == Name }); i >= 0 {
		return &containers[i]
	}
	return nil
}
