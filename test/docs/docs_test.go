// Package docs_test holds the manual to the product.
package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

const root = "../.."

var cluster = kit.Share(kit.Argo3, "--clusters=measured")

func TestMain(m *testing.M) { kit.Main(m) }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// pages are the paths of the pages for users and for maintainers, from the root.
func pages(t *testing.T) []string {
	t.Helper()
	return slices.Concat(matching(t, "*.md"), matching(t, "docs/*.md"), matching(t, "design/*.md"), matching(t, "api/*.md"))
}

func matching(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := fs.Glob(os.DirFS(root), pattern)
	NewWithT(t).Expect(paths, err).NotTo(BeEmpty())
	return paths
}

// found is the first group of each match.
func found(pattern, text string) []string {
	var groups []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func TestEveryManifestAppliesAndIsUnderstood(t *testing.T) {
	k := cluster(t)
	// The complete CRDs, so that the generators in the examples are validated too.
	k.Must(k.InstallArgoCD(k.Ctx, int(kit.Argo3)))
	applied := 0
	for _, page := range pages(t) {
		for _, manifest := range found("(?s)```yaml\n((?:#[^\n]*\n)*apiVersion:.*?)```", read(t, page)) {
			_, err := k.KubectlInput(k.Ctx, manifest, "apply", "--validate=strict", "-f", "-")
			k.Expect(err).NotTo(HaveOccurred(), page)
			applied++
		}
	}
	k.Expect(applied).To(BeNumerically(">=", 8))

	// The sources that the pages speak of.
	for _, name := range []string{"cert-manager", "databases", "platform"} {
		k.Namespace(name)
	}
	k.Namespace("team-shop", "ingress=public")
	k.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: platform, name: shop-settings}, data: {MODE: preview}}")
	k.Secret("cert-manager", "wildcard", "tls.crt=c", "tls.key=k")
	k.Secret("cert-manager", "internal-ca", "ca.crt=ca", "tls.key=k")
	k.Secret("databases", "shop", "password=p", "admin=a")
	k.Secret("platform", "registry-credentials", "token=t")
	k.Preview("shop-pr-1", kit.InProject("previews"), kit.Labelled("team=shop"))

	k.AwaitData("shop-pr-1", "wildcard-tls", "tls.crt=c", "tls.key=k")
	k.AwaitData("shop-pr-1", "shop-env", "DB_PASSWORD=p", "MODE=preview")
	k.AwaitData("team-shop", "registry-credentials", "token=t")
	k.Eventually(k.PullSecrets).WithArguments("shop-pr-1", "default").Should(ConsistOf("regcred"))
	k.Eventually(k.Writes).Should(ContainElement("create configmaps shop-pr-1/ca-bundle"))
	k.Eventually(func() (string, error) {
		return k.Kubectl(k.Ctx, "get", "namespacetemplate/previews", "-o=jsonpath={.status.syncedNamespaces}")
	}).Should(ContainSubstring("shop-pr-1"))
	k.Expect(k.Data("shop-pr-1", "database")).To(HaveKeyWithValue("url", HaveSuffix("@db.shop-pr-1/shop")))
	k.Settle(k.Controller)
	k.Expect(k.Kubectl(k.Ctx, "get", "events", "-A", "--field-selector=type=Warning,reportingComponent=berth")).
		NotTo(MatchRegexp("Invalid|Refused|Ignored"))
}

func TestThePreviewsPageShowsTheSample(t *testing.T) {
	NewWithT(t).Expect(found("(?s)```yaml\n(.*?)```", read(t, "docs/previews.md"))).To(ConsistOf(read(t, "config/samples/pull-request-previews.yaml")))
}

func TestTheManualStaysShort(t *testing.T) {
	words := 0
	for _, page := range append(matching(t, "docs/*.md"), "README.md") {
		words += len(strings.Fields(read(t, page)))
	}
	NewWithT(t).Expect(words).To(BeNumerically("<", 20_000))
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, link := range found(`\]\(([^):]+)\)`, read(t, page)) {
			path, anchor, _ := strings.Cut(link, "#")
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !regexp.MustCompile(`(?im)^#+ `+strings.ReplaceAll(anchor, "-", `\W+`)+`\W*$`).MatchString(withoutApostrophes(read(t, target))) {
				t.Errorf("%s: %s has no such heading", page, link)
			}
		}
	}
}

// withoutApostrophes is how a heading's anchor spells a possessive.
func withoutApostrophes(text string) string { return strings.ReplaceAll(text, "'", "") }
