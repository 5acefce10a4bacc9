package pods_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/e2e/node"
	"github.com/berth-dev/berth/test/testcluster"
)

// activityQuery is the manual's for Traefik, with another pattern for the namespaces and a shorter window.
const activityQuery = `sum by (namespace) (label_replace(rate(traefik_service_requests_total{service=~"busy-.*"}[30s]), "namespace", "$1", "service", "(busy)-.*"))`

// installer is a way to put Berth on the cluster, and to take it off.
type installer struct {
	install, uninstall func(testing.TB)
}

var (
	// fromManifests takes config from a git URL, outside the checkout.
	fromManifests = &installer{
		install:   func(t testing.TB) { kubectl(t, "apply", "--kustomize", overlay(t)) },
		uninstall: func(t testing.TB) { kubectl(t, "delete", "--kustomize", overlay(t)) },
	}
	// fromChart takes a release's chart from the registry. It shortens the waits that by default take ten minutes or an hour.
	fromChart = &installer{
		install: func(t testing.TB) {
			release(t)
			helm(t, "install", "berth", "oci://"+node.OpenRegistry+"/charts/berth", "--version=1.2.3", "--plain-http", "--create-namespace",
				"--set", "flags.settle=3s,flags.brake-period=3s,flags.teardown-timeout=10s")
		},
		uninstall: func(t testing.TB) { helm(t, "uninstall", "berth") },
	}
	fromRelease = applying(func(t testing.TB) string { return read(t, filepath.Join(release(t), "install.yaml")) })
)

func applying(manifests func(testing.TB) string) *installer {
	run := func(t testing.TB, verb string) {
		_, err := cluster.KubectlInput(t.Context(), manifests(t), verb, "--filename=-")
		must(t, err)
	}
	return &installer{install: func(t testing.TB) { run(t, "apply") }, uninstall: func(t testing.TB) { run(t, "delete") }}
}

// release pushes the chart as a tag does, and returns the folder with its files.
func release(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	script(t, "package", cluster.BerthImage, "v1.2.3", dir)
	return dir
}

// script runs one of hack's, and returns what it printed.
func script(t testing.TB, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(root(t), "hack", name), args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "KUBECONFIG="+cluster.Admin.Kubeconfig), t.Output()
	output, err := cmd.Output()
	must(t, err)
	return string(output)
}

func read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

// installed says how the cluster's one Berth got there.
var installed struct {
	sync.Mutex
	by *installer
}

// parallel lets a test run beside the others, with Berth installed from the manifests and leading.
func parallel(t *testing.T) {
	t.Helper()
	t.Parallel()
	useBerth(t, fromManifests)
}

// useBerth installs Berth in that way unless it is so already, and returns its Pod once that leads.
func useBerth(t testing.TB, way *installer) *corev1.Pod {
	t.Helper()
	switchInstall(t, way)
	pod := awaitPod(t, berthNamespace, "berth", isReady)
	awaitObject(t, berthNamespace, "berth", isHeldBy(pod))
	return pod
}

func switchInstall(t testing.TB, way *installer) {
	t.Helper()
	installed.Lock()
	defer installed.Unlock()
	if installed.by == way {
		return
	}
	if installed.by != nil {
		installed.by.uninstall(t)
		installed.by = nil
		await(t, "the end of the earlier install", func() error {
			if pods := podsOf(t, berthNamespace, "berth"); len(pods) > 0 {
				return fmt.Errorf("Pod %s is still there", pods[0].Name)
			}
			return nil
		})
	}
	way.install(t)
	installed.by = way
}

func isHeldBy(pod *corev1.Pod) func(*coordinationv1.Lease) error {
	return func(lease *coordinationv1.Lease) error {
		if holder := lease.Spec.HolderIdentity; holder == nil || !strings.HasPrefix(*holder, pod.Name+"_") {
			return fmt.Errorf("%s does not hold %s", pod.Name, &lease.Spec)
		}
		return nil
	}
}

// overlay returns a kustomization that has the shipped manifests and the waker, with the image, and with a query for the namespace busy.
func overlay(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	source, err := cluster.Repository.CommitChart(t.Context(), strings.ToLower(rand.Text()), os.DirFS(filepath.Join(root(t), "config")))
	must(t, err)
	content := fmt.Appendf(nil, `
resources: ["%[5]s?ref=main"]
components: ["%[5]s/components/wake-on-request?ref=main"]
images: [{name: berth, newName: %[1]q, newTag: %[2]q}]
patches:
- target: {kind: Deployment, name: berth}
  patch: |-
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--prometheus-url=http://%[3]s"}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: '--activity-query=%[4]s'}
- target: {kind: Deployment, name: berth-waker}
  patch: |-
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --give-up-after=40s}
`, node.BerthRepository, node.Tag, node.Prometheus, activityQuery, source.RepoURL+"//"+source.Path)
	must(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), content, 0o600))
	return dir
}

func root(t testing.TB) string {
	t.Helper()
	dir, err := testcluster.Root()
	must(t, err)
	return dir
}

// berth runs a command as the administrator, and returns what it printed.
func berth(t testing.TB, args ...string) (string, error) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), node.BerthBinary(), append(args, "--kubeconfig", cluster.Admin.Kubeconfig)...).CombinedOutput()
	return string(output), err
}

func helm(t testing.TB, args ...string) {
	t.Helper()
	program, err := testcluster.Tool(t.Context(), "helm", nil)
	must(t, err)
	args = append(args, "--kubeconfig", cluster.Admin.Kubeconfig, "--namespace", berthNamespace)
	if output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
		t.Fatalf("helm %s: %v: %s", args[0], err, output)
	}
}
