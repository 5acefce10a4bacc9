package lifecycle

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/seed"
)

// shortTimeout is for the requests that a teardown can do without.
const shortTimeout = 2 * time.Second

// act takes each action in order, and goes on past one that fails.
func (r *reconciler) act(ctx context.Context, pass *job.Pass, in *lifecycle.Input, step lifecycle.Plan) {
	awaitsCopies := deleteCopies(ctx, pass, step.CopyDeletions)
	for _, action := range step.Actions {
		if awaitsCopies && (action.Verb == lifecycle.DeleteNamespace || action.Verb == lifecycle.RemoveFinalizer) {
			continue
		}
		request := job.Request{Write: action.Write, Goal: goalOf(action), Send: func(ctx context.Context) error { return r.send(ctx, in, action) }}
		if pass.Write(ctx, request) == nil {
			r.Metrics.ObserveWrite(action)
		}
	}
}

// deleteCopies reports whether the end of the teardown should wait, since a retry may yet delete a copy that this
// step could not. It does not wait for long: such a copy goes with its namespace, or seeding keeps trying.
func deleteCopies(ctx context.Context, pass *job.Pass, deletions []seed.Action) (shouldWait bool) {
	for _, deletion := range deletions {
		failure := pass.Write(ctx, job.Request{
			Write: deletion.Write, IsReportedElsewhere: true,
			Send: pass.OnCluster(func(ctx context.Context, connection *cluster.Connection) error {
				ctx, cancel := context.WithTimeout(ctx, shortTimeout)
				defer cancel()
				return connection.DeleteCopy(ctx, deletion.Copy)
			}),
		})
		if failure != nil && failure.TimedOut {
			break
		}
		shouldWait = shouldWait || failure != nil && !failure.Refused
	}
	return shouldWait && !pass.IsPersistent()
}

func (r *reconciler) send(ctx context.Context, in *lifecycle.Input, action lifecycle.Action) error {
	switch action.Verb {
	case lifecycle.AddFinalizer:
		return r.setFinalizers(ctx, action)
	case lifecycle.RemoveFinalizer:
		return r.removeFinalizer(ctx, in, action)
	case lifecycle.RequestRefresh:
		return r.requestRefresh(ctx, action)
	case lifecycle.TerminateSync:
		return r.terminateSync(ctx, action)
	case lifecycle.StoreLastTerms:
		return r.storeLastTerms(ctx, in, action)
	default:
		return r.writeNamespace(ctx, in, action)
	}
}

func (r *reconciler) writeNamespace(ctx context.Context, in *lifecycle.Input, action lifecycle.Action) error {
	connection, err := r.View.ConnectionOf(&in.Input)
	if err != nil {
		return err
	}
	switch action.Verb {
	case lifecycle.CreateNamespace:
		return createNamespace(ctx, connection, action)
	case plan.WriteRecord, lifecycle.RestoreRecord:
		return writeRecord(ctx, connection, in.Namespace, action)
	case lifecycle.WriteStatus:
		return connection.PatchNamespace(ctx, in.Namespace, nil, statusEntry(action))
	case lifecycle.RemoveMetadata:
		return connection.PatchNamespace(ctx, in.Namespace, removals(action.Keys.Labels), removals(action.Keys.Annotations))
	case lifecycle.DeleteNamespace:
		return r.deleteNamespace(ctx, connection, in)
	default:
		return fmt.Errorf("%q is not a write that Berth knows", action.Verb)
	}
}

// goalOf is empty for the writes that need no watching: finalizers have their own
// limit, and the others are never repeated once they have succeeded.
func goalOf(action lifecycle.Action) job.Goal {
	namespace := "Namespace " + action.Object.Name
	switch action.Verb {
	case lifecycle.CreateNamespace:
		return job.Goal{Subject: namespace, ID: string(action.Record.Claims[0].UID), Cure: job.StopThatWriter}
	case lifecycle.RemoveMetadata:
		return job.Goal{Subject: namespace, ID: string(action.Verb), Cure: job.StopThatWriter}
	case lifecycle.WriteStatus:
		return job.Goal{Subject: "the annotation " + v1alpha1.AnnotationStatus + " on " + namespace, ID: "status:" + action.Status, Cure: job.StopThatWriter}
	case plan.WriteRecord, lifecycle.RestoreRecord:
		text, _ := action.Record.Encode() // The write itself reports a record that cannot be encoded.
		return job.Goal{
			Subject: "the annotation " + v1alpha1.AnnotationRecord + " on " + namespace, ID: text,
			Cure: "If Argo CD syncs this Namespace with Replace=true, take that option off; else stop whatever removes the annotation",
		}
	default:
		return job.Goal{}
	}
}
