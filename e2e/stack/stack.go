// Package stack runs Berth beside real Argo CD, with everything on loopback.
package stack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"

	"github.com/berth-dev/berth/test/testcluster"
)

// Stack is a control plane, Redis, a git repository, a mock of Gitea, Argo CD's three servers and Berth.
type Stack struct {
	*testcluster.Cluster
	Repository *Repository
	Gitea      *Gitea
	// Berth is the controller's process.
	Berth *testcluster.Process
	// BerthBinary is the path of the program, for its other commands.
	BerthBinary string

	logs      string
	progress  io.Writer
	processes []*testcluster.Process
	// stopRefreshing ends refreshOverlookedDeletions.
	stopRefreshing context.CancelFunc
}

// Start runs the version of Argo CD that argoCD names, 2.14 or 3.2. It writes each program's log
// into the folder logs, and tells progress about slow steps.
func Start(ctx context.Context, argoCD, logs string, progress io.Writer) (*Stack, error) {
	// Without pvc-protection a PersistentVolumeClaim never goes, nor does its namespace.
	controllers := append(testcluster.DefaultControllers(), "pvc-protection")
	s, err := StartWithoutBerth(ctx, argoCD, logs, testcluster.Options{Progress: progress, Controllers: controllers})
	if err != nil {
		return nil, err
	}
	if err := s.startBerth(ctx); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// StartWithoutBerth is Start for a caller that chooses the control plane's options and installs Berth itself.
func StartWithoutBerth(ctx context.Context, argoCD, logs string, options testcluster.Options) (*Stack, error) {
	release, err := testcluster.Tool(ctx, "argocd-"+argoCD, options.Progress)
	if err != nil {
		return nil, err
	}
	cluster, err := testcluster.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	refreshing, stopRefreshing := context.WithCancel(ctx)
	s := &Stack{Cluster: cluster, Gitea: startGitea(), logs: logs, progress: options.Progress, stopRefreshing: stopRefreshing}
	if s.Repository, err = newRepository(ctx, filepath.Join(s.Dir, "repository")); err == nil {
		err = s.startArgoCD(ctx, release)
	}
	if err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	go refreshOverlookedDeletions(refreshing, metadata.NewForConfigOrDie(s.Admin.Config))
	return s, nil
}

// Stop ends everything. It fails if Berth had crashed, or does not stop cleanly.
func (s *Stack) Stop() error {
	s.stopRefreshing()
	var err error
	if s.Berth != nil {
		err = s.Berth.Stop()
	}
	for _, process := range slices.Backward(s.processes) {
		process.Kill()
	}
	s.Gitea.server.Close()
	return errors.Join(err, s.Cluster.Stop())
}

func (s *Stack) startBerth(ctx context.Context) error {
	s.say("building Berth")
	binary, err := testcluster.BuildBerth(ctx, s.Dir)
	if err != nil {
		return err
	}
	s.BerthBinary = binary
	identity, err := s.InstallBerth(ctx)
	if err != nil {
		return err
	}
	s.Berth, err = s.run("berth", binary, nil, "run", "--kubeconfig", identity.Kubeconfig,
		"--metrics-bind-address=0", "--health-probe-bind-address=0",
		"--clusters="+SpokePrefix+"*",
		// The default would make a test of a vanished Application take ten minutes.
		"--settle=10s")
	return err
}

func (s *Stack) run(name, path string, env []string, args ...string) (*testcluster.Process, error) {
	process, err := testcluster.StartProcess(testcluster.ProcessOptions{
		Path: path, Args: args, Env: env, LogFile: filepath.Join(s.logs, name+".log"),
	})
	if err == nil {
		s.processes = append(s.processes, process)
	}
	return process, err
}

// serve runs a server, and waits until it listens on the address that it was given.
func (s *Stack) serve(ctx context.Context, name, path string, env []string, args func(host, port string) []string) (string, error) {
	address, err := testcluster.FreeAddress()
	if err != nil {
		return "", err
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", err
	}
	process, err := s.run(name, path, env, args(host, port)...)
	if err != nil {
		return "", err
	}
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		select {
		case <-process.Done():
			return false, os.ErrProcessDone
		default:
		}
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		return err == nil && connection.Close() == nil, nil
	})
	if err != nil {
		return "", fmt.Errorf("wait for %s: %w\n%s", name, err, process.Output())
	}
	return address, nil
}

func (s *Stack) say(step string) {
	_, _ = fmt.Fprintln(s.progress, "e2e:", step)
}
