package namespace

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/view"
)

// confirm stands for the reads before a teardown, which can fail as a write can.
const confirm plan.Verb = "confirm the teardown"

var (
	errOutdated = errors.New("it changed while Berth was acting on it")
	// errAltered is for a write that succeeded, but whose reply shows something else.
	errAltered = errors.New("admission changed it")
)

// failure is an action that did not succeed. It holds no error, so nothing can
// pass on the API server's words about a Secret.
type failure struct {
	action plan.Action
	// outdated says that the View was behind. answered rules out that and an outage,
	// and refused also says that trying again at once is no use.
	outdated, answered, refused bool
	// withheld says that no request failed: Berth is backing off, or admission altered the write.
	withheld        bool
	reason, message string
}

func failed(action plan.Action, err error) failure {
	f := failure{action: action, outdated: outdated(err), reason: v1alpha1.ReasonWriteFailed}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && !f.outdated {
		code := status.ErrStatus.Code
		f.refused = code < http.StatusInternalServerError && code != http.StatusTooManyRequests && code != http.StatusUnauthorized
		// A webhook that is down shows as an internal error.
		f.answered = f.refused || code == http.StatusInternalServerError
	}
	if _, unreadable := errors.AsType[*view.ContentsError](err); unreadable {
		f.outdated, f.answered = false, true
	}
	cause := err.Error()
	if action.Object.Kind == rule.KindSecret {
		f.reason, cause = reword(err)
	}
	f.message = fmt.Sprintf("Berth cannot %s (%s %s): %s", action.Verb, action.Object.Kind, action.Object.Name, cause)
	return f
}

// withheld is a write that did not have its effect, or that waits, because of a fight or of admission.
func withheld(action plan.Action, reason string) failure {
	message := contestedNote(action)
	if reason == v1alpha1.ReasonAltered {
		message = alteredNote(action)
	}
	return failure{action: action, refused: true, withheld: true, reason: reason, message: message}
}

func outdated(err error) bool {
	return errors.Is(err, errOutdated) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) ||
		apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

func (f failure) leavesCopy() bool { return f.action.Verb == plan.DeleteCopy && !f.refused }

// lacksCopy reports whether the write of a copy failed. An altered or contested copy is there all the same.
func (f failure) lacksCopy() bool {
	inPlace := f.reason == v1alpha1.ReasonAltered || f.reason == v1alpha1.ReasonContested && f.action.Verb != plan.CreateCopy
	return f.action.Content != nil && !inPlace
}

// groundless reports whether an action serves only rules whose copy could not be written.
func groundless(action plan.Action, failures []failure) bool {
	for _, id := range action.Rules {
		if !slices.ContainsFunc(failures, func(f failure) bool { return f.lacksCopy() && f.action.Secret.Rule() == id }) {
			return false
		}
	}
	return len(action.Rules) > 0
}

func (f failure) concernsTeardown() bool {
	verb := f.action.Verb
	return verb == plan.DeleteNamespace || verb == plan.WriteRecord || verb == confirm || verb == plan.Release
}

func (f failure) stopsTeardown() bool {
	return f.answered && f.concernsTeardown() && f.action.Verb != plan.Release
}
