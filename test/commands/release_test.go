package commands_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/cli/release"
	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

func TestReleaseTakesOnlyBerthsFinalizersOff(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo3)
	k.Namespace("team")
	plain := k.App("plain", kit.Finalized(resourcesFinalizer, finalizer, "example.com/other"))
	k.Patch(plain, "spec: {source: {repoURL: https://git.example.com/web.git}}")
	generated := k.App("generated", kit.OwnedBy(k.Set("previews", "")), kit.Finalized(generatedFinalizer))
	elsewhere := k.App("elsewhere", kit.StoredIn("team"), kit.Unmanaged, kit.Finalized(finalizer))
	stuck := k.App("stuck", kit.Finalized(finalizer))
	k.Delete(stuck)
	listing := k.Set("listing", "spec: {template: {metadata: {finalizers: ["+finalizer+"]}}}")
	templated := k.App("templated", kit.OwnedBy(listing), kit.Finalized(finalizer))

	k.Expect(table(k, 1, "release", "--dry-run")).To(And(row("argocd/plain", finalizer, `released \(dry run\)`), row("Would release 4 Applications")))
	k.Expect(k.Finalizers(plain)).To(ContainElement(finalizer))

	// Argo CD writes to one Application between the command's read and its patch, and another patch fails.
	proxy, err := k.Proxy(k.Admin)
	k.Must(err)
	interfere := sync.OnceValue(func() error {
		_, err := k.Kubectl(k.Ctx, "patch", "application", "-n", "argocd", "plain", "--type=json", "-p", `[{op: add, path: /metadata/finalizers/-, value: example.com/late}]`)
		return err
	})
	proxy.SetFault(func(r *http.Request) testcluster.Fault {
		if r.Method == http.MethodPatch && (strings.HasSuffix(r.URL.Path, "/elsewhere") || strings.HasSuffix(r.URL.Path, "/plain") && interfere() != nil) {
			return testcluster.ServerError
		}
		return testcluster.Pass
	})
	result, code := ask[release.Result](k, "release", "--kubeconfig="+proxy.Identity.Kubeconfig)
	k.Expect(code).To(Equal(1))
	k.Expect(result.Released).To(HaveExactElements(HaveField("Name", "generated"), HaveField("Name", "plain"), HaveField("Name", "stuck")))
	k.Expect(result.Failed).To(ConsistOf(HaveField("Name", "elsewhere")))
	k.Expect(result.ApplicationSets).To(ConsistOf(HaveField("Name", "listing")))
	k.Expect(k.Finalizers(plain)).To(Equal([]string{resourcesFinalizer, "example.com/other", "example.com/late"}))
	k.Expect(kubectl(k, "get", "application", "-n", "argocd", "plain", "-o", "yaml")).To(ContainSubstring("web.git"))
	k.Expect(k.Finalizers(generated)).To(BeEmpty())
	k.Expect(k.Exists(stuck)).To(BeFalse())

	k.Expect(table(k, 1, "release")).To(row("argocd/listing", finalizer, "take it out of the template"))
	k.Expect(k.Finalizers(elsewhere)).To(BeEmpty())
	k.Expect(k.Finalizers(templated)).To(ConsistOf(finalizer))
	k.Patch(listing, "spec: {template: {metadata: {finalizers: []}}}")
	k.Expect(table(k, 0, "release")).To(row(`Released 1 Application\.`))
	k.Expect(table(k, 0, "release")).To(Equal("Released 0 Applications.\n"))

	k.Run("--leader-elect")
	k.AwaitClaim(plain)
	k.Expect(berth(k, "release")).To(failsForAController("holds Lease"))
}

func TestReleaseNoticesAControllerWithoutALease(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo3)
	k.Run()
	// On a busy machine the controller can take longer than the command waits for it.
	tries := 0
	k.Eventually(func() result {
		tries++
		k.Preview(fmt.Sprint("pr-", tries))
		return berth(k, "release")
	}).Should(failsForAController("has its finalizer again"))
}

func failsForAController(evidence string) OmegaMatcher {
	return And(
		WithTransform(func(r result) int { return r.code }, Equal(1)),
		WithTransform(func(r result) string { return r.stderr },
			MatchRegexp(`\Awarning: a controller is still running .*`+evidence+`.*put the finalizers back.*\n\z`)),
	)
}
