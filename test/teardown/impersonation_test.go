package teardown_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestWhereArgoCDImpersonatesBerthDoesOnlyWhatTheAccountMay(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo3)
	k.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: argocd}, data: {application.sync.impersonation.enabled: "true"}}`)
	for _, name := range []string{"weak", "strong", "delegated"} {
		k.Project(name, "destinationServiceAccounts: [{server: '*', namespace: '*', defaultServiceAccount: 'deployers:"+name+"'}]")
	}
	grant := func(account string) {
		k.Destination().Apply(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %s},
			roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, namespace: deployers, name: %[1]s}]}`, account))
	}
	grant("strong")
	k.Shared(pull)
	k.Run("--manage-namespaces-for=delegated")

	for _, project := range []string{"strong", "delegated"} {
		app := k.Preview(project, kit.InProject(project))
		k.AwaitData(project, pull, "token=one")
		k.Close(app)
		k.ExpectNoNamespace(project)
	}

	k.Close(k.Preview("waiting", kit.InProject("strong"), kit.Annotated("berth.dev/grace-period=7d")))
	intruder := k.Preview("intruder", kit.InProject("weak"), kit.Into("waiting"))
	k.AwaitEvent(intruder, "Warning NotSeeded", "ServiceAccount deployers/weak, which may not create Secrets")
	k.Close(intruder)
	k.ExpectKept("waiting")

	k.Namespace("young")
	young := k.Preview("young", kit.InProject("weak"))
	output, _ := k.Command("explain", "young", "--cluster="+k.DestinationName())
	k.Expect(output).To(ContainSubstring("the project's account may not delete it"))
	k.Close(young)
	k.ExpectKept("young")
	k.ExpectNoSecret("young", pull)

	late := k.App("late", kit.InProject("weak"))
	k.AwaitEvent(late, "Warning ClaimWaiting", "deployers/weak, which may not create it", "--manage-namespaces-for")
	k.ExpectNoNamespace("late")
	grant("weak")
	k.AwaitData("late", pull, "token=one")
}
