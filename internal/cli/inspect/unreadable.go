package inspect

import (
	"context"
	"errors"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/forecast"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/view"
)

// IsUnreadable reports whether a kind in a namespace cannot be listed, as when an aggregated API is down.
// A missing right is another matter: it is the user's, and says nothing of the controller.
func IsUnreadable(err error) bool {
	return errors.As(err, new(*cluster.ContentsError)) && !apierrors.IsForbidden(err)
}

// ForecastAsFarAsRead is Forecast for a report. If the namespace's contents cannot be read,
// it stops where the controller waits for them too, and has a Warning that says so.
func (s *Snapshot) ForecastAsFarAsRead(ctx context.Context, in *forecast.State) (*Forecast, error) {
	f, err := s.Forecast(ctx, in)
	if !errors.As(err, new(*cluster.ContentsError)) || ctx.Err() != nil {
		return f, err
	}
	reason, note := v1alpha1.ReasonClusterUnreadable, "Berth does not delete it while its contents cannot be read: "
	// A teardown reads every kind, which few users may. That must not cost them the rest of the report.
	if apierrors.IsForbidden(err) {
		reason, note = v1alpha1.ReasonForbidden, "Its next step depends on its contents, and this command lacks the right to read them: "
	}
	steps, after := forecast.Run(*in, nil)
	steps.Warnings = append(steps.Warnings, plan.Event{Regarding: in.NamespaceReference(), Warning: true, Reason: reason, Note: note + err.Error()})
	return &Forecast{Plan: steps, Now: in, After: after, Unreadable: err}, nil
}

// APIWarnings has one for each API group that does not answer, on each cluster that the command has
// read. While one is down, Kubernetes leaves every deleted namespace Terminating.
func (s *Snapshot) APIWarnings() []Warning {
	clusters := []string{view.InCluster}
	for _, c := range s.Clusters {
		if c.State == ClusterConnected {
			clusters = append(clusters, c.Name)
		}
	}
	warnings := make([][]Warning, len(clusters))
	var asking sync.WaitGroup
	for i, cluster := range clusters {
		asking.Go(func() { warnings[i] = s.APIWarningsOf(cluster) })
	}
	asking.Wait()
	return slices.Concat(warnings...)
}

// APIWarningsOf is APIWarnings for one cluster.
func (s *Snapshot) APIWarningsOf(cluster string) []Warning {
	var groups []string
	_, lister, err := s.ReadersOf(cluster)
	if err == nil {
		groups, err = lister.FailedGroups()
	}
	if err != nil {
		return []Warning{{Reason: v1alpha1.ReasonClusterUnreadable, Object: Object{Kind: "Cluster", Name: cluster}, Message: "Its API groups could not be checked: " + err.Error()}}
	}
	var warnings []Warning
	for _, group := range groups {
		warnings = append(warnings, Warning{
			Reason: v1alpha1.ReasonClusterUnreadable,
			Object: Object{Cluster: plan.Key{Cluster: cluster}.OtherCluster(), Kind: "APIGroup", Name: group},
			Message: "API group " + group + " does not answer, so Kubernetes finishes deleting no namespace; " +
				"repair or delete the APIService that kubectl get apiservices shows as not available",
			// Selector mode has no teardowns, and an expiry that waits has a Warning of its own.
			Advisory: !s.Controller.Settings.ArgoCD,
		})
	}
	return warnings
}
