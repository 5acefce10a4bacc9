package pods_test

import (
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

// installer is a way to put Berth on the cluster, and to take it off.
type installer struct {
	install, uninstall func(*testing.T)
}

var (
	fromManifests = &installer{
		install:   func(t *testing.T) { kubectl(t, "apply", "--kustomize", overlay(t)) },
		uninstall: func(t *testing.T) { kubectl(t, "delete", "--kustomize", overlay(t)) },
	}
	// fromChart shortens the waits that by default take ten minutes or an hour.
	fromChart = &installer{
		install: func(t *testing.T) {
			helm(t, "install", "berth", filepath.Join(root(t), "config", "chart"), "--create-namespace",
				"--set", "image.repository="+node.BerthRepository, "--set-string", "image.tag="+node.Tag,
				"--set", "flags.settle=3s,flags.brake-period=3s,flags.teardown-timeout=10s")
		},
		uninstall: func(t *testing.T) { helm(t, "uninstall", "berth") },
	}
)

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
func useBerth(t *testing.T, way *installer) *corev1.Pod {
	t.Helper()
	switchInstall(t, way)
	pod := awaitPod(t, berthNamespace, "berth", isReady)
	awaitObject(t, berthNamespace, "berth", isHeldBy(pod))
	return pod
}

func switchInstall(t *testing.T, way *installer) {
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

// overlay returns a kustomization that changes nothing in the shipped one but the image.
func overlay(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(filepath.Join(dir, "config"), os.DirFS(filepath.Join(root(t), "config"))))
	content := fmt.Appendf(nil, "resources: [config]\nimages: [{name: berth, newName: %q, newTag: %q}]\n", node.BerthRepository, node.Tag)
	must(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), content, 0o600))
	return dir
}

func root(t *testing.T) string {
	t.Helper()
	dir, err := testcluster.Root()
	must(t, err)
	return dir
}

// berth runs a command as the administrator, and returns what it printed.
func berth(t *testing.T, args ...string) (string, error) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), node.BerthBinary(), append(args, "--kubeconfig", cluster.Admin.Kubeconfig)...).CombinedOutput()
	return string(output), err
}

func helm(t *testing.T, args ...string) {
	t.Helper()
	program, err := testcluster.Tool(t.Context(), "helm", nil)
	must(t, err)
	args = append(args, "--kubeconfig", cluster.Admin.Kubeconfig, "--namespace", berthNamespace)
	if output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
		t.Fatalf("helm %s: %v: %s", args[0], err, output)
	}
}
