// Package node runs a cluster on which Pods really run: that of package stack, with a scheduler, a
// kubelet, containerd and two registries. It starts only in the namespaces that Isolate makes.
//
// kube-proxy and Traefik lead requests to the Pods. There is no DNS, and neither NetworkPolicies nor
// limits on memory and CPU are enforced.
package node

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-dev/berth/e2e/stack"
	"github.com/berth-dev/berth/test/testcluster"
)

// Name is the name of the one Node.
const Name = "node"

const (
	runtimeTool = "container-runtime"
	// configDir has the files of the folder config, which name each other by this path.
	configDir = "/run/config"
	// runtimeDir is a link to the folder of runtimeTool.
	runtimeDir = "/run/runtime"
)

//go:embed config
var config embed.FS

var controllers = append(testcluster.DefaultControllers(),
	"root-ca-cert-publisher", "statefulset", "daemonset", "job", "cronjob", "disruption", "pvc-protection", "endpointslice",
	// It takes the taint not-ready off a new Node.
	"nodelifecycle",
)

// Cluster has Argo CD running and one Node that is ready. Berth is not installed. It needs no
// stopping, since its processes end with the PID namespace.
type Cluster struct {
	*stack.Stack
	Logins *Logins
	// BerthImage is this checkout's Berth, with its tag and its digest.
	BerthImage string

	processes map[string]*testcluster.Process
}

// Start runs the version of Argo CD that argoCD names. Isolate must have been given its tool, redis-server and helm.
func Start(ctx context.Context, argoCD string, progress io.Writer) (*Cluster, error) {
	if !IsIsolated() {
		return nil, errors.New("a kubelet runs only in namespaces of its own; call Isolate first")
	}
	if err := prepareHost(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(putOnPath(ctx, "helm"), putOnPath(ctx, "kubectl")); err != nil {
		return nil, err
	}
	c := &Cluster{processes: map[string]*testcluster.Process{}}
	if err := c.startRegistries(ctx); err != nil {
		return nil, err
	}
	if err := c.run("containerd", filepath.Join(runtimeDir, "containerd"), nil, "--config", filepath.Join(configDir, "containerd.toml")); err != nil {
		return nil, err
	}
	var err error
	c.Stack, err = stack.StartWithoutBerth(ctx, argoCD, Logs(), testcluster.Options{
		Progress: progress, Controllers: controllers, Lean: true, ForPods: true, Prepare: c.startKubelet,
	})
	if err != nil {
		return nil, err
	}
	return c, c.await(ctx, "the Node", func(ctx context.Context) error {
		state, err := c.Kubectl(ctx, "get", "node", Name, `--output=jsonpath={.status.conditions[?(@.type=="Ready")].status}{.spec.taints}`)
		if err == nil && state != "True" {
			return fmt.Errorf("its readiness and taints are %s", state)
		}
		return err
	})
}

// prepareHost makes the new namespaces look like a machine that is set up to be a node.
func prepareHost(ctx context.Context) error {
	if err := furnishNamespaces(); err != nil {
		return err
	}
	programs, err := testcluster.Tool(ctx, runtimeTool, nil)
	if err != nil {
		return err
	}
	if err := errors.Join(os.Symlink(programs, runtimeDir), os.CopyFS(filepath.Dir(configDir), config)); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"ip", "link", "set", "lo", "up"},
		{"ip", "address", "add", testcluster.NodeIP + "/32", "dev", "lo"},
		// The Services need a route, which kube-proxy's rules then change.
		{"ip", "route", "add", "10.96.0.0/16", "dev", "lo", "src", testcluster.NodeIP},
	} {
		if output, err := exec.CommandContext(ctx, filepath.Join(runtimeDir, "busybox"), args...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", args, err, output)
		}
	}
	return nil
}

// putOnPath is for Argo CD, which runs helm, and for the scripts in hack.
func putOnPath(ctx context.Context, name string) error {
	program, err := testcluster.Tool(ctx, name, nil)
	if err != nil {
		return err
	}
	return os.Setenv("PATH", filepath.Dir(program)+":"+os.Getenv("PATH"))
}

// startKubelet also starts the scheduler and the network.
func (c *Cluster) startKubelet(ctx context.Context, controlPlane *testcluster.Cluster) error {
	for name, args := range map[string][]string{
		"kube-scheduler": {"--leader-elect=false", "--secure-port=0"},
		"kubelet":        {"--config", filepath.Join(configDir, "kubelet.yaml"), "--node-ip", testcluster.NodeIP},
	} {
		path, err := testcluster.Tool(ctx, name, nil)
		if err != nil {
			return err
		}
		if err := c.run(name, path, nil, append(args, "--kubeconfig", controlPlane.Admin.Kubeconfig)...); err != nil {
			return err
		}
	}
	return c.startNetwork(ctx, controlPlane)
}

// SavePodLogs copies the logs of the Pods that still exist into Logs.
func SavePodLogs() error {
	return os.CopyFS(filepath.Join(Logs(), "pods"), os.DirFS("/var/log/pods"))
}

func (c *Cluster) run(name, path string, env []string, args ...string) (err error) {
	c.processes[name], err = testcluster.StartProcess(testcluster.ProcessOptions{
		Path: path, Args: args, LogFile: filepath.Join(Logs(), name+".log"),
		Env: append(env, "PATH="+runtimeDir+":"+os.Getenv("PATH")),
	})
	return err
}

// await polls until ready succeeds, and gives up at once if one of the node's programs has ended.
func (c *Cluster) await(ctx context.Context, what string, ready func(context.Context) error) error {
	var answer error
	err := wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		for name, process := range c.processes {
			select {
			case <-process.Done():
				return false, fmt.Errorf("%s has ended", name)
			default:
			}
		}
		answer = ready(ctx)
		return answer == nil, nil
	})
	if err != nil {
		return fmt.Errorf("wait for %s: %w", what, errors.Join(err, answer))
	}
	return nil
}
