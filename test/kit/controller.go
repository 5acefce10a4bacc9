package kit

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/testcluster"
)

// Controller is a running `berth run`.
type Controller struct {
	*testcluster.Process
	MetricsAddress, ProbeAddress string

	killed bool
}

// Run starts the controller and waits until it is ready, and connected to the remote cluster if
// there is one. It is stopped with the test, which fails if it has crashed or raced.
func (k *Kit) Run(flags ...string) *Controller {
	k.T.Helper()
	return k.RunAs(k.Berth, flags...)
}

// RunAs is Run under another identity, such as a proxy's.
func (k *Kit) RunAs(id testcluster.Identity, flags ...string) *Controller {
	k.T.Helper()
	return k.awaitStart(k.Launch(id, flags...))
}

// RunWithEnv is Run with more environment variables, each as NAME=value.
func (k *Kit) RunWithEnv(env []string, flags ...string) *Controller {
	k.T.Helper()
	return k.awaitStart(k.launchForTest(k.Berth, env, flags))
}

func (k *Kit) awaitStart(c *Controller) *Controller {
	k.T.Helper()
	k.Eventually(c.Ready).Should(gomega.Succeed())
	k.Must(k.awaitRemote(k.Ctx, c))
	return c
}

// Launch is RunAs without the wait.
func (k *Kit) Launch(id testcluster.Identity, flags ...string) *Controller {
	k.T.Helper()
	return k.launchForTest(id, nil, flags)
}

func (k *Kit) launchForTest(id testcluster.Identity, env, flags []string) *Controller {
	k.T.Helper()
	c, err := k.launch(id, env, flags)
	k.Must(err)
	k.T.Cleanup(func() {
		if err := c.stop(); err != nil {
			k.T.Error(err)
		} else if k.T.Failed() {
			k.T.Log("The controller's log ends:\n" + c.tail())
		}
	})
	return c
}

func (c *Cluster) launch(id testcluster.Identity, env, flags []string) (*Controller, error) {
	metrics, metricsErr := testcluster.FreeAddress()
	probes, probesErr := testcluster.FreeAddress()
	if err := errors.Join(metricsErr, probesErr); err != nil {
		return nil, err
	}
	if c.remote != nil {
		flags = append([]string{"--clusters=" + remoteName}, flags...)
	}
	process, err := testcluster.StartProcess(testcluster.ProcessOptions{
		Path: binary, LogFile: filepath.Join(c.Dir, "berth-"+strings.ReplaceAll(metrics, ":", "-")+".log"),
		Env: append([]string{"GORACE=atexit_sleep_ms=0"}, env...),
		Args: slices.Concat([]string{
			"run", "--kubeconfig=" + id.Kubeconfig, "--metrics-bind-address=" + metrics, "--health-probe-bind-address=" + probes,
		}, flags),
	})
	return &Controller{Process: process, MetricsAddress: metrics, ProbeAddress: probes}, err
}

// Kill sends SIGKILL. The test then no longer requires a clean exit.
func (c *Controller) Kill() {
	c.killed = true
	c.Process.Kill()
}

func (c *Controller) stop() error {
	var err error
	if !c.killed {
		err = c.Stop()
	}
	for _, sign := range []string{"DATA RACE", "panic"} {
		if _, after, found := strings.Cut(c.Output(), sign); found {
			return fmt.Errorf("the controller logged %s%s", sign, after[:min(len(after), 6000)])
		}
	}
	if err != nil {
		return fmt.Errorf("%w\n%s", err, c.tail())
	}
	return nil
}

func (c *Controller) tail() string {
	output := c.Output()
	return output[max(0, len(output)-3000):]
}

// Ready asks the readiness probe.
func (c *Controller) Ready() error {
	_, err := get("http://" + c.ProbeAddress + "/readyz")
	select {
	case <-c.Done():
		return gomega.StopTrying("the controller has exited:\n" + c.tail())
	default:
		return err
	}
}

// Alive asks the liveness probe.
func (c *Controller) Alive() error {
	_, err := get("http://" + c.ProbeAddress + "/healthz")
	return err
}

// Scrape is the controller's metrics.
func (k *Kit) Scrape(c *Controller) testcluster.Metrics {
	k.T.Helper()
	var text string
	k.Eventually(func() (err error) {
		text, err = get("http://" + c.MetricsAddress + "/metrics")
		return err
	}).Should(gomega.Succeed())
	return testcluster.Metrics(text)
}

// Settle waits until the leader has reconciled at least once and has then been idle for a while.
// It is for tests that something does not happen. It fails if a metric that it reads is missing.
//
// No metric shows work that is scheduled for later, so a test that depends on a deadline or on a
// long back-off must wait for its effect instead.
func (k *Kit) Settle(c *Controller) {
	k.T.Helper()
	// Longer than the controller delays a status write.
	const quiet = 2500 * time.Millisecond
	var lastReconciles float64
	idleSince := time.Now()
	k.Eventually(func() error {
		reconciles, err := idleAfter(k.Scrape(c))
		if err == nil && reconciles != lastReconciles {
			err = errors.New("it keeps reconciling")
		}
		if err != nil {
			lastReconciles, idleSince = reconciles, time.Now()
			return err
		}
		if idle := time.Since(idleSince); idle < quiet {
			return fmt.Errorf("it has been idle for only %s", idle)
		}
		return nil
	}).WithPolling(250*time.Millisecond).Should(gomega.Succeed(), "the controller does not settle")
}

// idleAfter returns the number of reconciles so far, and an error unless the controller is idle.
func idleAfter(m testcluster.Metrics) (float64, error) {
	const total = "controller_runtime_reconcile_total"
	reconciles := m.Sum(total)
	if !m.Has(total) || reconciles == 0 {
		return 0, fmt.Errorf("%s is missing or zero", total)
	}
	for _, gauge := range []string{"workqueue_depth", "controller_runtime_active_workers"} {
		if !m.Has(gauge) {
			return reconciles, fmt.Errorf("%s is missing", gauge)
		}
		if value := m.Sum(gauge); value > 0 {
			return reconciles, fmt.Errorf("%s is %v", gauge, value)
		}
	}
	return reconciles, nil
}

func get(url string) (string, error) {
	reply, err := (&http.Client{Timeout: 10 * time.Second}).Get(url)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", reply.Status, body)
	}
	return string(body), err
}

// Command runs one of the other commands as the administrator, and returns its output and exit code.
// Under -remote it serves the remote cluster too, and a command about one cluster is about the destination.
func (k *Kit) Command(args ...string) (string, int) {
	k.T.Helper()
	if k.remote != nil {
		args = append(slices.Clone(args), "--clusters="+remoteName)
	}
	if k.toRemote() && slices.Contains([]string{"explain", "leftovers", "keep", "wake"}, args[0]) {
		args = append(args, "--cluster="+remoteName)
	}
	return k.CommandAsTyped(args...)
}

// CommandAsTyped is Command with nothing added under -remote.
func (k *Kit) CommandAsTyped(args ...string) (string, int) {
	k.T.Helper()
	cmd := exec.CommandContext(k.Ctx, binary, append([]string{"--kubeconfig=" + k.Admin.Kubeconfig}, args...)...)
	cmd.Env = []string{"HOME=" + k.T.TempDir(), "GORACE=atexit_sleep_ms=0"}
	output, err := cmd.CombinedOutput()
	if !errors.As(err, new(*exec.ExitError)) {
		k.Must(err)
	}
	return string(output), cmd.ProcessState.ExitCode()
}
