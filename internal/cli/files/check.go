package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
)

// checker has the API server try each object in a dry run, so that a plan is made only of files that kubectl could apply.
type checker struct {
	*Overlay
	server *kube.ObjectLister
	// typedNamespace is the flag --namespace, and defaultNamespace is for the objects that name none.
	typedNamespace, defaultNamespace string
	// defined are the API groups of the CRDs in the files so far, and seen their objects.
	defined sets.Set[string]
	seen    sets.Set[inspect.Object]
}

// check gives the document its namespace, or none. It notes in the Summary an object that it cannot try.
func (c *checker) check(ctx context.Context, document *Document) error {
	kind := document.GroupVersionKind()
	resource, err := c.server.ResourceOf(ctx, kind)
	switch {
	case err != nil:
		return err
	case document.Name == "":
		return errors.New("it has no metadata.name")
	case len(content.IsPathSegmentName(document.Name)) > 0:
		return errors.New("its metadata.name is no valid name")
	case resource == nil && (ruleCRDs[kind] != "" || c.defined.Has(kind.Group)):
		c.Files.Unchecked = append(c.Files.Unchecked, objectOf(*document))
		return nil
	case resource == nil && kind.Group == argocd.GroupVersion.Group && slices.Contains(namespacedKinds, kind):
		return errors.New("the cluster has no such kind; install Argo CD first")
	case resource == nil:
		return fmt.Errorf("there is no kind %s in %s; check its spelling and apiVersion, or install its CRD", parse.Printable(kind.Kind), parse.Printable(document.APIVersion))
	case !resource.Namespaced:
		document.Namespace = ""
	case c.typedNamespace != "" && cmp.Or(document.Namespace, c.typedNamespace) != c.typedNamespace:
		return fmt.Errorf("it names another namespace than --namespace=%s; drop one of the two", c.typedNamespace)
	default:
		document.Namespace = cmp.Or(document.Namespace, c.defaultNamespace)
		if err := c.checkNamespace(ctx, document.Namespace); err != nil {
			return err
		}
	}
	if kind == kube.CRD {
		_, group, _ := strings.Cut(document.Name, ".")
		c.defined.Insert(group)
	}

	// An object that comes a second time may be only a change to the first.
	object := objectOf(*document)
	if c.seen.Has(object) {
		c.Files.Unchecked = append(c.Files.Unchecked, object)
		return nil
	}
	c.seen.Insert(object)
	err = c.try(ctx, kube.DryRun{Kind: kind, Resource: resource.Name, Namespace: document.Namespace, Name: document.Name, JSON: document.JSON})
	// The user may not write it, or it depends on an object that the files would have made.
	lacksRight := apierrors.IsForbidden(err) && strings.Contains(err.Error(), `: User "`)
	if lacksRight || errors.Is(err, errNotTried) || apierrors.IsForbidden(err) && strings.Contains(err.Error(), "not found") {
		c.Files.Unchecked = append(c.Files.Unchecked, object)
		return nil
	}
	return refusal(err, kind)
}

func (c *checker) checkNamespace(ctx context.Context, name string) error {
	if !plan.IsNamespaceName(name) {
		return errors.New("its namespace is no valid name")
	}
	err := c.Get(ctx, client.ObjectKey{Name: name}, &corev1.Namespace{})
	if apierrors.IsNotFound(err) {
		return errors.New("its namespace does not exist; create that, or put it earlier in the files")
	}
	return err
}

var errNotTried = errors.New("its namespace is still to be made")

func (c *checker) try(ctx context.Context, object kube.DryRun) error {
	err := c.server.TryApply(ctx, object)
	if !apierrors.IsNotFound(err) {
		return err
	}
	// Its fields can still be validated in a namespace that exists. What admission says there has no bearing.
	object.Namespace = metav1.NamespaceDefault
	if object.JSON, err = jsonpatch.MergePatch(object.JSON, []byte(`{"metadata":{"namespace":null}}`)); err != nil {
		return errNotTried
	}
	err = client.IgnoreAlreadyExists(c.server.TryCreate(ctx, object))
	if err == nil || (apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)) && !byAdmission.MatchString(err.Error()) {
		return err
	}
	return errNotTried
}

var (
	byAdmission  = regexp.MustCompile(`ValidatingAdmissionPolicy '|^admission webhook "`)
	unknownField = regexp.MustCompile(`unknown field "[\w.\[\]-]{1,80}"`)
	// The API server quotes the whole of a patched object that it cannot decode.
	patchedObject = regexp.MustCompile(`^.* patch: Invalid value: "(?:[^"\\]|\\.)*": `)
	// An invalid key may be a key and its value, without the space after the colon.
	invalidKey = regexp.MustCompile(`(?s)\[.*[^\w.\[\]-].*`)
)

// refusal words the API server's answer. For a Secret or a template's stringData, which that can quote, it gives only the fields.
func refusal(err error, kind schema.GroupVersionKind) error {
	status, isAnswer := errors.AsType[*apierrors.StatusError](err)
	if !isAnswer {
		return err
	}
	cause := status.Error()
	if kind == manifest.Secret || strings.Contains(cause, "stringData") {
		faults := unknownField.FindAllString(cause, -1)
		if strings.Contains(cause, "illegal base64") {
			faults = append(faults, "illegal base64 in data; put plain values in stringData")
		}
		for _, fault := range ptr.Deref(status.ErrStatus.Details, metav1.StatusDetails{}).Causes {
			// A patch that cannot be decoded is quoted whole, under that name.
			if fault.Field != "" && fault.Field != "patch" {
				faults = append(faults, invalidKey.ReplaceAllString(fault.Field, "[an invalid key]")+" ("+string(fault.Type)+")")
			}
		}
		cause = cmp.Or(strings.Join(faults, ", "), http.StatusText(int(status.ErrStatus.Code))+"; its message is withheld, since it can quote a value")
	}
	return fmt.Errorf("the API server would refuse it: %s", patchedObject.ReplaceAllString(cause, ""))
}
