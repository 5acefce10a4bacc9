package lifecycle

import (
	"context"
	"time"

	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
)

// removeFinalizer first reads the Namespace from the API server. A lagging cache could show it
// as gone or without its claim, and then nothing would wait for the teardown any more.
func (r *reconciler) removeFinalizer(ctx context.Context, in *lifecycle.Input, action lifecycle.Action) error {
	if in.Cluster.Outage != nil {
		return r.setFinalizers(ctx, action)
	}
	current, err := r.readNamespace(ctx, in)
	if err != nil {
		return err
	}
	if resourceVersionOf(current) != resourceVersionOf(in.Namespace) {
		return job.ErrOutdated
	}
	return r.setFinalizers(ctx, action)
}

// resourceVersionOf is empty for a namespace that does not exist.
func resourceVersionOf(ns *plan.Namespace) string {
	if ns == nil {
		return ""
	}
	return ns.ResourceVersion
}

func (r *reconciler) setFinalizers(ctx context.Context, action lifecycle.Action) error {
	app, err := kube.SetFinalizers(ctx, r.View.Hub.Client, action.Application, action.Finalizers)
	if err != nil {
		return err
	}
	r.finalizerTries.count(action)
	r.View.Hub.ArgoCD.PutApplication(app)
	return nil
}

func (r *reconciler) requestRefresh(ctx context.Context, action lifecycle.Action) error {
	if err := kube.RequestRefresh(ctx, r.View.Hub.Client, action.Application); err != nil {
		return err
	}
	r.View.RecordRefreshRequest(action.Application.UID)
	return nil
}

func (r *reconciler) terminateSync(ctx context.Context, action lifecycle.Action) error {
	app, err := kube.TerminateSync(ctx, r.View.Hub.Client, action.Application)
	if err == nil {
		r.View.Hub.ArgoCD.PutApplication(app)
	}
	return err
}

func (r *reconciler) storeLastTerms(ctx context.Context, in *lifecycle.Input, action lifecycle.Action) error {
	err := r.View.Fleet.StoreLastTerms(ctx, in.Cluster.Name, action.Application.UID, action.LastTerms)
	if err == nil {
		// No watch connects that ConfigMap with the namespace.
		r.Enqueue(in.Key(), time.Time{}, plan.Normal)
	}
	return err
}
