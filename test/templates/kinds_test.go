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
	k.Expect(awaitFailure(k, reshaped, "InvalidObject")).To(MatchRegexp("may hold data.*delete the object.*spec.shape"))
	expectUnchanged(k, object)
	k.Delete(object)
	awaitContent(k, object, "spec: {size: 1, shape: square, mode: auto}")
	k.Delete(reshaped)
	k.AwaitGone(object)
}

func TestAPersistentVolumeClaimIsNeverReplacedOrRemoved(t *testing.T) {
	const name = "volume"
	k := arrange(t, name)
	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: main},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}`
	grant(k, "", "persistentvolumeclaims", allVerbs)
	awaitStatus(k, template(k, name, labelled(name), claim), "Synced", 1, 0)
	object := awaitObjects(k, name, claim)[0]

	changed := template(k, name, labelled(name), strings.Replace(claim, "Once", "Many", 1))
	k.Expect(awaitFailure(k, changed, "InvalidObject")).To(ContainSubstring("immutable"))
	k.Delete(changed)
	k.AwaitEvent(k.FetchNamespace(name), "Warning ObjectKept", "PersistentVolumeClaim main")
	expectUnchanged(k, object)
	k.Expect(k.Writes()).NotTo(ContainElement("delete persistentvolumeclaims volume/main"))
}

func TestAKindThatCannotBeCreatedHoldsTheRemovalsBack(t *testing.T) {
	const name = "read-only"
	const budget = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: main}, spec: {maxUnavailable: 1}}"
	k := arrange(t, name)
	grant(k, "policy", "poddisruptionbudgets", "list, watch")
	template(k, name, labelled(name), quota, policy)
	objects := awaitObjects(k, name, quota, policy)

	edited := template(k, name, labelled(name), budget)
	k.Expect(awaitFailure(k, edited, "Forbidden")).To(ContainSubstring(grantCure))
	expectUnchanged(k, objects...)
	grant(k, "policy", "poddisruptionbudgets", allVerbs)
	awaitStatus(k, edited, "Synced", 1, 0)
	awaitAllGone(k, objects...)
}

func TestAnObjectSettlesInAnotherVersionOfItsKind(t *testing.T) {
	t.Parallel()
	const name = "versions"
	k := kit.New(t, kit.Argo3)
	k.Namespace(name, "test="+name)
	grant(k, "autoscaling", "horizontalpodautoscalers", allVerbs)
	controller := k.Run()
	scaler := func(version, target string) string {
		return "{apiVersion: autoscaling/" + version + ", kind: HorizontalPodAutoscaler, metadata: {name: main}, " +
			"spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, " + target + "}}"
	}
	awaitStatus(k, template(k, name, labelled(name), scaler("v1", "targetCPUUtilizationPercentage: 60")), "Synced", 1, 0)
	second := scaler("v2", "metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]")
	awaitStatus(k, template(k, name, labelled(name), second), "Synced", 1, 0)
	k.Settle(controller)

	before := len(k.Writes())
	for range 8 {
		awaitPass(k, name)
	}
	k.Expect(k.Writes()[before:]).NotTo(ContainElement(ContainSubstring("horizontalpodautoscalers")))
}
