package job

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

var (
	// ErrOutdated is for a write that Berth itself finds to rest on an old state. It counts as a conflict.
	ErrOutdated = errors.New("it changed while Berth was acting on it")
	// ErrAltered is for a write that succeeded, but whose reply shows something else.
	ErrAltered = errors.New("admission changed it")
)

// ExplainedError has the reason and the words for an error that is known to quote nothing secret.
type ExplainedError struct {
	Reason, Cause string
	Err           error
}

func (e *ExplainedError) Error() string { return e.Cause }
func (e *ExplainedError) Unwrap() error { return e.Err }

// Failure is a request that did not succeed. It holds no error, so that nothing can
// pass on the API server's message about a Secret.
type Failure struct {
	Write           plan.Write
	Reason, Message string

	// Conflict says that the View was behind the cluster, which a quick retry cures.
	Conflict bool
	// Rejected says that the API server is up, and fails this very request.
	Rejected bool
	// Refused says that trying again at once is no use: a 4xx other than 401 and 429.
	Refused bool
	// CrowdedOut says that Berth cancelled the request, since too many others were hanging.
	CrowdedOut bool
	// TimedOut says that Berth gave up waiting for the answer.
	TimedOut bool
	// Waited is how long the request took to fail, where that is known.
	Waited time.Duration

	// withheld says that no request failed: Berth is backing off from a fight, or admission altered the write.
	withheld            bool
	isReportedElsewhere bool
}

// NewFailure classifies an error, and words it.
func NewFailure(write plan.Write, err error) Failure {
	f := Failure{
		Write: write, Reason: v1alpha1.ReasonWriteFailed, Conflict: IsConflict(err),
		TimedOut: errors.Is(err, context.DeadlineExceeded), CrowdedOut: errors.Is(err, errTooManyHanging),
	}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && !f.Conflict {
		code := status.ErrStatus.Code
		f.Refused = code < http.StatusInternalServerError && code != http.StatusTooManyRequests && code != http.StatusUnauthorized
		// A webhook that is down shows as a 500.
		f.Rejected = f.Refused || code == http.StatusInternalServerError
	}
	if _, unreadable := errors.AsType[*cluster.ContentsError](err); unreadable {
		f.Conflict, f.Rejected = false, true
	}

	cause := err.Error()
	explained, isExplained := errors.AsType[*ExplainedError](err)
	switch kind := write.Object.Kind; {
	case f.CrowdedOut:
	case kind == rule.KindSecret || kind == rule.KindConfigMap && !isExplained:
		f.Reason, cause = redactCopyError(err, kind)
	case isExplained:
		f.Reason = explained.Reason
	}
	if f.TimedOut {
		cause = "the API server did not answer in time; look for an admission webhook that hangs: " + cause
	}
	f.Message = fmt.Sprintf("Berth cannot %s (%s %s): %s", write.Verb, write.Object.Kind, write.Object.Name, cause)
	return f
}

// IsConflict reports whether an error says only that the cluster has moved on.
func IsConflict(err error) bool {
	return errors.Is(err, ErrOutdated) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) ||
		apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// hung reports whether the request failed only after a long wait.
func (f Failure) hung() bool { return f.TimedOut || f.Waited >= HangAfter }

// warnings go to the Application that was to be written, or else to the Namespace and the Applications that claim it or were about to.
func (f Failure) warnings(in *plan.Input) []plan.Event {
	reason := v1alpha1.ReasonWriteFailed
	if f.Reason == v1alpha1.ReasonContested {
		reason = f.Reason
	}
	var step plan.Step
	if f.Write.Object.APIVersion == argocd.GroupVersion.String() {
		step.Warn(f.Write.Object, reason, f.Message)
		return step.Warnings
	}
	if in.Namespace != nil {
		step.Warn(in.NamespaceReference(), reason, f.Message)
	}
	for _, app := range in.Applications {
		isInEvents := slices.ContainsFunc(f.Write.Events, func(event plan.Event) bool { return event.Regarding.UID == app.UID })
		if !app.Gone && (in.Namespace.IsClaimedBy(app.UID) || isInEvents) {
			step.Warn(plan.ApplicationReference(app.Application), reason, f.Message)
		}
	}
	return step.Warnings
}
