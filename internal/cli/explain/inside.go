package explain

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/forecast"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/seed"
)

// explainFromInside is the report for someone who may read only that namespace. It cannot run the
// planner, so it reports what the controller has written there. refusal is the 403 that rules the planner out.
func explainFromInside(ctx context.Context, c client.Reader, name string, source installed.Source, refusal error) (*Explanation, error) {
	object := &corev1.Namespace{}
	switch err := c.Get(ctx, client.ObjectKey{Name: name}, object); {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("namespace %s does not exist; check the name and --context", name)
	case err != nil:
		return nil, fmt.Errorf("explain needs at least the role view in namespace %s: %w", name, err)
	}
	ns := plan.ReadNamespace(object, "")
	// On a cluster that a hub serves, this is the hub's record.
	if stored, err := record.Parse(object.Annotations[v1alpha1.AnnotationRecord]); err == nil && stored.Installation != "" {
		ns = plan.ReadNamespace(object, stored.Installation)
	}
	f := &inspect.Forecast{Now: &forecast.State{}}
	f.Now.Input.Input = plan.Input{Policy: &plan.Policy{}, Cluster: plan.Hub, Name: name, Namespace: ns}
	e := &Explanation{
		Settings: source, FromInside: true, Namespace: namespaceOf(f.Now), Outcome: storedOutcome(ns), Sleep: inspect.SleepOf(f),
		Waiting: []inspect.Wait{}, Applications: []Application{}, Writes: []inspect.Write{}, Warnings: []inspect.Warning{},
		Unseen: []string{"the rules and the Applications, since you may not " + refusedAction(refusal) + " outside this namespace"},
	}
	for _, claim := range ns.Claims() {
		e.Applications = append(e.Applications, Application{Namespace: claim.Namespace, Name: claim.Name, Claim: inspect.StateClaimed})
	}
	if err := e.addVolumes(ctx, c); err != nil {
		return nil, err
	}
	reader := insideReader{Explanation: e, client: c, copies: map[seed.Key]Copy{}}
	return e, reader.read(ctx)
}

func refusedAction(refusal error) string {
	if status, ok := errors.AsType[*apierrors.StatusError](refusal); ok && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind != "" {
		return "read " + status.ErrStatus.Details.Kind
	}
	return "read them"
}

func storedOutcome(ns *plan.Namespace) Outcome {
	switch {
	case ns.Terminating():
		return terminatingOutcome(ns)
	case ns.Status != "":
		return Outcome{Summary: ns.Status}
	case !ns.Expires.IsZero():
		return Outcome{Summary: "It expires at " + ns.Expires.Format(time.RFC3339) + ", unless something keeps it."}
	case ns.Record.Active():
		return Outcome{Summary: "Berth has a claim on it, and has not written its " + v1alpha1.AnnotationStatus + " yet."}
	}
	return Outcome{OnDelete: inspect.OutcomeUntouched, Summary: "No Application has claimed it for Berth, so Berth does not delete it."}
}
