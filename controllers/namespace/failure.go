package namespace

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

// These stand for reads, which can fail as a write can.
const (
	confirmTeardown plan.Verb = "confirm the teardown"
	readContents    plan.Verb = "read what the namespace holds"
	readObjects     plan.Verb = "read the objects to change"
	reviewRights    plan.Verb = "check who may do what"
)

var (
	errOutdated = errors.New("it changed while Berth was acting on it")
	// errAltered is for a write that succeeded, but whose reply shows something else.
	errAltered = errors.New("admission changed it")
)

// failure is an action that did not succeed. It holds no error, so that nothing can
// pass on the API server's message about a Secret.
type failure struct {
	action plan.Action
	// conflict says that the View was behind the cluster, which a quick retry cures.
	conflict bool
	// rejected says that the API server is up, and fails this very request.
	rejected bool
	// refused says that trying again at once is no use: a 4xx other than 401 and 429.
	refused bool
	// withheld says that no request failed. Berth is backing off from a fight, admission altered the write, or it made way for a teardown.
	withheld bool
	// waited is how long the request took to fail, where that is known.
	waited time.Duration
	// timedOut says that Berth gave up waiting for the answer.
	timedOut bool
	// crowdedOut says that Berth cancelled the request, since too many others were hanging.
	crowdedOut bool

	reason, message string
}

func newFailure(action plan.Action, err error) failure {
	f := failure{action: action, conflict: isConflict(err), timedOut: errors.Is(err, context.DeadlineExceeded), reason: v1alpha1.ReasonWriteFailed}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && !f.conflict {
		code := status.ErrStatus.Code
		f.refused = code < http.StatusInternalServerError && code != http.StatusTooManyRequests && code != http.StatusUnauthorized
		// A webhook that is down shows as a 500.
		f.rejected = f.refused || code == http.StatusInternalServerError
	}
	if _, unreadable := errors.AsType[*cluster.ContentsError](err); unreadable {
		f.conflict, f.rejected = false, true
	}

	cause := err.Error()
	switch {
	case action.Object.Kind == rule.KindSecret || action.Copy != nil && !action.Copy.IsFromTemplate():
		f.reason, cause = redactCopyError(err, action.Object.Kind)
	case action.Copy != nil:
		f.reason, cause = explainTemplateError(err)
	}
	if f.timedOut {
		cause = "the API server did not answer in time; look for an admission webhook that hangs: " + cause
	}
	f.message = fmt.Sprintf("Berth cannot %s (%s %s): %s", action.Verb, action.Object.Kind, action.Object.Name, cause)
	return f
}

// newWithheld is the failure of a write that is Contested or Altered.
func newWithheld(action plan.Action, reason string) failure {
	message := contestedMessage(action)
	if reason == v1alpha1.ReasonAltered {
		message = alteredMessage(action)
	}
	return failure{action: action, refused: true, withheld: true, reason: reason, message: message}
}

// newCancelled is the failure of a write that Berth cancelled, for errTeardownFirst or errTooManyHanging.
func newCancelled(action plan.Action, cause error) failure {
	postponed := errors.Is(cause, errTeardownFirst)
	return failure{
		action: action, refused: postponed, withheld: postponed, crowdedOut: !postponed, reason: v1alpha1.ReasonWriteFailed,
		message: fmt.Sprintf("Berth did not %s (%s %s): %s", action.Verb, action.Object.Kind, action.Object.Name, cause),
	}
}

// hung reports whether the request failed only after a long wait.
func (f failure) hung() bool { return f.timedOut || f.waited >= hangAfter }

func isConflict(err error) bool {
	return errors.Is(err, errOutdated) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) ||
		apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// isAboutCopy reports whether the action served a rule, rather than a claim.
func (f failure) isAboutCopy() bool { return len(f.action.Rules) > 0 }

// lacksCopy reports whether the write of a copy failed. An altered or contested copy is there all the same.
func (f failure) lacksCopy() bool {
	inPlace := f.reason == v1alpha1.ReasonAltered || f.reason == v1alpha1.ReasonContested && f.action.Verb != plan.CreateCopy
	return f.action.Content != nil && !inPlace
}

func (f failure) isTeardownStep() bool {
	verb := f.action.Verb
	return verb == confirmTeardown || verb == readContents || verb == plan.DeleteNamespace || verb == plan.WriteRecord || verb == plan.RemoveFinalizer
}

// blocksTeardown reports whether the failure counts toward --teardown-timeout. An outage does not.
func (f failure) blocksTeardown() bool {
	return f.rejected && f.isTeardownStep() && f.action.Verb != plan.RemoveFinalizer
}
