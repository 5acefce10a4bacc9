package namespace

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

// confirm stands for the reads before a teardown, which can fail as a write can.
const confirm plan.Verb = "confirm the teardown"

var errOutdated = errors.New("it changed while Berth was acting on it")

// failure is an action that did not succeed. It holds no error, so nothing can
// pass on the API server's words about a Secret.
type failure struct {
	action plan.Action
	// outdated says that the View was behind. answered rules out that and an outage,
	// and refused also says that trying again at once is no use.
	outdated, answered, refused bool
	reason, message             string
}

func failed(action plan.Action, err error) failure {
	f := failure{action: action, outdated: outdated(err), reason: v1alpha1.ReasonWriteFailed}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && !f.outdated {
		code := status.ErrStatus.Code
		f.refused = code < http.StatusInternalServerError && code != http.StatusTooManyRequests && code != http.StatusUnauthorized
		// A webhook that is down shows as an internal error.
		f.answered = f.refused || code == http.StatusInternalServerError
	}
	cause := err.Error()
	if action.Object.Kind == rule.KindSecret {
		f.reason, cause = reword(err)
	}
	f.message = fmt.Sprintf("Berth cannot %s (%s %s): %s", action.Verb, action.Object.Kind, action.Object.Name, cause)
	return f
}

func outdated(err error) bool {
	return errors.Is(err, errOutdated) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) ||
		apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

func (f failure) leavesCopy() bool { return f.action.Verb == plan.DeleteCopy && !f.refused }

// groundless reports whether an action serves only rules whose copy could not be written.
func groundless(action plan.Action, failures []failure) bool {
	for _, id := range action.Rules {
		if !slices.ContainsFunc(failures, func(f failure) bool { return f.action.Content != nil && f.action.Secret.Rule() == id }) {
			return false
		}
	}
	return len(action.Rules) > 0
}

func (f failure) stopsTeardown() bool {
	verb := f.action.Verb
	return f.answered && (verb == plan.DeleteNamespace || verb == plan.WriteRecord || verb == confirm)
}

// Each pattern is anchored in the part of a message that the API server writes
// itself, and takes one name from it. The rest can be a policy's or a webhook's.
const forbidden = `^secrets(?: "[^"]*")? is forbidden: `

var refusals = []struct {
	pattern        *regexp.Regexp
	reason, advice string
}{
	{
		regexp.MustCompile(forbidden + `(?:exceeded quota|status unknown for quota): ([a-z0-9.-]+)`),
		v1alpha1.ReasonQuotaExceeded, "ResourceQuota %s has no room for it; raise the quota, or exclude the namespace",
	},
	{
		regexp.MustCompile(forbidden + `ValidatingAdmissionPolicy '([a-z0-9.-]+)'`),
		v1alpha1.ReasonForbidden, "ValidatingAdmissionPolicy %s denied it; exempt Berth there, or exclude the namespace",
	},
	{
		regexp.MustCompile(`^admission webhook "([a-z0-9.-]+)" denied`),
		v1alpha1.ReasonForbidden, "admission webhook %s denied it; exempt Berth there, or exclude the namespace",
	},
	{
		regexp.MustCompile(`^Internal error occurred: failed calling webhook "([a-z0-9.-]+)"`),
		v1alpha1.ReasonWriteFailed, "admission webhook %s does not answer; mend or remove it",
	},
	{
		regexp.MustCompile(forbidden + `User "[^"]*" cannot ([a-z]+) `),
		v1alpha1.ReasonForbidden, "it lacks the right to %s Secrets there; restore its role",
	},
}

// reword gives the cause of a failed write of a Secret in Berth's own words. An
// error from validation or admission can quote the Secret's values.
func reword(err error) (reason, cause string) {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		if unsent, ok := errors.AsType[*url.Error](err); ok {
			return v1alpha1.ReasonWriteFailed, unsent.Err.Error()
		}
		return v1alpha1.ReasonWriteFailed, "the API server's reply did not arrive whole"
	}
	for _, refusal := range refusals {
		if match := refusal.pattern.FindStringSubmatch(status.ErrStatus.Message); match != nil {
			return refusal.reason, fmt.Sprintf(refusal.advice, match[1])
		}
	}
	reason = v1alpha1.ReasonWriteFailed
	if apierrors.IsForbidden(err) {
		reason = v1alpha1.ReasonForbidden
	}
	code := int(status.ErrStatus.Code)
	return reason, fmt.Sprintf("the API server answered %d %s; its message is withheld, since it can quote the Secret", code, http.StatusText(code))
}
