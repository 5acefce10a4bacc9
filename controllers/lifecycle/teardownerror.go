package lifecycle

import (
	"context"
	"slices"
	"time"

	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
)

// These stand for reads, which can fail as a write can.
const (
	confirmTeardown plan.Verb = "confirm the teardown"
	readContents    plan.Verb = "read what the namespace holds"
)

func isTeardownStep(f job.Failure) bool {
	return slices.Contains([]plan.Verb{confirmTeardown, readContents, lifecycle.DeleteNamespace, plan.WriteRecord, lifecycle.RemoveFinalizer}, f.Write.Verb)
}

// blocksTeardown reports whether a failure counts toward --teardown-timeout. An outage does not.
func blocksTeardown(f job.Failure) bool {
	return f.Rejected && isTeardownStep(f) && f.Write.Verb != lifecycle.RemoveFinalizer
}

// withRejections returns the failures of a Pass. It counts a step of a teardown that got no answer, or one such as
// a 503, as rejected if the API server answers another request. Waiting for it to come back would then never end.
func (r *reconciler) withRejections(ctx context.Context, pass *job.Pass, in *lifecycle.Input) []job.Failure {
	failures := slices.Clone(pass.Failures)
	for i, f := range failures {
		if isTeardownStep(f) && !f.Conflict && !f.Rejected {
			ctx, cancel := context.WithTimeout(ctx, shortTimeout)
			_, err := r.readNamespace(ctx, in)
			cancel()
			failures[i].Rejected = err == nil
		}
	}
	return failures
}

// nextTeardownError is why the teardown cannot go on after one more reconcile. Its Message stays empty until the failures are persistent.
func nextTeardownError(failures []job.Failure, before lifecycle.TeardownError, isPersistent, isWaiting bool) lifecycle.TeardownError {
	// A failure elsewhere, such as that of a copy, must not keep an old error alive.
	if !isWaiting && !slices.ContainsFunc(failures, isTeardownStep) {
		return lifecycle.TeardownError{}
	}
	i := slices.IndexFunc(failures, blocksTeardown)
	if i < 0 {
		return before
	}
	f, next := failures[i], before
	if next.Since.IsZero() {
		next.Since = time.Now().Add(-f.Waited)
	}
	if isPersistent {
		next.Message, next.Reads, next.Record = f.Message, f.Write.Verb == confirmTeardown, f.Write.Verb == plan.WriteRecord
		// A later failure of another step does not show that the deletion would work now.
		next.Deletion = next.Deletion || f.Write.Verb == lifecycle.DeleteNamespace
	}
	return next
}
