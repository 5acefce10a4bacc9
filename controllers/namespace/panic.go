package namespace

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/go-logr/logr"

	"github.com/berth-dev/berth/internal/plan"
)

// afterPanic makes an error of a bug, tells those whom it affects, and still releases
// an Application at --teardown-timeout. The planner is not asked, since the bug may be there.
func (r *Reconciler) afterPanic(ctx context.Context, key plan.Key, cause string) error {
	message := fmt.Sprintf("A bug in Berth keeps it from serving namespace %s; please report it with the stack trace in Berth's log", key)
	logr.FromContextOrDiscard(ctx).Info("Recovered from a panic", "cause", cause, "stack", string(debug.Stack()))
	r.retries.record(key, []failure{{message: message}}, false)
	r.Results.RecordHeldUp(key, message)

	in := r.View.Observe(key)
	step := plan.LastResort(in, message)
	r.queue.addWhenDue(key, step)
	r.setWarnings(in, step.Warnings, false)
	r.act(ctx, in, step) // If that fails, it is tried again after the next panic.
	return fmt.Errorf("panic: %s", cause)
}
