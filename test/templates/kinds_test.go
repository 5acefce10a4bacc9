package templates_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

const widgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.later.example.com}
spec:
  group: later.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer}
              colour: {type: string}
              theirs: {type: string}
              mode: {type: string, default: auto}
              shape: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}`

// grant gives Berth verbs on a resource, through the aggregated role.
func grant(k *kit.Kit, group, resource, verbs string) {
	k.T.Helper()
	k.Apply(fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[2]s, labels: {berth.dev/aggregate-to-templates: "true"}}
rules: [{apiGroups: [%[1]q], resources: [%[2]s], verbs: [%[3]s]}]`, group, resource, verbs))
}

const allVerbs = "list, watch, create, update, patch, delete"

func TestACRDAndARightThatComeLaterAreNoticed(t *testing.T) {
	const name = "later"
	k := arrange(t, name)
	widget := func(spec string) string {
		return "{apiVersion: later.example.com/v1, kind: Widget, metadata: {name: main}, spec: {" + spec + "}}"
	}
	waiting := template(k, name, labelled(name), widget("size: 1, colour: red, shape: round"))
	awaitStatus(k, waiting, "UnknownKind", 0, 0)
	k.Apply(widgetCRD)
	awaitStatus(k, waiting, "Forbidden", 0, 0)
	grant(k, "later.example.com", "widgets", "list, watch")
	k.Expect(awaitFailure(k, waiting, "Forbidden")).To(ContainSubstring(grantCure))
	grant(k, "later.example.com", "widgets", allVerbs)
	awaitStatus(k, waiting, "Synced", 1, 0)

	// Only the listed fields are Berth's.
	object := awaitObjects(k, name, widget(""))[0]
	k.Patch(object, "spec: {size: 9, theirs: stays}")
	awaitContent(k, object, "spec: {size: 1, colour: red, shape: round, mode: auto, theirs: stays}")
	template(k, name, labelled(name), widget("size: 1, shape: round"))
	awaitContent(k, object, "spec: {size: 1, shape: round, mode: auto, theirs: stays}")

	misspelt := template(k, name, labelled(name), widget("sice: 1, shape: round"))
	k.Expect(awaitFailure(k, misspelt, "InvalidObject")).To(ContainSubstring("sice"))
	expectUnchanged(k, object)

	reshaped := template(k, name, labelled(name), widget("size: 1, shape: square"))
	awaitContent(k, object, "spec: {size: 1, shape: square, mode: auto}")
	k.Delete(reshaped)
	k.AwaitGone(object)
}

func TestAPersistentVolumeClaimIsNeverReplaced(t *testing.T) {
	const name = "volume"
	k := arrange(t, name)
	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: main},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}`
	grant(k, "", "persistentvolumeclaims", allVerbs)
	awaitStatus(k, template(k, name, labelled(name), claim), "Synced", 1, 0)
	object := awaitObjects(k, name, claim)[0]

	changed := template(k, name, labelled(name), strings.Replace(claim, "Once", "Many", 1))
	k.Expect(awaitFailure(k, changed, "InvalidObject")).To(ContainSubstring("immutable"))
	expectUnchanged(k, object)
	k.Expect(k.Writes()).NotTo(ContainElement("delete persistentvolumeclaims volume/main"))
}
