package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/settings"
)

// undoTime is how long a running controller takes at most to put a first finalizer back.
const undoTime = 2 * time.Second

// lookForController only warns of an error, since a release must work whatever is left of an install.
func (r *Result) lookForController(ctx context.Context, finder installed.Finder) {
	r.Warnings = []string{}
	evidence, err := findRunningController(ctx, finder)
	if evidence == "" && !r.DryRun && len(r.Released) > 0 {
		// One that runs outside the cluster without --leader-elect shows only by what it does.
		var undoErr error
		evidence, undoErr = r.findUndoneRelease(ctx, finder.Client)
		err = cmp.Or(err, undoErr)
	}
	switch {
	case evidence != "":
		r.ControllerRunning = true
		r.Warnings = append(r.Warnings, fmt.Sprintf("a controller is still running (%s) and will put the finalizers back; stop it, then release again", evidence))
	case err != nil:
		r.Warnings = append(r.Warnings, fmt.Sprintf("cannot tell whether a controller still runs, which would put the finalizers back: %v", err))
	}
}

func (r *Result) findUndoneRelease(ctx context.Context, c client.Reader) (evidence string, err error) {
	released := map[client.ObjectKey][]string{}
	for _, holder := range r.Released {
		released[client.ObjectKey{Namespace: holder.Namespace, Name: holder.Name}] = holder.Finalizers
	}
	cache.Sleep(ctx, undoTime)
	err = inspect.EachApplication(ctx, c, func(app *argocd.Application) {
		key := client.ObjectKeyFromObject(app)
		if slices.ContainsFunc(app.Finalizers, func(finalizer string) bool { return slices.Contains(released[key], finalizer) }) {
			evidence = "Application " + key.String() + " has its finalizer again"
		}
	})
	return evidence, err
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
