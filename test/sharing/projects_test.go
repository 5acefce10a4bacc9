package sharing_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestASourceWithoutTargetsServesOnlyTheOpenedProjects(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo3)
	k.Run("--manage-namespaces-for=delegated")
	source := k.Shared("registry")
	for _, name := range []string{"tenant", "delegated", "previews"} {
		k.Project(name, "destinations: [{server: '*', namespace: "+name+"-*}]")
	}
	set := k.Set("previews", "{metadata: {labels: {berth.dev/managed: 'true'}}, spec: {template: {spec: {project: previews}}}}")
	k.Preview("readme")
	k.Preview("delegated-a", kit.InProject("delegated"))
	preview := k.Preview("previews-a", kit.InProject("previews"), kit.Unmanaged, kit.OwnedBy(set))
	tenant := k.Preview("tenant-a", kit.InProject("tenant"))
	for _, namespace := range []string{"readme", "delegated-a", "previews-a"} {
		k.AwaitData(namespace, "registry", "token=one")
	}
	k.AwaitEvent(tenant, "Warning NotSeeded", `AppProject "tenant"`, "berth.dev/projects of Secret berth-system/registry")
	k.ExpectNoSecret("tenant-a", "registry")
	output, _ := k.Command("plan")
	k.Expect(output).To(ContainSubstring(`no administrator has opened AppProject "tenant"`))
	output, _ = k.Command("doctor")
	k.Expect(output).To(MatchRegexp(`applications +Failed +Application argocd/tenant-a: .*berth.dev/projects`))

	k.Patch(set, "spec: {template: {spec: {project: '{{.team}}'}}}")
	k.AwaitEvent(preview, "Warning NotSeeded", `AppProject "previews"`)
	k.Rotate(source, "token=two")
	k.AwaitData("readme", "registry", "token=two")
	k.ExpectData("previews-a", "registry", "token=one")

	k.Patch(source, "metadata: {annotations: {berth.dev/projects: 'tenant, previews'}}")
	k.AwaitData("tenant-a", "registry", "token=two")
	k.AwaitData("previews-a", "registry", "token=two")
}

func TestAKeyThatNearlyIsBerthsSharesNothing(t *testing.T) {
	t.Parallel()
	k := withArgo(t)
	k.Preview("nearly-app")
	source := k.Shared("nearly", "berth.io/projects=other")
	k.AwaitEvent(source, "Warning InvalidRule", "berth.io/projects", "write the annotation berth.dev/projects")
	k.ExpectNoSecret("nearly-app", "nearly")
	k.Patch(source, "metadata: {labels: null}")
}
