package commands_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

var everyCommand = [][]string{{"status"}, {"explain", "default"}, {"plan"}, {"leftovers"}, {"doctor"}, {"release", "--dry-run"}}

func TestAMistakeOnTheCommandLineGetsOneLine(t *testing.T) {
	t.Parallel()
	for line, words := range map[string]string{
		"statsu":                      "Did you mean this? status",
		"status --colour":             "unknown flag: --colour; see 'berth status --help'",
		"status -o xml":               "use table, json or yaml",
		"status everything":           "status takes no argument",
		"plan --settle=soon":          `"soon"`,
		"explain":                     "name one namespace",
		"explain Not_A\x1b[2JName":    "is not a namespace's name",
		"keep":                        "name one namespace",
		"keep pr-1 --for=3d --undo":   "pass only one of them",
		"keep pr-1 --for=0":           "--for is 0",
		"keep pr-1 --for=3":           "a number and a unit",
		"keep pr-1 --for=-1h":         "a number and a unit",
		"leftovers --match=":          "--match is blank",
		"leftovers --expire-in=0":     "--expire-in is 0",
		"leftovers --older-than=30":   "a number and a unit",
		"plan -f /no/such":            "cannot read -f",
		"plan":                        "no cluster is configured",
		"plan --kubeconfig=/no/such":  "cannot load the kubeconfig",
		"release --dry-run=sometimes": `"sometimes"`,
	} {
		expectError(NewWithT(t), finish(t, command(t, kit.Binary(), strings.Split(line, " ")...)), words)
	}
}

func TestAClusterThatCannotBeReachedGetsOneLine(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	kubeconfig := kubeconfigFor(t, untrusted)

	for _, args := range everyCommand {
		cmd := command(t, kit.Binary(), args...)
		cmd.Env = append(cmd.Env, "KUBECONFIG="+kubeconfig)
		expectError(g, finish(t, cmd), "cannot reach the cluster at "+untrusted.URL, "--context")
	}
	expectError(g, finish(t, command(t, kit.Binary(), "plan", "--kubeconfig", kubeconfig, "--context=other")), "other", "--context")
}

func TestCtrlCEndsACommandThatWaits(t *testing.T) {
	t.Parallel()
	started := make(chan *exec.Cmd, 1)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if err := (<-started).Process.Signal(os.Interrupt); err != nil {
			t.Error(err)
		}
		<-r.Context().Done()
	}))
	defer silent.Close()
	cmd := command(t, kit.Binary(), "plan", "--kubeconfig", kubeconfigFor(t, silent))
	var stderr strings.Builder
	cmd.Stderr = &stderr
	g := NewWithT(t)
	g.Expect(cmd.Start()).To(Succeed())
	started <- cmd
	g.Expect(cmd.Wait()).To(MatchError("exit status 2"))
	g.Expect(stderr.String()).To(Equal("error: interrupted\n"))
}

func kubeconfigFor(t *testing.T, server *httptest.Server) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	NewWithT(t).Expect(os.WriteFile(path, []byte(`
current-context: test
contexts: [{name: test, context: {cluster: test}}]
clusters: [{name: test, cluster: {server: "`+server.URL+`"}}]`), 0o600)).To(Succeed())
	return path
}

func TestAMissingRightGetsOneLineAndListingIsEnough(t *testing.T) {
	t.Parallel()
	k := running(t)
	k.Namespace("reader")
	id, err := k.ServiceAccount(k.Ctx, "reader", "reader")
	k.Must(err)
	as := func(args ...string) result {
		return berth(k, slices.Concat(args, []string{"--kubeconfig=" + id.Kubeconfig})...)
	}
	for _, args := range everyCommand {
		advice := "that right"
		if args[0] == "explain" {
			advice = "needs at least the role view in namespace default"
		}
		expectError(k, as(args...), `User "system:serviceaccount:reader:reader" cannot`, advice)
	}

	grant := func(resources string) {
		k.Apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules:
- {apiGroups: [""], resources: [namespaces], verbs: [get]}
- {apiGroups: ["*"], verbs: [list], resources: [namespaces, secrets, configmaps, serviceaccounts, persistentvolumeclaims, deployments,
    statefulsets, daemonsets, cronjobs, customresourcedefinitions, secretsyncs, namespacetemplates, pods,
    applications, applicationsets, ` + resources + `]}`)
	}
	grant("")
	kubectl(k, "create", "clusterrolebinding", "reader", "--clusterrole=reader", "--serviceaccount=reader:reader")
	// The controller would go on without Argo CD's objects. A report must not.
	k.Eventually(func() string { return as("plan").stderr }).Should(ContainSubstring(`cannot list resource "appprojects"`))
	expectError(k, as("leftovers"), "appprojects")

	grant("appprojects")
	k.Eventually(func() string { return as("plan").stderr }).Should(BeEmpty())
	k.Expect(as("explain", "reader").stderr).To(BeEmpty())

	// What becomes of an expired namespace depends on every kind in it.
	expired := kit.NamespaceNamed("reader-expired")
	expired.Annotations = kit.Pairs("berth.dev/expires=10s")
	k.Create(expired)
	k.ConfigMap(expired.Name, "data", "helm.sh/resource-policy: keep")
	k.Eventually(func() string { return as("plan").stdout }).WithPolling(time.Second).Should(row("Forbidden", "Namespace reader-expired", ".*cannot list"))
	expectError(k, as("doctor"), `cannot get resource "leases"`)

	// A template's kinds have to be readable only once there is a template.
	k.Apply("{apiVersion: berth.dev/v1alpha1, kind: NamespaceTemplate, metadata: {name: empty}, spec: {targetNamespaces: [reader]}}")
	expectError(k, as("plan"), "cannot list", "that right")
}

func TestAFailedReadIsNeverTakenForAnEmptyCluster(t *testing.T) {
	t.Parallel()
	k := running(t)
	proxy, err := k.Proxy(k.Admin)
	k.Must(err)
	defer proxy.Close()
	proxy.SetFault(func(r *http.Request) testcluster.Fault {
		if strings.HasSuffix(r.URL.Path, "/applications") {
			return testcluster.ServerError
		}
		return testcluster.Pass
	})
	for _, args := range everyCommand {
		expectError(k, berth(k, slices.Concat(args, []string{"--kubeconfig=" + proxy.Identity.Kubeconfig})...), "cannot")
	}
}
