package uninstall

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/settings"
)

// warnings tell of a controller that would put the finalizers back. Failing to
// find out is a warning too, since a release must work whatever is left of an install.
func warnings(ctx context.Context, finder installed.Finder) []string {
	sign, err := running(ctx, finder)
	switch {
	case err != nil:
		return []string{fmt.Sprintf("cannot tell whether a controller still runs, which would put the finalizers back: %v", err)}
	case sign != "":
		return []string{fmt.Sprintf("a controller is still running (%s) and will put the finalizers back; stop it, then release again", sign)}
	}
	return []string{}
}

// running gives a sign of a running controller, or is empty.
func running(ctx context.Context, finder installed.Finder) (string, error) {
	install, err := finder.Find(ctx, settings.DefaultNamespace, false)
	if err != nil {
		return "", err
	}
	for _, d := range install.Deployments {
		if d.Status.ReadyReplicas == 0 {
			continue
		}
		if install.Unverified {
			return "", fmt.Errorf("only the ClusterRoleBindings, which you may not list, show whether Deployment %s/%s is Berth's", d.Namespace, d.Name)
		}
		return fmt.Sprintf("Deployment %s/%s has a ready Pod", d.Namespace, d.Name), nil
	}
	// A controller that runs outside the cluster has its Lease in settings.Home.
	namespaces := append([]string{settings.DefaultNamespace}, install.Namespaces...)
	for _, namespace := range slices.Compact(namespaces) {
		leader, err := installed.Leader(ctx, finder.Client, namespace)
		if err != nil {
			return "", err
		}
		if leader != "" {
			return fmt.Sprintf("%s holds Lease %s/%s", leader, namespace, installed.Name), nil
		}
	}
	return "", nil
}
