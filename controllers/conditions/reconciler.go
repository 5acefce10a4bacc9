// Package conditions is the controller that shows a namespace's sleep, and Berth's Warnings, in the status of its Applications.
package conditions

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/conditions"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/view"
)

// Job describes the controller.
func Job(workers int) job.Job {
	return job.Job{
		Name: "conditions", Workers: workers, SlowAfter: job.HangAfter, Timeout: time.Minute, WritesConditions: true,
		Wants: func(c view.Change) bool {
			return c.Topic == view.Claims || c.Topic == view.Notes || c.Topic == view.Conditions
		},
		NewReconciler: func(runner *job.Runner) reconcile.TypedReconciler[plan.Key] {
			return &reconciler{Runner: runner, started: time.Now()}
		},
	}
}

type reconciler struct {
	*job.Runner
	started time.Time
}

// Reconcile updates the conditions of the Applications that target one namespace.
func (r *reconciler) Reconcile(ctx context.Context, key plan.Key) (reconcile.Result, error) {
	in := &conditions.Input{Input: r.View.ObserveSleep(key), Warnings: map[types.UID][]plan.Event{}, Started: r.started}
	for _, app := range in.Applications {
		in.Warnings[app.UID] = r.Events.ActiveWarnings(app.UID)
	}
	pass, step := r.Begin(&in.Input.Input), conditions.Decide(in)
	for _, action := range step.Actions {
		pass.Write(ctx, job.Request{Write: action.Write, Goal: goalOf(action), Send: func(ctx context.Context) error { return r.write(ctx, action) }})
	}
	return pass.End(step.Step)
}

func goalOf(action conditions.Action) job.Goal {
	var messages []byte
	for _, condition := range action.Conditions {
		messages = append(messages, condition.Message...)
	}
	return job.Goal{
		Subject: "the conditions of Application " + action.Object.Namespace + "/" + action.Object.Name,
		ID:      string(argocd.FingerprintOf(messages)), Cure: job.StopThatWriter,
	}
}

func (r *reconciler) write(ctx context.Context, action conditions.Action) error {
	app, err := kube.SetConditions(ctx, r.View.Hub.Client, action.Application, action.Conditions)
	if app != nil {
		r.View.Hub.ArgoCD.PutApplication(app)
	}
	return client.IgnoreNotFound(err)
}
