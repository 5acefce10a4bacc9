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

// program is a running copier.
type program struct {
	*testcluster.Process
	metrics string
}

// startBerth returns once the controller is ready.
func (l *lab) startBerth(flags ...string) (*program, error) {
	metrics, metricsErr := testcluster.FreeAddress()
	probes, probesErr := testcluster.FreeAddress()
	if err := errors.Join(metricsErr, probesErr); err != nil {
		return nil, err
	}
	p, err := l.start(l.binary, "http://"+probes+"/readyz", slices.Concat([]string{
		"run", "--kubeconfig=" + l.berth.Kubeconfig, "--metrics-bind-address=" + metrics, "--health-probe-bind-address=" + probes,
	}, flags, l.flags))
	if err == nil {
		p.metrics = "http://" + metrics + "/metrics"
	}
	return p, err
}

func (l *lab) startPeer() (*program, error) {
	probes, err := testcluster.FreeAddress()
	if err != nil {
		return nil, err
	}
	return l.start(l.peer, "http://"+probes+"/readyz", []string{"-kubeconfig=" + l.peerID.Kubeconfig, "-status-addr=" + probes})
}

func (l *lab) start(path, probe string, args []string) (*program, error) {
	process, err := testcluster.StartProcess(testcluster.ProcessOptions{Path: path, Args: args, LogFile: filepath.Join(l.Dir, "subject.log")})
	if err != nil {
		return nil, err
	}
	err = l.await(path+" to be ready", func() (bool, error) {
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

// peak is the most memory that the process has had resident, in MiB.
func (p *program) peak() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid()))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	return kib / kibibyte, err
}

// passes counts Berth's reconciles of any kind.
func (p *program) passes() (float64, error) {
	text, err := get(p.metrics)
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
