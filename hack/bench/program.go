package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-dev/berth/test/testcluster"
)

// program is a running Berth or peer.
type program struct {
	*testcluster.Process
	metricsURL string
	startedAt  time.Time
	// startUp is how long it took to become ready.
	startUp time.Duration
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

// startBerthServing returns once the controller is ready, and connected to those other clusters.
func (env *environment) startBerthServing(clusters []string) (*program, error) {
	if len(clusters) == 0 {
		return env.startBerth()
	}
	berth, err := env.startBerth("--clusters=" + strings.Join(clusters, ","))
	if err != nil {
		return nil, err
	}
	if err := env.awaitConnected(berth, len(clusters)); err != nil {
		berth.Kill()
		return nil, err
	}
	return berth, nil
}

// awaitConnected waits until Berth is connected to exactly so many other clusters.
func (env *environment) awaitConnected(berth *program, count int) error {
	return env.waitFor(fmt.Sprint(count, " connected clusters"), func() (bool, error) {
		connected, err := berth.metric("berth_cluster_connected")
		return connected == float64(count), err
	})
}

func (env *environment) startPeer() (*program, error) {
	probes, err := testcluster.FreeAddress()
	if err != nil {
		return nil, err
	}
	return env.start(env.peer, "http://"+probes+"/readyz", []string{"-kubeconfig=" + env.peerID.Kubeconfig, "-status-addr=" + probes})
}

func (env *environment) start(path, probe string, args []string) (*program, error) {
	started := time.Now()
	process, err := testcluster.StartProcess(testcluster.ProcessOptions{Path: path, Args: args, LogFile: filepath.Join(env.Dir, "subject.log")})
	if err != nil {
		return nil, err
	}
	err = wait.PollUntilContextTimeout(env.ctx, 10*time.Millisecond, waitTimeout, true, func(context.Context) (bool, error) {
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
		return nil, fmt.Errorf("wait for %s to be ready: %w", path, err)
	}
	return &program{Process: process, startedAt: started, startUp: time.Since(started)}, nil
}

// procValue is the number after a label in one of a process's files in /proc.
func procValue(pid int, file, label string) (value float64, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), label)
	_, err = fmt.Sscan(rest, &value)
	return value, err
}

// peakMemory is the most memory that the process has had resident, in MiB.
func (p *program) peakMemory() (float64, error) {
	kib, err := procValue(p.Pid(), "status", "VmHWM:")
	return kib / kibibyte, err
}

// metric sums one of Berth's metrics.
func (p *program) metric(name string, labels ...string) (float64, error) {
	text, err := get(p.metricsURL)
	return testcluster.Metrics(text).Sum(name, labels...), err
}

// reconciles counts Berth's reconciles of any kind.
func (p *program) reconciles() (float64, error) {
	return p.metric("controller_runtime_reconcile_total")
}

// runCommands runs each command that reads the cluster. It returns the longest time and the highest peak of memory, in MiB.
func (env *environment) runCommands(namespace string) (slowest time.Duration, peakMemory float64, err error) {
	// leftovers refuses a cluster that has no Application.
	if err := env.createApplication("deployed", 0); err != nil {
		return 0, 0, err
	}
	for _, args := range [][]string{{"status"}, {"plan"}, {"explain", namespace}, {"leftovers"}, {"doctor"}} {
		cmd := exec.CommandContext(env.ctx, env.binary, append(args, "--kubeconfig="+env.Admin.Kubeconfig)...)
		var stderr strings.Builder
		cmd.Stderr = &stderr
		started := time.Now()
		if err := cmd.Start(); err != nil {
			return 0, 0, err
		}
		// The value is gone once the process has ended.
		for kib, err := 0.0, error(nil); err == nil; kib, err = procValue(cmd.Process.Pid, "status", "VmHWM:") {
			peakMemory = max(peakMemory, kib/kibibyte)
			time.Sleep(5 * time.Millisecond)
		}
		slowest = max(slowest, time.Since(started))
		// 1 is the exit code for a finding.
		if err := cmd.Wait(); err != nil && cmd.ProcessState.ExitCode() != 1 {
			return 0, 0, fmt.Errorf("berth %s: %w: %s", args[0], err, &stderr)
		}
	}
	return slowest, peakMemory, nil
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
