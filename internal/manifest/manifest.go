// Package manifest reads the objects of a NamespaceTemplate, and tells whether a stored object still is what one asks for.
package manifest

import (
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	strictjson "sigs.k8s.io/json"
)

// Manifest is one object of a template.
type Manifest struct {
	Kind                schema.GroupVersionKind
	Name                string
	Labels, Annotations map[string]string
	// Body is its JSON without the type, the metadata and the status.
	Body string

	// typed is set for a built-in kind, and has the API server's defaults.
	typed Object
}

// Object is an object of any kind.
type Object interface {
	metav1.Object
	runtime.Object
}

// Read checks an object as far as that can be done without an API server. Like the
// admission policy, it goes by the exact letter case of each field.
func Read(raw []byte) (*Manifest, error) {
	object := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal(raw, &object.Object); err != nil || object.GetKind() == "" || object.GroupVersionKind().Version == "" {
		return nil, errors.New("it needs an apiVersion and a kind")
	}
	m := &Manifest{Kind: object.GroupVersionKind(), Name: object.GetName(), Labels: object.GetLabels(), Annotations: object.GetAnnotations()}
	switch {
	case m.Name == "" || len(content.IsPathSegmentName(m.Name)) > 0:
		return m, errors.New("it needs a metadata.name, with no slash or percent sign in it")
	case object.GetNamespace() != "":
		return m, errors.New("it has a namespace, and is written to each target instead; remove metadata.namespace")
	case len(object.GetFinalizers())+len(object.GetOwnerReferences()) > 0:
		return m, errors.New("it has finalizers or ownerReferences, which Berth never writes from a template; remove them")
	case m.Kind.GroupKind() == Secret.GroupKind():
		return m, errors.New("it is a Secret, and those do not go in objects; use a SecretSync, or generatedSecrets")
	}
	if field := selfRemoval(object); field != "" {
		return m, fmt.Errorf("its spec.%s has it deleted when it ends, and Berth would make it and run it again each time; "+
			"remove that field, or make it a sync hook of the Application", field)
	}
	m.Body = BodyOf(object)
	if m.typed = newTyped(m.Kind); m.typed == nil {
		return m, nil
	}
	unknownFields, err := strictjson.UnmarshalStrict([]byte(m.Body), m.typed)
	if err = errors.Join(append(unknownFields, err)...); err != nil {
		return m, fmt.Errorf("%w; correct it", err)
	}
	setDefaults(m.typed)
	m.Body = BodyOf(m.typed)
	return m, nil
}

// selfRemoval names the field with which a Job, an Argo Workflow or the like is deleted once it has run, or is empty.
func selfRemoval(object *unstructured.Unstructured) string {
	for _, field := range []string{"ttlSecondsAfterFinished", "ttlStrategy"} {
		if value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", field); value != nil {
			return field
		}
	}
	return ""
}

// Object is a new object with the Manifest's body, and no metadata.
func (m *Manifest) Object() Object {
	if m.typed != nil {
		object, _ := m.typed.DeepCopyObject().(Object)
		return object
	}
	object := &unstructured.Unstructured{}
	_ = utiljson.Unmarshal([]byte(m.Body), &object.Object) // BodyOf has encoded it.
	object.SetGroupVersionKind(m.Kind)
	return object
}

// BodyOf is an object's JSON without its type, its metadata and its status. Equal objects give equal text.
func BodyOf(object Object) string {
	// None of these can fail for an object that was decoded from JSON or protobuf.
	whole, _ := json.Marshal(object)
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(whole, &fields)
	for _, field := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(fields, field)
	}
	body, _ := json.Marshal(fields)
	return string(body)
}
