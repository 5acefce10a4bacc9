// Package testcluster runs a real Kubernetes control plane on loopback for the tests, the demo and
// the benchmark. It never reads the user's kubeconfig.
//
// The e2e module compiles it against client-go v0.31, so it uses no newer API.
package testcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"k8s.io/client-go/kubernetes"
)

// Options adjusts a cluster. The zero value is ready to use.
type Options struct {
	// Progress is told about slow steps, such as fetching the binaries. It may be nil.
	Progress io.Writer
	// Controllers names what kube-controller-manager runs. Nil means DefaultControllers, and an empty list none.
	Controllers []string
	// Lean saves CPU on a cluster that stays small: its servers collect garbage less often, the
	// API server runs without priority and fairness, and InstallBerth skips kubectl's validation.
	Lean bool
	// ForPods serves the API where Pods can reach it, on port 443 of NodeIP. The caller must be in
	// a network namespace of its own that has this address.
	ForPods bool
	// Prepare, which may be nil, runs once the API server is ready and before kube-controller-manager
	// starts. Argo CD can be installed there without a restart of the latter.
	Prepare func(context.Context, *Cluster) error
}

// DefaultControllers are those that a preview's life depends on.
func DefaultControllers() []string {
	return []string{
		"namespace", "garbagecollector", "serviceaccount", "deployment", "replicaset", "resourcequota", "clusterrole-aggregation",
		// The API server deletes a Pod that has no Node in two writes. If the client leaves between them,
		// as Berth does in a crash or a wake, the Pod is Terminating until this controller removes it.
		"podgc",
	}
}

// Cluster is a running etcd, kube-apiserver and kube-controller-manager. It has no nodes.
type Cluster struct {
	// Dir holds the cluster's data, credentials and logs until Stop.
	Dir string
	// Admin may do anything. Its requests are not audited.
	Admin Identity

	options  Options
	binaries map[string]string
	client   kubernetes.Interface
	audit    auditLog

	etcdAddress, apiAddress string

	mu      sync.Mutex
	servers map[string]*Process
	proxies []*Proxy
	stopped bool
}

var errStopped = errors.New("the cluster has been stopped")

// Start returns a cluster that is ready for requests. ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	if options.Controllers == nil {
		options.Controllers = DefaultControllers()
	}
	binaries := map[string]string{}
	for _, name := range []string{etcd, apiServer, controllerManager, kubectl} {
		path, err := Tool(ctx, name, options.Progress)
		if err != nil {
			return nil, err
		}
		binaries[name] = path
	}

	for attempt := 1; ; attempt++ {
		dir, err := os.MkdirTemp("", "berth-cluster-")
		if err != nil {
			return nil, err
		}
		c := &Cluster{
			Dir:      dir,
			options:  options,
			binaries: binaries,
			servers:  map[string]*Process{},
			audit:    auditLog{path: filepath.Join(dir, "audit.log")},
		}
		if err = c.start(ctx); err == nil {
			return c, nil
		}
		err = errors.Join(err, c.Stop())
		// Another program can take a port between our choosing it and the server binding it.
		if attempt == 3 || !strings.Contains(err.Error(), "address already in use") {
			return nil, fmt.Errorf("start the control plane: %w", err)
		}
	}
}

// Stop ends the servers and proxies and removes Dir. Calling it again does nothing.
func (c *Cluster) Stop() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return nil
	}
	c.stopped = true
	for _, proxy := range c.proxies {
		proxy.Close()
	}
	// The data is thrown away, so a graceful shutdown would only cost time.
	for _, server := range c.servers {
		server.Kill()
	}
	return os.RemoveAll(c.Dir)
}

func (c *Cluster) closeProxies() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, proxy := range c.proxies {
		proxy.Close()
	}
	c.proxies = nil
}

func (c *Cluster) path(name string) string {
	return filepath.Join(c.Dir, name)
}
