package release

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/installed"
	"github.com/berth-dev/berth/internal/settings"
)

// warnings tell of a controller that would put the finalizers back. Failing to
// find out is a warning too, since a release must work whatever is left of an install.
func warnings(ctx context.Context, c client.Reader) []string {
	switch sign, err := running(ctx, c); {
	case err != nil:
		return []string{fmt.Sprintf("cannot tell whether a controller still runs, which would put the finalizers back: %v", err)}
	case sign != "":
		return []string{fmt.Sprintf("a controller is still running (%s) and will put the finalizers back; stop it, then release again", sign)}
	}
	return []string{}
}

// running gives a sign of a running controller, or is empty.
func running(ctx context.Context, c client.Reader) (string, error) {
	deployments, err := installed.Deployments(ctx, c, settings.Home)
	if err != nil {
		return "", err
	}
	homes := []string{settings.Home}
	for _, d := range deployments {
		if d.Status.ReadyReplicas > 0 {
			return fmt.Sprintf("Deployment %s/%s has a ready Pod", d.Namespace, d.Name), nil
		}
		homes = append(homes, d.Namespace)
	}
	for _, home := range homes {
		if leader, err := installed.Leader(ctx, c, home); err != nil || leader != "" {
			return fmt.Sprintf("%s holds Lease %s/%s", leader, home, installed.Name), err
		}
	}
	return "", nil
}
