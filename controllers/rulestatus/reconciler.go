// Package rulestatus reports on rules: the status of a SecretSync or a NamespaceTemplate,
// and Events and metrics for those and a labelled source alike.
package rulestatus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/berth-dev/berth/internal/events"
	"github.com/berth-dev/berth/internal/metrics"
	"github.com/berth-dev/berth/internal/results"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/view"
)

const (
	// batchDelay lets the results of many namespaces arrive before they are summed up.
	batchDelay = 100 * time.Millisecond
	// minStatusInterval spaces out the status writes that change only counts, as when previews arrive one by one.
	minStatusInterval = 2 * time.Second
)

// Reconciler reports on the rule that an ID names. It has one worker.
type Reconciler struct {
	View    *view.View
	Results *results.Store
	Events  *events.Recorder
	Metrics *metrics.Recorder

	started      time.Time
	lastReported map[string]reportedState
	objects      ruleObjects
	log          logr.Logger
}

// Reconcile reports a rule's state, and the copies that it has lost.
func (r *Reconciler) Reconcile(ctx context.Context, id string) (reconcile.Result, error) {
	rules := r.View.Rules()
	r.objects.observe(id, rules.Get(id))
	wait := r.reportRemovals(id)
	result, err := r.reportState(ctx, id, rules)
	if err == nil && result.IsZero() {
		result.RequeueAfter = wait
	}
	return result, err
}

// reportState waits until every target has been reconciled, so that the counts do not drop after a restart.
func (r *Reconciler) reportState(ctx context.Context, id string, rules *rule.Snapshot) (reconcile.Result, error) {
	current := rules.Get(id)
	if current == nil {
		r.reportGone(id, rules.Ignored)
		return reconcile.Result{}, nil
	}
	// After a restart, a deleted Secret may be known only from a copy's annotation, which a tenant can forge.
	if current.Deleted && current.Object.UID == "" {
		return reconcile.Result{}, nil
	}
	if current.ReadProblem == nil && current.Loading() || current.AwaitsArgoCD() {
		return reconcile.Result{}, nil
	}
	tally := r.Results.Tally(current, r.View)
	if tally == nil {
		return reconcile.Result{RequeueAfter: batchDelay}, nil
	}

	summary := results.Summarize(current, tally)
	r.Metrics.SetRule(id, summary.Ready, summary.Synced, summary.Failed, summary.Held)
	if current.Deleted {
		return reconcile.Result{}, nil // A rotation by delete and create deserves no Warning.
	}
	r.emitEvents(current, summary)
	if current.IsLabelled() {
		return reconcile.Result{}, nil
	}
	return r.writeStatus(ctx, current, summary)
}

func (r *Reconciler) writeStatus(ctx context.Context, current *rule.Rule, summary results.Summary) (reconcile.Result, error) {
	stored := r.View.Hub.Rules.StoredStatus(current)
	if stored == nil {
		return reconcile.Result{}, nil // The rule is about to be rebuilt from the newer object, and enqueued again.
	}
	next, changed := summary.Status(*stored, current.Generation, r.Results.LastWrite(current.ID), time.Now())
	if !changed {
		return reconcile.Result{}, nil
	}
	last := r.lastReported[current.ID]
	wait := minStatusInterval - time.Since(last.statusWrittenAt)
	onlyDetailsChanged := slices.EqualFunc(stored.Conditions, next.Conditions, equalIgnoringMessage)
	if wait > 0 && onlyDetailsChanged {
		return reconcile.Result{RequeueAfter: wait}, nil
	}

	err := r.View.Hub.Rules.WriteStatus(ctx, current, next)
	switch {
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: batchDelay}, nil
	case apierrors.IsNotFound(err) || errors.Is(err, context.Canceled):
		return reconcile.Result{}, nil
	case err != nil:
		return reconcile.Result{}, fmt.Errorf("cannot write the status of %s %s: %w", current.Object.Kind, current.Object.Name, err)
	}
	last.statusWrittenAt = time.Now()
	r.lastReported[current.ID] = last
	return reconcile.Result{}, nil
}

func equalIgnoringMessage(a, b metav1.Condition) bool {
	return a.Type == b.Type && a.Status == b.Status && a.Reason == b.Reason && a.ObservedGeneration == b.ObservedGeneration
}
