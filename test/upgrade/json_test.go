package upgrade_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

// reported is an Application with a live claim, and its namespace.
const reported = "reported"

// withWrites makes the planner end a claim, so that a report has writes, Warnings and overrides.
const withWrites = "--protected-namespaces=" + reported

// invocations are chosen so that, between them, each list in a command's JSON has an item.
var invocations = map[string][][]string{
	"plan":      {{withWrites}},
	"status":    {{withWrites}},
	"explain":   {{reported, withWrites}, {"grace-long"}},
	"leftovers": {{withWrites}},
	"doctor":    {{withWrites}},
	"release":   {{"--dry-run"}, {}},
}

// laterInvocations need a command, a flag or a scenario that the first release lacks.
var laterInvocations = map[string][][]string{
	"plan":      {{"--filename=testdata/plan.yaml"}},
	"explain":   {{"waiting"}, {"asleep"}, {"left-over"}, {"remote", "--cluster=" + spokeName}},
	"leftovers": {{"--match=left-over", "--expire-in=7d", "--yes"}, {"--match=expiring"}},
	"keep":      {{"team", "--for=3d"}},
	"wake":      {{"asleep"}},
	"migrate":   {{}},
}

// stringLists may stay empty, since their items have no fields.
var stringLists = []string{"explain.unseen", "leftovers.unseen", "leftovers.expiring.namespaces", "status.clusters[].missingRights"}

// testJSONFieldsStay runs both versions' commands on the old release's state, with no controller running.
func testJSONFieldsStay(t *testing.T, old, current version) {
	k := old.newCluster(t)
	controller := old.start(k, old.settings()...)
	makeState(k, old)
	seeded(k, reported)
	waiting := seeded(k, "waiting", kit.Finalized(resourcesFinalizer))
	k.Must(controller.Stop())
	current.install(k)
	k.Delete(waiting)
	giveCommandsFindings(k, old.settings())

	commands := flagsByCommand(t, old)
	// In a fixed order, since some commands write.
	for _, command := range slices.Sorted(maps.Keys(commands)) {
		flags, runs := commands[command], invocations[command]
		if old.commit != firstRelease {
			runs = slices.Concat(runs, laterInvocations[command])
		}
		printsJSON := slices.ContainsFunc(flags, func(flag string) bool { return strings.Contains(flag, "--output ") })
		k.Expect(len(runs) > 0).To(Equal(printsJSON), "berth %s needs invocations if and only if it has --output", command)

		var before, after []string
		for _, args := range runs {
			args = slices.Concat([]string{command}, args)
			before = append(before, fieldsOf(k, command, old.report(k, args...))...)
			after = append(after, fieldsOf(k, command, current.report(k, args...))...)
		}
		k.Expect(missingFrom(stringLists, emptyLists(before))).To(BeEmpty(), "the fields of these lists' items go unchecked")
		k.Expect(missingFrom(after, before)).To(BeEmpty(), "JSON fields are gone, or have another type")
	}
}

func giveCommandsFindings(k *kit.Kit, settings []string) {
	// The reports list the Deployment's settings, and the shipped one has none.
	deployment := &appsv1.Deployment{}
	deployment.Namespace, deployment.Name = "berth-system", "berth"
	k.Change(deployment, func() {
		container := &deployment.Spec.Template.Spec.Containers[0]
		container.Args = slices.Concat(container.Args, settings, []string{"--settle=1h"})
	})
	k.Set("templated", "spec: {template: {metadata: {finalizers: [berth.dev/teardown]}}}")
	k.Namespace("left-over")
	k.Patch(k.Namespace("expiring"), `metadata: {annotations: {berth.dev/expires: "2999-01-01"}}`)
	k.Deployment("frozen", "web", 1)
	for _, namespace := range []string{reported, "frozen"} {
		k.Apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: ` + namespace + `},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	}
	// `migrate` translates the first, and has a note on the second.
	for name, pattern := range map[string]string{"reflected": "team", "untranslatable": "(?!team).*"} {
		const prefix = "reflector.v1.k8s.emberstack.com/reflection-"
		secret := kit.SecretNamed("berth-system", name)
		secret.Annotations = kit.Pairs(prefix+"allowed=true", prefix+"auto-enabled=true", prefix+"allowed-namespaces="+pattern)
		k.Create(secret)
	}
	// `release` warns of a controller that holds the Lease.
	k.Apply(`
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {namespace: berth-system, name: berth}
spec: {holderIdentity: someone, leaseDurationSeconds: 3600, renewTime: "2999-01-01T00:00:00.000000Z"}`)

	// `release` and `leftovers --expire-in` then list each write as failed, and leave the same state for the other version.
	k.Apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-release}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [argoproj.io], apiVersions: ["*"], operations: [UPDATE], resources: [applications]}
    - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [resourcequotas]}
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [namespaces], resourceNames: [left-over]}
  validations: [{expression: "false", reason: Invalid}]`)
	k.Apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-release}
spec: {policyName: no-release, validationActions: [Deny]}`)
	app := &argocd.Application{}
	app.Namespace, app.Name = "argocd", reported
	k.Eventually(func() error {
		return k.Client.Patch(k.Ctx, app, client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll)
	}).Should(MatchError(ContainSubstring("no-release")))
}

// fieldsOf lists a JSON value and all that it holds, each as "PATH TYPE".
func fieldsOf(k *kit.Kit, path string, value json.RawMessage) []string {
	k.Expect(value).NotTo(BeEmpty(), path)
	switch value[0] {
	case '{':
		var object map[string]json.RawMessage
		k.Must(json.Unmarshal(value, &object))
		fields := []string{path + " object"}
		for name, field := range object {
			fields = append(fields, fieldsOf(k, path+"."+name, field)...)
		}
		return fields
	case '[':
		var items []json.RawMessage
		k.Must(json.Unmarshal(value, &items))
		fields := []string{path + " list"}
		for _, item := range items {
			fields = append(fields, fieldsOf(k, path+"[]", item)...)
		}
		return fields
	case '"':
		return []string{path + " string"}
	case 't', 'f':
		return []string{path + " boolean"}
	case 'n':
		return []string{path + " null"}
	}
	return []string{path + " number"}
}

func emptyLists(fields []string) []string {
	var empty []string
	for _, field := range fields {
		path, isList := strings.CutSuffix(field, " list")
		hasItem := slices.ContainsFunc(fields, func(other string) bool { return strings.HasPrefix(other, path+"[] ") })
		if isList && !hasItem {
			empty = append(empty, path)
		}
	}
	return empty
}
