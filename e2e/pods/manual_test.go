package pods_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/argoproj/argo-cd/v2/common"
	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"

	"github.com/berth-dev/berth/e2e/node"
)

// This follows docs/previews.md, with the tests' own servers in place of its placeholders.
func TestThePreviewsPageLeadsFromNothingToALinkThatWakes(t *testing.T) {
	page := read(t, filepath.Join(root(t), "docs", "previews.md"))
	find := func(pattern string) string {
		match := regexp.MustCompile(pattern).FindStringSubmatch(page)
		if match == nil {
			t.Fatalf("the page has no %s", pattern)
		}
		return match[1]
	}
	// make deploy pushes the image as package node has, and applies these.
	useBerth(t, applying(func(t testing.TB) string {
		return script(t, "manifests", cluster.BerthImage, find(`make deploy IMG=\S+ COMPONENTS=(\S+)`))
	}))
	_, err := cluster.Kubectl(t.Context(), strings.Fields(find(`kubectl (.* wait .*)`))...)
	must(t, err)
	await(t, "berth doctor to pass", func() error {
		if output, err := berth(t, "doctor"); err != nil {
			return errors.New(output)
		}
		return nil
	})

	chart, err := fs.Sub(testdata, "testdata/shop")
	must(t, err)
	source, err := cluster.Repository.CommitChart(t.Context(), "deploy", chart)
	must(t, err)
	must(t, cluster.Logins.Set("previews", node.FirstPassword))
	cluster.Gitea.SetLabels("shop", "preview")
	cluster.Gitea.SetOpen("shop", 7)
	file := strings.NewReplacer(
		"https://git.example.com/acme/shop.git", source.RepoURL, "https://git.example.com/api/v3", cluster.Gitea.URL(),
		"registry.example.com/shop:{{.head_sha}}", node.PrivateImage, "registry.example.com", node.PrivateRegistry, "YOUR_PASSWORD", string(node.FirstPassword),
	).Replace(find("(?s)```yaml\n(.*?)```"))
	_, err = cluster.KubectlInput(t.Context(), file, "apply", "--filename=-")
	must(t, err)

	const name, host = "shop-pr-7", "shop-pr-7.preview.example.com"
	awaitAnswer := func(line, want string) {
		await(t, "the answer to "+line, func() error {
			for range 10 {
				if got := send(t.Context(), node.Ingress, host, line, ""); !strings.Contains(got, want) {
					return errors.New(got)
				}
			}
			return nil
		})
	}
	awaitAnswer("GET /", "8080 GET /")
	awaitOutput(t, []string{"explain", name}, "It will be deleted when its Application is gone", "regcred")

	age(t, name)
	awaitOutput(t, []string{"status"}, "Sleep has freed 1 Pod", "has 0 of 1 namespace awake, and a cap of 5")
	awaitAnswer("GET /healthz", "asleep")
	if got := send(t.Context(), node.Ingress, host, "GET /cart", ""); !strings.Contains(got, "8080 GET /cart") {
		t.Errorf("the first request to the sleeper got %q", got)
	}

	r := &request{name: name, set: awaitObject[argov1.ApplicationSet](t, argoNamespace, "shop-previews")}
	cluster.Gitea.SetOpen("shop")
	r.annotateSet(t, common.AnnotationApplicationSetRefresh, "true")
	r.awaitGone(t)
	_, err = cluster.KubectlInput(t.Context(), file, "delete", "--filename=-")
	must(t, err)
}
