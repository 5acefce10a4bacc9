package commands_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/cli/leftovers"
	"github.com/berth-dev/berth/test/kit"
)

// expiring counts the namespaces that have berth.dev/expires.
func expiring(k *kit.Kit) (count int) {
	var list corev1.NamespaceList
	k.Must(k.Client.List(k.Ctx, &list))
	for _, ns := range list.Items {
		if ns.Annotations["berth.dev/expires"] != "" {
			count++
		}
	}
	return count
}

func TestAYearsBacklogFitsOnAScreenAndExpiresWithOneCommand(t *testing.T) {
	t.Parallel()
	const backlog, screen = 300, 24
	k := kit.New(t, kit.Argo3)
	for i := range backlog {
		k.Must(k.Client.Create(k.Ctx, kit.NamespaceNamed(fmt.Sprint("pr-", i)), kit.ArgoCDManager))
	}
	volume(k, "pr-7", "100Gi", "helm.sh/resource-policy: keep")
	volume(k, "pr-8", "1Gi", "")
	k.Namespace("pr-by-hand")
	k.App("pr-9", kit.Unmanaged)

	review := table(k, 0, "leftovers")
	k.Expect(strings.Count(review, "\n")).To(BeNumerically("<=", screen))
	k.Expect(review).To(And(
		row("pr-7", "Argo CD", `\w+`, "0", `1 \(100Gi\)`, "Cannot expire: .*PersistentVolumeClaim data"),
		row("299 namespaces are left over"), row("pr-by-hand", "neither Argo CD nor Berth made it"),
	))
	young, _ := ask[leftovers.Leftovers](k, "leftovers", "--older-than=30 days")
	k.Expect(young.Namespaces).To(BeEmpty())

	for _, answer := range []string{"", "n\n"} {
		refused := piped(k, answer, "leftovers", "--expire-in=7d")
		k.Expect(refused.stderr).To(ContainSubstring("Have Berth delete 298 namespaces in 7d, with 0 workloads and 1 volume (1Gi)?"))
		k.Expect(refused.code).To(Equal(2))
	}
	k.Expect(expiring(k)).To(BeZero())

	k.Expect(piped(k, " Yes\r\n", "leftovers", "--match=PR-*", "--expire-in=7d").stdout).To(row("299 namespaces will expire"))
	k.Expect(expiring(k)).To(Equal(299))
	k.Expect(table(k, 0, "leftovers", "--expire-in=1h", "--yes")).To(row("No namespace was set to expire"), "a time that is set stays")
}

func TestAnExpiredLeftoverGoesThroughTheGuardsAgain(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo3)
	k.App("live", kit.Unmanaged)
	for _, name := range []string{"pr-empty", "pr-marked", "pr-reopened"} {
		k.Namespace(name)
	}
	k.Deployment("pr-empty", "web", 1)
	// A time that has passed when it is written would get a day's notice.
	leftovers, _ := ask[leftovers.Leftovers](k, "leftovers", "--match=pr-*", "--expire-in=10s", "--yes")
	k.Expect(leftovers.Namespaces[0].Workloads).To(Equal([]string{"Deployment/web"}))
	k.Expect(leftovers.Expiring.Namespaces).To(HaveLen(3))

	volume(k, "pr-marked", "1Gi", "argocd.argoproj.io/sync-options: Delete=false")
	k.App("pr-reopened", kit.Unmanaged)
	k.Run("--settle=1s")
	k.AwaitGone(kit.NamespaceNamed("pr-empty"))
	k.AwaitEvent(k.FetchNamespace("pr-marked"), "Warning ExpiryBlocked", "PersistentVolumeClaim data")
	k.Eventually(func() string { return k.FetchNamespace("pr-reopened").Annotations["berth.dev/status"] }).Should(ContainSubstring("argocd/pr-reopened targets it"))
	k.ExpectKept("pr-marked")
	k.ExpectKept("pr-reopened")
}
