package job

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// Each pattern is anchored in the part of a message that the API server writes
// itself, and takes one name from it. The rest can be a policy's or a webhook's.
const forbiddenPrefix = `^(?:secrets|configmaps)(?: "[^"]*")? is forbidden: `

var refusals = []struct {
	pattern        *regexp.Regexp
	reason, advice string
}{
	{
		regexp.MustCompile(forbiddenPrefix + `(?:exceeded quota|status unknown for quota): ([a-z0-9.-]+)`),
		v1alpha1.ReasonQuotaExceeded, "ResourceQuota %s has no room for it; raise the quota, or exclude the namespace",
	},
	{
		regexp.MustCompile(forbiddenPrefix + `ValidatingAdmissionPolicy '([a-z0-9.-]+)'`),
		v1alpha1.ReasonForbidden, "ValidatingAdmissionPolicy %s denied it; exempt Berth there, or exclude the namespace",
	},
	{
		regexp.MustCompile(`^admission webhook "([a-z0-9.-]+)" denied`),
		v1alpha1.ReasonForbidden, "admission webhook %s denied it; exempt Berth there, or exclude the namespace",
	},
	{
		regexp.MustCompile(`^Internal error occurred: failed calling webhook "([a-z0-9.-]+)"`),
		v1alpha1.ReasonWriteFailed, "admission webhook %s does not answer; repair or remove it",
	},
	{
		regexp.MustCompile(forbiddenPrefix + `User "[^"]*" cannot ([a-z]+) `),
		v1alpha1.ReasonForbidden, "it lacks the right to %s that kind there; restore its role",
	},
}

// redactCopyError gives the cause of a failed write of a Secret, or of a copy that may have come from one,
// in Berth's own words. An error from validation or admission can quote the values.
func redactCopyError(err error, kind string) (reason, cause string) {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	if !isStatus {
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
	return reason, fmt.Sprintf("the API server answered %d %s; its message is withheld, since it can quote the %s", code, http.StatusText(code), kind)
}
