package upgrade_test

import (
	"bytes"
	"context"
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

// spokeName is the other cluster, for the releases that serve one.
const spokeName = "east"

// version is a binary and the manifests that ship with it.
type version struct {
	release
	binary, config string
}

func currentVersion(t *testing.T) version {
	t.Helper()
	root, err := testcluster.Root()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return version{release: release{name: "this checkout"}, binary: kit.Binary(), config: filepath.Join(root, "config")}
}

func buildRelease(t *testing.T, r release) version {
	t.Helper()
	dir := t.TempDir()
	binary, err := testcluster.BuildRelease(t.Context(), r.commit, dir)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return version{release: r, binary: binary, config: filepath.Join(dir, "config")}
}

// settings are the flags that the release runs with, before and after the upgrade.
func (r release) settings() []string {
	if r.commit == firstRelease {
		return nil
	}
	return []string{"--clusters=" + spokeName}
}

// startCluster starts a control plane, and has install fill it before kube-controller-manager runs the controllers.
func startCluster(t testing.TB, install func(*kit.Kit), controllers ...string) *kit.Kit {
	t.Helper()
	var k *kit.Kit
	_, err := testcluster.Start(t.Context(), testcluster.Options{
		Lean: true, Controllers: controllers,
		Prepare: func(_ context.Context, plane *testcluster.Cluster) error {
			k = (&kit.Cluster{Cluster: plane}).For(t).As(plane.Admin)
			t.Cleanup(func() { k.Must(plane.Stop()) })
			install(k)
			return nil
		},
	})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return k
}

// newCluster starts a control plane that has only ever had this version installed.
func (v version) newCluster(t *testing.T) *kit.Kit {
	t.Helper()
	k := startCluster(t, func(k *kit.Kit) {
		v.install(k)
		k.Must(k.InstallAbridgedArgoCD(k.Ctx, int(kit.Argo3)))
	}, "namespace", "serviceaccount", "deployment", "replicaset", "resourcequota", "clusterrole-aggregation")
	var err error
	k.Berth, err = k.ServiceAccount(k.Ctx, "berth-system", "berth")
	k.Must(err)
	k.BerthClient = k.As(k.Berth).Client
	return k
}

func (v version) installSpoke(k *kit.Kit) {
	k.T.Helper()
	apply(k, filepath.Join(v.config, "spoke"))
}

// apply leaves out kubectl's validation, which is slow, and is test/install's job.
func apply(k *kit.Kit, folder string) {
	k.T.Helper()
	_, err := k.Kubectl(k.Ctx, "apply", "--validate=false", "-k", folder)
	k.Must(err)
}

func (v version) install(k *kit.Kit) {
	k.T.Helper()
	apply(k, v.config)
	k.Eventually(func() error { return k.Client.List(k.Ctx, &v1alpha1.SecretSyncList{}) }).Should(Succeed())
}

// start runs the controller under the installed role and with leader election, as the Deployment does.
func (v version) start(k *kit.Kit, flags ...string) *kit.Controller {
	k.T.Helper()
	metrics, metricsErr := testcluster.FreeAddress()
	probes, probesErr := testcluster.FreeAddress()
	k.Must(errors.Join(metricsErr, probesErr))
	process, err := testcluster.StartProcess(testcluster.ProcessOptions{
		Path: v.binary, LogFile: filepath.Join(k.T.TempDir(), "berth.log"),
		Args: append([]string{
			"run", "--kubeconfig=" + k.Berth.Kubeconfig, "--leader-elect",
			"--metrics-bind-address=" + metrics, "--health-probe-bind-address=" + probes,
		}, flags...),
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
