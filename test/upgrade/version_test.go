package upgrade_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

// version is a binary and the manifests that ship with it.
type version struct {
	// name is the commit of a release.
	name, binary, config string
}

func currentVersion(t *testing.T) version {
	t.Helper()
	root, err := testcluster.Root()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return version{name: "this checkout", binary: kit.Binary(), config: filepath.Join(root, "config")}
}

func buildRelease(t *testing.T, commit string) version {
	t.Helper()
	dir := t.TempDir()
	binary, err := testcluster.BuildRelease(t.Context(), commit, dir)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return version{name: commit, binary: binary, config: filepath.Join(dir, "config")}
}

// newCluster starts a control plane that has only ever had this version installed.
// controllers are those of kube-controller-manager.
func (v version) newCluster(t *testing.T, controllers ...string) *kit.Kit {
	t.Helper()
	plane, err := testcluster.Start(t.Context(), testcluster.Options{Controllers: controllers})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	k := (&kit.Cluster{Cluster: plane}).For(t)
	t.Cleanup(func() { k.Must(plane.Stop()) })
	k = k.As(plane.Admin)

	v.install(k)
	k.Must(k.InstallArgoCD(k.Ctx, int(kit.Argo3)))
	k.Berth, err = k.ServiceAccount(k.Ctx, "berth-system", "berth")
	k.Must(err)
	k.BerthClient = k.As(k.Berth).Client
	return k
}

func (v version) install(k *kit.Kit) {
	k.T.Helper()
	_, err := k.Kubectl(k.Ctx, "--kubeconfig="+k.Admin.Kubeconfig, "apply", "-k", v.config)
	k.Must(err)
	k.Eventually(func() error { return k.Client.List(k.Ctx, &v1alpha1.SecretSyncList{}) }).Should(Succeed())
}

// start runs the controller under the installed role and with leader election, as the Deployment does.
func (v version) start(k *kit.Kit) *kit.Controller {
	k.T.Helper()
	metrics, metricsErr := testcluster.FreeAddress()
	probes, probesErr := testcluster.FreeAddress()
	k.Must(errors.Join(metricsErr, probesErr))
	process, err := testcluster.StartProcess(testcluster.ProcessOptions{
		Path: v.binary, LogFile: filepath.Join(k.T.TempDir(), "berth.log"),
		Args: []string{
			"run", "--kubeconfig=" + k.Berth.Kubeconfig, "--leader-elect",
			"--metrics-bind-address=" + metrics, "--health-probe-bind-address=" + probes,
		},
	})
	k.Must(err)
	k.T.Cleanup(func() {
		err := process.Stop()
		log := process.Output()
		if err != nil || k.T.Failed() {
			k.T.Logf("The log of %s ends:\n%s", v.name, log[max(0, len(log)-3000):])
		}
		k.Must(err)
		k.Expect(log).NotTo(ContainSubstring("panic"))
	})
	controller := &kit.Controller{Process: process, MetricsAddress: metrics, ProbeAddress: probes}
	k.Eventually(controller.Ready).Should(Succeed())
	return controller
}

// run returns what a command prints. It reaches no cluster but one that --kubeconfig names.
func (v version) run(t testing.TB, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), v.binary, args...)
	cmd.Env = []string{"KUBECONFIG=" + os.DevNull}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	// Exit code 1 means that the command did its job and found something.
	if err != nil && cmd.ProcessState.ExitCode() != 1 {
		t.Fatalf("berth %v of %s: %v: %s", args, v.name, err, &stderr)
	}
	return string(stdout)
}

// report runs a command as the administrator, and returns its JSON.
func (v version) report(k *kit.Kit, args ...string) []byte {
	k.T.Helper()
	return []byte(v.run(k.T, append([]string{"--kubeconfig=" + k.Admin.Kubeconfig, "--output=json"}, args...)...))
}

// missingFrom lists the old entries that are not among the current ones.
func missingFrom(current, old []string) []string {
	return sets.List(sets.New(old...).Delete(current...))
}
