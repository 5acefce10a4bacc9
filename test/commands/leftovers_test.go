package commands_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/cli/leftovers"
	"github.com/berth-dev/berth/test/kit"
)

func TestLeftoversAreMadeByArgoCDOrBerthAndUsedByNoApplication(t *testing.T) {
	t.Parallel()
	k := running(t)
	byArgoCD := func(name string, labels ...string) {
		ns := kit.NamespaceNamed(name)
		ns.Labels = kit.Pairs(labels...)
		k.Must(k.Client.Create(k.Ctx, ns, client.FieldOwner("argocd-controller")))
	}
	for _, name := range []string{"left-behind", "left-remote", "left-targeted", "left-deployed", "left-filled"} {
		byArgoCD(name)
	}
	byArgoCD("left-protected", "berth.dev/protected=true")
	byArgoCD("left-asked", "berth.dev/on-delete=keep")
	k.Namespace("left-by-hand")
	cluster := k.Secret("argocd", "elsewhere", "name=elsewhere", "server=https://elsewhere.example", "config={}")
	k.Patch(cluster, "metadata: {labels: {argocd.argoproj.io/secret-type: cluster}}")
	k.App("left-remote", kit.Unmanaged, kit.OnCluster("https://elsewhere.example", ""))
	k.Patch(k.App("left-targeted", kit.Unmanaged), "status: {resources: [{kind: Namespace, name: left-deployed}, {kind: Service, namespace: left-filled, name: web}]}")
	k.Preview("left-claimed")
	k.Close(k.Preview("left-kept", kit.Annotated("berth.dev/on-delete=keep")))
	k.Close(k.Preview("left-waiting", kit.Annotated("berth.dev/grace-period=1d")))

	for _, flag := range []string{"--argocd=true", "--argocd=false"} {
		leftovers, code := ask[leftovers.Leftovers](k, "leftovers", flag)
		var found []string
		for _, ns := range leftovers.Namespaces {
			if strings.HasPrefix(ns.Name, "left-") {
				found = append(found, ns.Name)
				k.ExpectKept(ns.Name)
			}
		}
		k.Expect(found).To(Equal([]string{"left-behind", "left-kept", "left-remote", "left-waiting"}))
		k.Expect(code).To(BeZero())
	}
	k.Expect(table(k, 0, "leftovers", "--match=left-*")).To(And(
		row("left-behind", "Argo CD", `\w+`, "0", "0", "Kept: no Application ever claimed it"),
		row("left-by-hand", "Other"),
		row("left-kept", "Berth", `\w+`, "0", "0", "Kept: .*keep"),
		row("left-waiting", "Berth", `\w+`, "0", "0", "To be deleted at"),
		row("left-asked", "it asks to be kept"),
		row("left-protected", "it is protected"),
	))
	k.Expect(table(k, 0, "leftovers", "--all")).To(row("left-by-hand", "neither Argo CD nor Berth made it; --match lists it"))
}

func TestLeftoversRefusesWhereAnotherClustersArgoCDMayDeploy(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.NoArgo)
	k.Must(k.Client.Create(k.Ctx, kit.NamespaceNamed("live-preview"), client.FieldOwner("argocd-controller")))
	expectRefusal := func(words ...string) {
		t.Helper()
		r := berth(k, "leftovers", "-o", "json")
		expectError(k, r, append(words, "another cluster's Argo CD")...)
		k.Expect(r.stderr).NotTo(ContainSubstring("live-preview"))
	}
	expectRefusal("has no Application CRD")

	k.Must(k.InstallAbridgedArgoCD(k.Ctx, int(kit.Argo3)))
	expectRefusal("has no Application,")

	const arn = "arn:aws:eks:eu-west-1:111122223333:cluster/previews"
	k.App("remote", kit.Unmanaged, kit.OnCluster(arn, ""))
	k.App("unresolved", kit.Unmanaged, kit.OnCluster("", "unknown"))
	expectRefusal("no Application in this cluster deploys to it", "--local-servers")
	k.Expect(table(k, 0, "leftovers", "--local-servers="+arn)).To(row("live-preview", "Argo CD"))

	k.Run()
	k.Close(k.Preview("kept", kit.Annotated("berth.dev/on-delete=keep")))
	expectRefusal("Berth itself created kept;")
}

func TestTheHelpOfLeftoversOffersNoPipe(t *testing.T) {
	t.Parallel()
	help := finish(t, command(t, kit.Binary(), "leftovers", "--help")).stdout
	NewWithT(t).Expect(help).To(And(ContainSubstring("it refuses"), Not(ContainSubstring("|"))))
}
