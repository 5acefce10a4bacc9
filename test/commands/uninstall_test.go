package commands_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

// inUse has a controller serve two previews from a labelled Secret and a SecretSync.
func inUse(t *testing.T) (*kit.Kit, *kit.Controller, []*argocd.Application) {
	t.Parallel()
	k := kit.New(t, kit.Argo2)
	share(k, "pull")
	k.Sync("tls", "sourceNamespace: berth-system, sourceSecretName: pull, targetSecretName: tls, targetApplications: {projects: ['*']}")
	controller := k.Run()
	apps := []*argocd.Application{k.Preview("plain"), k.Preview("generated", kit.OwnedBy(k.Set("previews", "")))}
	for _, app := range apps {
		awaitCopy(k, app.Name, "pull")
		awaitCopy(k, app.Name, "tls")
	}
	return k, controller, apps
}

func expectPreviewsOutlive(k *kit.Kit, apps []*argocd.Application) {
	k.T.Helper()
	for _, app := range apps {
		if k.Exists(app) {
			k.Delete(app)
		}
		k.Expect(k.Exists(app)).To(BeFalse(), "Application %s is stuck", app.Name)
		k.ExpectKept(app.Name)
		k.ExpectData(app.Name, "pull", "token="+canary)
		k.ExpectData(app.Name, "tls", "token="+canary)
	}
}

// documented is the first shell block after a heading of docs/operations.md, as the words of each line.
func documented(k *kit.Kit, heading string) [][]string {
	page, err := os.ReadFile(inCheckout(k, "docs/operations.md"))
	k.Must(err)
	_, section, _ := strings.Cut(string(page), heading+"\n")
	_, block, _ := strings.Cut(section, "```sh\n")
	block, _, _ = strings.Cut(block, "```")
	var lines [][]string
	for line := range strings.Lines(block) {
		lines = append(lines, strings.Fields(strings.ReplaceAll(line, " config", " "+inCheckout(k, "config"))))
	}
	k.Expect(lines).NotTo(BeEmpty())
	return lines
}

// followUninstall follows the manual for an install in a namespace.
func followUninstall(k *kit.Kit, controller *kit.Controller, namespace string) {
	k.T.Helper()
	for _, words := range documented(k, "## Uninstall") {
		if i := slices.Index(words, "berth-system"); i >= 0 {
			words[i] = namespace
		}
		if words[0] == "berth" {
			table(k, 0, words[1:]...)
			continue
		}
		kubectl(k, words[1:]...)
		// The cluster has no kubelet to stop the controller with its Deployment.
		if kubectl(k, "get", "deployments", "-n", namespace, "-o", "name") == "" {
			k.Must(controller.Stop())
		}
	}
}

func TestTheDocumentedUninstallKeepsPreviewsAndSources(t *testing.T) {
	k, controller, apps := inUse(t)
	followUninstall(k, controller, "berth-system")

	expectPreviewsOutlive(k, apps)
	k.ExpectKept("berth-system")
	k.ExpectData("berth-system", "pull", "token="+canary)
	k.Expect(kubectl(k, "get", "-k", inCheckout(k, "config"), "--ignore-not-found", "-o", "name")).To(Equal("namespace/berth-system\n"))
}

func TestKustomizeWithAnotherNamespaceSharesFromThereAndUninstalls(t *testing.T) {
	t.Parallel()
	k, overlay := kit.New(t, kit.Argo2), t.TempDir()
	kubectl(k, "delete", "-k", inCheckout(k, "config"))
	base, err := filepath.Rel(overlay, inCheckout(k, "config"))
	k.Must(err)
	k.Must(os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), []byte("namespace: tools\nresources: ["+base+"]\n"), 0o600))
	kubectl(k, "apply", "-k", overlay)

	id, err := k.ServiceAccount(k.Ctx, "tools", "berth")
	k.Must(err)
	// In its Pod, Berth has this from $POD_NAMESPACE.
	controller := k.RunAs(id, "--berth-namespace=tools", "--leader-elect")
	k.SharedFrom("tools", "pull")
	app := k.Preview("pr-1")
	k.AwaitData("pr-1", "pull", "token=one")
	k.Eventually(func() []string { return findings(k) }).Should(BeEmpty())

	followUninstall(k, controller, "tools")
	k.Close(app)
	k.ExpectData("pr-1", "pull", "token=one")
	k.ExpectData("tools", "pull", "token=one")
	k.Expect(kubectl(k, "get", "-k", overlay, "--ignore-not-found", "-o", "name")).To(Equal("namespace/tools\n"))
}

func TestReleaseWorksAfterTheInstallIsDeleted(t *testing.T) {
	k, controller, apps := inUse(t)

	// The controller outlives its install for a while, as a Pod does.
	kubectl(k, "delete", "-k", inCheckout(k, "config"))
	k.Must(controller.Stop())
	k.ExpectNoNamespace("berth-system")
	k.Delete(apps[0])
	k.Expect(k.Finalizers(apps[0])).To(ConsistOf(finalizer))

	k.Expect(table(k, 0, "release")).To(row("Released 2 Applications"))
	expectPreviewsOutlive(k, apps)

	t.Run("and plan works with no install", func(t *testing.T) {
		k := k.For(t)
		k.App("fresh")
		k.Expect(table(k, 0, "plan")).To(And(
			HavePrefix("Settings: the defaults\n"), row("add finalizer", "Application argocd/fresh"), row("create namespace", "Namespace fresh"),
			Not(ContainSubstring("delete copy"))))
		k.ExpectNoNamespace("fresh")
	})
}
