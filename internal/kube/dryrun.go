package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ResourceOf is where a cluster serves a kind. It is nil if it does not.
func (l *ObjectLister) ResourceOf(ctx context.Context, kind schema.GroupVersionKind) (*metav1.APIResource, error) {
	var served metav1.APIResourceList
	if err := l.discovery.RESTClient().Get().AbsPath(apiPath(kind)).Do(ctx).Into(&served); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	i := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == kind.Kind && !strings.Contains(r.Name, "/") })
	if i < 0 {
		return nil, nil
	}
	return &served.APIResources[i], nil
}

func apiPath(kind schema.GroupVersionKind) string {
	if kind.Group == "" {
		return "/api/" + kind.Version
	}
	return "/apis/" + kind.GroupVersion().String()
}

// DryRun is one object, as its file has it.
type DryRun struct {
	Kind                      schema.GroupVersionKind
	Resource, Namespace, Name string
	JSON                      []byte
}

func (d DryRun) address(request *rest.Request) *rest.Request {
	return request.AbsPath(apiPath(d.Kind)).NamespaceIfScoped(d.Namespace, d.Namespace != "").Resource(d.Resource)
}

func (d DryRun) try(ctx context.Context, request *rest.Request, body []byte) error {
	return d.address(request).Param("dryRun", metav1.DryRunAll).Param("fieldValidation", metav1.FieldValidationStrict).Body(body).Do(ctx).Error()
}

// TryCreate has the API server check an object as kubectl apply would create it, and store nothing.
func (l *ObjectLister) TryCreate(ctx context.Context, object DryRun) error {
	body, err := withLastApplied(object.JSON)
	if err != nil {
		return err
	}
	return object.try(ctx, l.discovery.RESTClient().Post().SetHeader("Content-Type", runtime.ContentTypeJSON), body)
}

// TryApply has it check the request that kubectl apply would send.
func (l *ObjectLister) TryApply(ctx context.Context, object DryRun) (err error) {
	answer := object.address(l.discovery.RESTClient().Get()).Name(object.Name).Do(ctx)
	if err := answer.Error(); apierrors.IsNotFound(err) {
		return l.TryCreate(ctx, object)
	} else if err != nil {
		return err
	}
	if object.JSON, err = withLastApplied(object.JSON); err != nil {
		return err
	}
	current, _ := answer.Raw()
	patchType, patch, err := threeWayPatch(object, current)
	if err != nil {
		return ErrNotMergeable
	}
	return object.try(ctx, l.discovery.RESTClient().Patch(patchType).Name(object.Name), patch)
}

// ErrNotMergeable stands for a library's error, which would quote both sides.
var ErrNotMergeable = errors.New("it cannot be merged with the object in the cluster; check its lists, and that object's last-applied-configuration")

// withLastApplied adds the annotation in which kubectl stores the object itself.
func withLastApplied(object []byte) ([]byte, error) {
	annotate := func(value []byte) ([]byte, error) {
		return jsonpatch.MergePatch(object, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, corev1.LastAppliedConfigAnnotation, value))
	}
	plain, err := annotate([]byte("null"))
	if err != nil {
		return nil, err
	}
	quoted, _ := json.Marshal(string(plain)) // Any string can be encoded.
	return annotate(quoted)
}

// threeWayPatch also removes the fields that the last apply had set, and the object now lacks.
func threeWayPatch(object DryRun, current []byte) (types.PatchType, []byte, error) {
	var live metav1.PartialObjectMetadata
	if err := json.Unmarshal(current, &live); err != nil {
		return "", nil, err
	}
	last := []byte(live.Annotations[corev1.LastAppliedConfigAnnotation])
	builtIn, err := clientgoscheme.Scheme.New(object.Kind)
	if err != nil {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(last, object.JSON, current)
		return types.MergePatchType, patch, err
	}
	mergeKeys, err := strategicpatch.NewPatchMetaFromStruct(builtIn)
	if err != nil {
		return "", nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(last, object.JSON, current, mergeKeys, true)
	return types.StrategicMergePatchType, patch, err
}
