package upgrade_test

import (
	"encoding/json"
	"slices"
	"strings"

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

// expectJSONFieldsStay runs both versions' commands on one cluster. No controller may be running.
func expectJSONFieldsStay(k *kit.Kit, old, current version) {
	giveCommandsFindings(k)
	for command, flags := range flagsByCommand(k.T, old) {
		printsJSON := slices.ContainsFunc(flags, func(flag string) bool { return strings.Contains(flag, "--output ") })
		k.Expect(len(invocations[command]) > 0).To(Equal(printsJSON), "berth %s needs invocations if and only if it has --output", command)

		var before, after []string
		for _, args := range invocations[command] {
			args = slices.Concat([]string{command}, args)
			before = append(before, fieldsOf(k, command, old.report(k, args...))...)
			after = append(after, fieldsOf(k, command, current.report(k, args...))...)
		}
		k.Expect(emptyLists(before)).To(BeEmpty(), "the fields of these lists' items go unchecked")
		k.Expect(missingFrom(after, before)).To(BeEmpty(), "JSON fields are gone, or have another type")
	}
}

func giveCommandsFindings(k *kit.Kit) {
	// The reports list the Deployment's settings, and the shipped one has none.
	deployment := &appsv1.Deployment{}
	deployment.Namespace, deployment.Name = "berth-system", "berth"
	k.Change(deployment, func() {
		container := &deployment.Spec.Template.Spec.Containers[0]
		container.Args = append(container.Args, "--settle=1h")
	})
	k.Set("templated", "spec: {template: {metadata: {finalizers: [berth.dev/teardown]}}}")
	// `release` warns of a controller that holds the Lease.
	k.Apply(`
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {namespace: berth-system, name: berth}
spec: {holderIdentity: someone, leaseDurationSeconds: 3600, renewTime: "2999-01-01T00:00:00.000000Z"}`)

	// `release` then lists each Application as failed, and changes none.
	k.Apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-release}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [argoproj.io], apiVersions: ["*"], operations: [UPDATE], resources: [applications]}]}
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
