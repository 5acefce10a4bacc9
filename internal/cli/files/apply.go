package files

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	strictjson "sigs.k8s.io/json"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/manifest"
)

var (
	namespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace")
	// ruleCRDs need not be installed, since plan is also for the time before the install.
	ruleCRDs = map[schema.GroupVersionKind]string{
		v1alpha1.GroupVersion.WithKind(v1alpha1.SecretSyncKind):        v1alpha1.SecretSyncCRD,
		v1alpha1.GroupVersion.WithKind(v1alpha1.NamespaceTemplateKind): v1alpha1.NamespaceTemplateCRD,
	}
	// namespacedKinds are the others that a plan depends on.
	namespacedKinds = []schema.GroupVersionKind{
		manifest.Secret, manifest.ConfigMap, manifest.ServiceAccount, manifest.ResourceQuota, manifest.LimitRange, manifest.NetworkPolicy, manifest.RoleBinding,
		argocd.GroupVersion.WithKind("Application"), argocd.GroupVersion.WithKind("ApplicationSet"), argocd.GroupVersion.WithKind("AppProject"),
	}
)

// Apply returns a client that reads the cluster as if the documents had been applied in order. It changes nothing
// there. typedNamespace is the flag, and contextNamespace is for the objects that name none without it.
func Apply(ctx context.Context, c client.WithWatch, server *kube.ObjectLister, documents []Document, typedNamespace, contextNamespace string) (*Overlay, error) {
	o := newOverlay(c)
	checks := &checker{
		Overlay: o, server: server, typedNamespace: typedNamespace, defaultNamespace: cmp.Or(typedNamespace, contextNamespace),
		defined: sets.New[string](), seen: sets.New[inspect.Object](),
	}
	for _, document := range documents {
		kind := document.GroupVersionKind()
		matters := kind == namespaceKind || ruleCRDs[kind] != "" || slices.Contains(namespacedKinds, kind)
		if ruleCRDs[kind] != "" {
			document.Namespace = ""
		}
		err := checks.check(ctx, &document)
		if err == nil && matters {
			err = o.apply(ctx, document)
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %s: %w", document.Where, objectOf(document), err)
		case matters:
			o.Files.Applied = append(o.Files.Applied, objectOf(document))
		default:
			o.Files.Ignored = append(o.Files.Ignored, objectOf(document))
		}
	}
	return o, nil
}

func objectOf(document Document) inspect.Object {
	return inspect.Object{Kind: document.Kind, Namespace: document.Namespace, Name: document.Name}
}

func (o *Overlay) apply(ctx context.Context, document Document) error {
	kind := document.GroupVersionKind()
	live, err := o.read(ctx, kind, client.ObjectKeyFromObject(&document))
	if crd := ruleCRDs[kind]; apierrors.IsNotFound(err) && crd != "" {
		o.addCRD(kind, crd)
	} else if apierrors.IsNotFound(err) {
		return errors.New("the cluster has no such kind; install Argo CD first")
	} else if err != nil {
		return err
	}
	object, err := merge(document, live)
	if err != nil {
		return err
	}
	if ruleCRDs[kind] != "" {
		if err := o.validate(ctx, object, live == nil); err != nil {
			return err
		}
	}
	o.store(kind, object, live)
	return nil
}

// merge works as a client-side apply does: a field goes only if the last apply had set it.
func merge(document Document, live client.Object) (client.Object, error) {
	merged := document.JSON
	if live != nil {
		current, err := json.Marshal(live)
		if err != nil {
			return nil, err
		}
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), document.JSON, current)
		if err == nil {
			merged, err = jsonpatch.MergePatch(current, patch)
		}
		if err != nil {
			return nil, kube.ErrNotMergeable
		}
	}
	kind := document.GroupVersionKind()
	empty, err := kube.Scheme().New(kind)
	if err != nil {
		return nil, err
	}
	unknownFields, err := strictjson.UnmarshalStrict(merged, empty, strictjson.DisallowUnknownFields)
	// Berth's types for Argo CD's kinds have only the fields that it reads.
	if kind.Group != argocd.GroupVersion.Group {
		err = cmp.Or(err, errors.Join(unknownFields...))
	}
	if err != nil {
		return nil, err
	}
	object, _ := empty.(client.Object)
	object.SetNamespace(document.Namespace)
	setDefaults(object)
	return object, nil
}

// setDefaults does what the API server would, as far as a plan depends on it.
func setDefaults(object client.Object) {
	switch object := object.(type) {
	case *corev1.Namespace:
		metav1.SetMetaDataLabel(&object.ObjectMeta, corev1.LabelMetadataName, object.Name)
	case *corev1.Secret:
		data := map[string][]byte{}
		maps.Copy(data, object.Data)
		for key, value := range object.StringData {
			data[key] = []byte(value)
		}
		object.Data, object.StringData, object.Type = data, nil, cmp.Or(object.Type, corev1.SecretTypeOpaque)
	}
}

// validate has the API server check a rule and fill in its defaults, in a dry run. That is
// left out where the CRD is not installed yet, or where the user may not write such a rule.
func (o *Overlay) validate(ctx context.Context, object client.Object, isNew bool) (err error) {
	if isNew {
		object.SetResourceVersion("")
		err = o.Create(ctx, object, client.DryRunAll)
	} else {
		err = o.Update(ctx, object, client.DryRunAll)
	}
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return refusal(err, object.GetObjectKind().GroupVersionKind())
	}
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}
