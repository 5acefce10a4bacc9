package seeding

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/seed"
)

// notReplacedError is the refusal of a change that a new object could have, to one that Berth must not delete.
type notReplacedError struct {
	why     string
	refusal error
}

// Error has the cure first, since the API server's message can be longer than an Event may be.
func (e *notReplacedError) Error() string {
	return seed.NotReplacedAdvice(e.why) + ". The API server said: " + e.refusal.Error()
}

func (e *notReplacedError) Unwrap() error { return e.refusal }

// updateFromManifest replaces the object if the API server says that the change is invalid
// only for an existing one, and no data can go with it.
func (w copyWriter) updateFromManifest(ctx context.Context) error {
	var err error
	if manifest.IsOwnedWhole(w.Copy.Kind) {
		object := w.wholeUpdate()
		err = w.check(object, w.client.Update(ctx, object))
	} else {
		err = w.patchFromManifest(ctx)
	}
	if !apierrors.IsInvalid(err) || !isFromValidation(err) {
		return err
	}
	why := w.Before.WhyNeverReplaced()
	if why == "" {
		return w.replace(ctx)
	}
	// Nobody must be told to delete an object that could not be made again.
	if w.tryCreate(ctx) != nil {
		return err
	}
	return &notReplacedError{why: why, refusal: err}
}

// isFromValidation tells the API server's own validation from a policy or a webhook. Those can also answer 422, to forbid the change.
func isFromValidation(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || status.ErrStatus.Details == nil || strings.HasPrefix(status.ErrStatus.Message, "admission webhook") {
		return false
	}
	return slices.ContainsFunc(status.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool { return cause.Field != "" })
}

// patchFromManifest sets the manifest's fields and removes those that it set before, as kubectl apply does. The rest stays.
func (w copyWriter) patchFromManifest(ctx context.Context) error {
	earlier := &unstructured.Unstructured{}
	// An object that is taken over has no such annotation, and a damaged one only keeps fields from being removed.
	_ = json.Unmarshal([]byte(w.Before.Annotations[v1alpha1.AnnotationManifest]), &earlier.Object)
	kube.SetMeta(earlier, &w.Before.ObjectMeta)
	object := newCopy(w.Action)
	object.SetResourceVersion(w.Copy.ResourceVersion)

	from, fromErr := json.Marshal(earlier.Object)
	to, toErr := json.Marshal(object)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	changes, err := jsonmergepatch.CreateThreeWayJSONMergePatch(from, to, []byte("{}"))
	if err != nil {
		return err
	}
	reply := cluster.Named(w.Copy)
	return w.check(reply, w.client.Patch(ctx, reply, client.RawPatch(types.MergePatchType, changes)))
}

// explainTemplateError passes the API server's message on, since an object of a template holds nothing secret, and adds the cure.
func explainTemplateError(err error) error {
	text := err.Error()
	lacksRight := strings.Contains(text, `is forbidden: User "`) || strings.Contains(text, "attempting to grant RBAC permissions")
	_, notReplaced := errors.AsType[*notReplacedError](err)
	switch {
	case notReplaced:
		return &job.ExplainedError{Err: err, Reason: v1alpha1.ReasonInvalidObject, Cause: text}
	case apierrors.IsForbidden(err) && lacksRight:
		// The message goes on with every rule of the role, which would leave no room for the cure.
		text, _, _ = strings.Cut(text, ":\n")
		return &job.ExplainedError{Err: err, Reason: v1alpha1.ReasonForbidden, Cause: "it lacks a right; " + cluster.GrantAdvice + ". The API server said: " + text}
	case apierrors.IsForbidden(err) && strings.Contains(text, " quota: "):
		return &job.ExplainedError{Err: err, Reason: v1alpha1.ReasonQuotaExceeded, Cause: text + "; raise the quota, or exclude the namespace"}
	case apierrors.IsForbidden(err):
		return &job.ExplainedError{Err: err, Reason: v1alpha1.ReasonForbidden, Cause: text + "; exempt Berth there, or exclude the namespace"}
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		return &job.ExplainedError{Err: err, Reason: v1alpha1.ReasonInvalidObject, Cause: text + "; correct it in the template"}
	case apierrors.IsNotFound(err):
		return &job.ExplainedError{Err: err, Reason: v1alpha1.ReasonWriteFailed, Cause: text + "; create it, or correct the template"}
	}
	return &job.ExplainedError{Err: err, Reason: v1alpha1.ReasonWriteFailed, Cause: text}
}
