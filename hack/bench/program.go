package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth-dev/berth/test/testcluster"
)

// program is a running Berth or peer.
type program struct {
	*testcluster.Process
	metricsURL string
}

// startBerth returns once the controller is ready.
func (env *environment) startBerth(flags ...string) (*program, error) {
	metrics, metricsErr := testcluster.FreeAddress()
	probes, probesErr := testcluster.FreeAddress()
	if err := errors.Join(metricsErr, probesErr); err != nil {
		return nil, err
	}
	baseArgs := []string{
		"run", "--kubeconfig=" + env.berthID.Kubeconfig, "--metrics-bind-address=" + metrics, "--health-probe-bind-address=" + probes,
	}
	p, err := env.start(env.binary, "http://"+probes+"/readyz", slices.Concat(baseArgs, flags, env.flags))
	if err != nil {
		return nil, err
	}
	p.metricsURL = "http://" + metrics + "/metrics"
	return p, nil
}

func (env *environment) startPeer() (*program, error) {
	probes, err := testcluster.FreeAddress()
	if err != nil {
		return nil, err
	}
	return env.start(env.peer, "http://"+probes+"/readyz", []string{"-kubeconfig=" + env.peerID.Kubeconfig, "-status-addr=" + probes})
}

func (env *environment) start(path, probe string, args []string) (*program, error) {
	process, err := testcluster.StartProcess(testcluster.ProcessOptions{Path: path, Args: args, LogFile: filepath.Join(env.Dir, "subject.log")})
	if err != nil {
		return nil, err
	}
	err = env.waitFor(path+" to be ready", func() (bool, error) {
		select {
		case <-process.Done():
			return false, errors.New("it has exited: " + process.Output())
		default:
			_, err := get(probe)
			return err == nil, nil
		}
	})
	if err != nil {
		process.Kill()
		return nil, err
	}
	return &program{Process: process}, nil
}

// peakMemory is the most memory that the process has had resident, in MiB.
func (p *program) peakMemory() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid()))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	return kib / kibibyte, err
}

// reconciles counts Berth's reconciles of any kind.
func (p *program) reconciles() (float64, error) {
	text, err := get(p.metricsURL)
	return testcluster.Metrics(text).Sum("controller_runtime_reconcile_total"), err
}

func get(url string) (string, error) {
	reply, err := http.Get(url)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = errors.New(reply.Status)
	}
	return string(body), err
}
