package uninstall

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/settings"
)

// runningControllerWarnings warns of a controller that would put the finalizers back. An error
// is only a warning too, since a release must work whatever is left of an install.
func runningControllerWarnings(ctx context.Context, finder installed.Finder) []string {
	evidence, err := findRunningController(ctx, finder)
	switch {
	case err != nil:
		return []string{fmt.Sprintf("cannot tell whether a controller still runs, which would put the finalizers back: %v", err)}
	case evidence != "":
		return []string{fmt.Sprintf("a controller is still running (%s) and will put the finalizers back; stop it, then release again", evidence)}
	}
	return []string{}
}

// findRunningController describes the ready Pod or the held Lease that shows a running controller. It is empty if there is neither.
func findRunningController(ctx context.Context, finder installed.Finder) (string, error) {
	install, err := finder.Find(ctx, settings.DefaultNamespace, false)
	if err != nil {
		return "", err
	}
	for _, d := range install.Deployments {
		if d.Status.ReadyReplicas == 0 {
			continue
		}
		if install.Unverified {
			return "", fmt.Errorf("only the ClusterRoleBindings, which you may not list, show whether Deployment %s/%s is Berth's",
				d.Namespace, d.Name)
		}
		return fmt.Sprintf("Deployment %s/%s has a ready Pod", d.Namespace, d.Name), nil
	}
	// A controller that runs outside the cluster has its Lease in the default namespace of an install.
	namespaces := append([]string{settings.DefaultNamespace}, install.Namespaces...)
	for _, namespace := range slices.Compact(namespaces) {
		leader, err := installed.FindLeader(ctx, finder.Client, namespace)
		if err != nil {
			return "", err
		}
		if leader.Identity != "" {
			return fmt.Sprintf("%s holds Lease %s/%s", leader.Identity, namespace, kube.LeaseName), nil
		}
	}
	return "", nil
}
