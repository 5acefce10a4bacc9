package clusters_test

import (
	"errors"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

// release is an earlier Berth, which knows nothing of other clusters.
type release struct {
	binary, config string
}

func buildFirstRelease(t *testing.T) release {
	t.Helper()
	dir := t.TempDir()
	binary, err := testcluster.BuildRelease(t.Context(), testcluster.FirstRelease, dir)
	if err != nil {
		t.Fatal(err)
	}
	return release{binary: binary, config: filepath.Join(dir, "config")}
}

// install applies the release's manifests over those of this checkout.
func (r release) install(k *kit.Kit) {
	k.T.Helper()
	_, err := k.Kubectl(k.Ctx, "apply", "--validate=false", "-k", r.config)
	k.Must(err)
}

// run starts the release's controller and waits until it is ready. It is stopped with the test.
func (r release) run(k *kit.Kit) *kit.Controller {
	k.T.Helper()
	metrics, metricsErr := testcluster.FreeAddress()
	probes, probesErr := testcluster.FreeAddress()
	k.Must(errors.Join(metricsErr, probesErr))
	process, err := testcluster.StartProcess(testcluster.ProcessOptions{
		Path: r.binary, LogFile: filepath.Join(k.T.TempDir(), "berth.log"),
		Args: []string{"run", "--kubeconfig=" + k.Berth.Kubeconfig, "--metrics-bind-address=" + metrics, "--health-probe-bind-address=" + probes},
	})
	k.Must(err)
	k.T.Cleanup(func() {
		k.Expect(process.Stop()).To(Succeed(), process.Output)
	})
	c := &kit.Controller{Process: process, MetricsAddress: metrics, ProbeAddress: probes}
	k.Eventually(c.Ready).Should(Succeed())
	return c
}
