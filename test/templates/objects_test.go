package templates_test

import (
	"encoding/json"
	"fmt"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/test/kit"
)

// in is an object of a template as it would be in a namespace. It is unstructured, since a template holds any kind.
func in(k *kit.Kit, namespace, manifest string) client.Object {
	k.T.Helper()
	object := &unstructured.Unstructured{}
	k.Must(yaml.Unmarshal([]byte(manifest), object))
	object.SetNamespace(namespace)
	return object
}

// awaitObjects waits until a namespace has the objects, and returns them as stored.
func awaitObjects(k *kit.Kit, namespace string, manifests ...string) []client.Object {
	k.T.Helper()
	var objects []client.Object
	for _, manifest := range manifests {
		object := in(k, namespace, manifest)
		k.Eventually(k.Exists).WithArguments(object).Should(BeTrue(), "%s is missing", describe(object))
		objects = append(objects, object)
	}
	return objects
}

func awaitAllGone(k *kit.Kit, objects ...client.Object) {
	k.T.Helper()
	for _, object := range objects {
		k.AwaitGone(object)
	}
}

func expectNone(k *kit.Kit, namespace string, manifests ...string) {
	k.T.Helper()
	for _, manifest := range manifests {
		object := in(k, namespace, manifest)
		k.Expect(k.Exists(object)).To(BeFalse(), "%s exists", describe(object))
	}
}

// contentOf is an object's JSON without its type, its metadata and its status.
func contentOf(k *kit.Kit, object client.Object) string {
	k.T.Helper()
	whole, err := json.Marshal(object)
	k.Must(err)
	var fields map[string]json.RawMessage
	k.Must(json.Unmarshal(whole, &fields))
	for _, name := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(fields, name)
	}
	content, err := json.Marshal(fields)
	k.Must(err)
	return string(content)
}

// awaitContent waits until an object's content is that of some YAML, and reads the object afresh.
func awaitContent(k *kit.Kit, object client.Object, content string) {
	k.T.Helper()
	k.Eventually(func() string {
		if !k.Exists(object) {
			return "absent"
		}
		return contentOf(k, object)
	}).Should(MatchYAML(content), describe(object))
}

func describe(object client.Object) string {
	return fmt.Sprint(object.GetObjectKind().GroupVersionKind().Kind, " ", client.ObjectKeyFromObject(object))
}
