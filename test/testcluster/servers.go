package testcluster

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	kubectl           = "kubectl"

	// readyTimeout is generous because several clusters may start at once on a small machine.
	readyTimeout = 3 * time.Minute
)

func (c *Cluster) start(ctx context.Context) error {
	if err := c.startEtcd(); err != nil {
		return err
	}
	var err error
	if c.options.ForPods {
		c.apiAddress = net.JoinHostPort(NodeIP, "443")
	} else if c.apiAddress, err = FreeAddress(); err != nil {
		return err
	}
	if c.Admin, err = c.writeCredentials(); err != nil {
		return err
	}
	if c.client, err = kubernetes.NewForConfig(c.Admin.Config); err != nil {
		return err
	}
	if err := os.WriteFile(c.path(auditPolicyFile), []byte(auditPolicy), 0o600); err != nil {
		return err
	}
	if err := c.RestartAPIServer(ctx); err != nil {
		return err
	}
	if c.options.Prepare != nil {
		if err := c.options.Prepare(ctx, c); err != nil {
			return err
		}
	}
	if err := c.restartControllerManager(); err != nil {
		return err
	}
	return c.await(ctx, "the default namespace", func(ctx context.Context) error {
		if slices.Contains(c.options.Controllers, "serviceaccount") {
			// This one also shows that the controllers are at work.
			_, err := c.client.CoreV1().ServiceAccounts("default").Get(ctx, "default", metav1.GetOptions{})
			return err
		}
		_, err := c.client.CoreV1().Namespaces().Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func (c *Cluster) startEtcd() error {
	peerAddress, err := FreeAddress()
	if err != nil {
		return err
	}
	if c.etcdAddress, err = FreeAddress(); err != nil {
		return err
	}
	return c.launch(etcd,
		"--data-dir="+c.path("etcd"),
		"--listen-client-urls=http://"+c.etcdAddress,
		"--advertise-client-urls=http://"+c.etcdAddress,
		"--listen-peer-urls=http://"+peerAddress,
		"--initial-advertise-peer-urls=http://"+peerAddress,
		"--initial-cluster=default=http://"+peerAddress,
		// A lone member still waits for an election before it serves.
		"--heartbeat-interval=20",
		"--election-timeout=200",
		"--unsafe-no-fsync",
	)
}

// RestartAPIServer kills the API server, as a crash would, and waits until a new one is ready on
// the same port and etcd.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	host, port, err := net.SplitHostPort(c.apiAddress)
	if err != nil {
		return err
	}
	args := []string{
		"--etcd-servers=http://" + c.etcdAddress,
		"--bind-address=" + host,
		"--secure-port=" + port,
		"--advertise-address=" + host,
		"--endpoint-reconciler-type=none", // Endpoints may not hold a loopback address.
		"--service-cluster-ip-range=10.96.0.0/16",
		"--tls-cert-file=" + c.path(certificateFile),
		"--tls-private-key-file=" + c.path(keyFile),
		"--client-ca-file=" + c.path(certificateFile),
		"--token-auth-file=" + c.path(tokenFile),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.path(keyFile),
		"--service-account-signing-key-file=" + c.path(keyFile),
		"--authorization-mode=RBAC",
		"--enable-admission-plugins=ValidatingAdmissionPolicy,OwnerReferencesPermissionEnforcement",
		"--audit-policy-file=" + c.path(auditPolicyFile),
		"--audit-log-path=" + c.audit.path,
		"--audit-log-maxsize=1000000", // In megabytes: never rotate.
	}
	if c.options.Lean {
		args = append(args, "--enable-priority-and-fairness=false", "--max-requests-inflight=0", "--max-mutating-requests-inflight=0")
	}
	if err := c.launch(apiServer, args...); err != nil {
		return err
	}
	return c.await(ctx, apiServer, func(ctx context.Context) error {
		return c.client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

func (c *Cluster) restartControllerManager() error {
	if len(c.options.Controllers) == 0 {
		return nil
	}
	return c.launch(controllerManager,
		"--kubeconfig="+c.Admin.Kubeconfig,
		"--controllers="+strings.Join(c.options.Controllers, ","),
		"--root-ca-file="+c.path(certificateFile),
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=2000",
		"--kube-api-burst=4000",
	)
}

func (c *Cluster) hasStarted(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.servers[name] != nil
}

// launch starts a server, in place of the running one of that name if there is one.
func (c *Cluster) launch(name string, args ...string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return errStopped
	}
	if old := c.servers[name]; old != nil {
		old.Kill()
	}
	options := ProcessOptions{Path: c.binaries[name], Args: args, LogFile: c.path(name + ".log")}
	if c.options.Lean {
		options.Env = []string{"GOGC=400", "GOMEMLIMIT=600MiB"}
	}
	server, err := StartProcess(options)
	if err != nil {
		return err
	}
	c.servers[name] = server
	return nil
}

// await polls until ready succeeds, and gives up at once if a server has died.
func (c *Cluster) await(ctx context.Context, what string, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for {
		err := ready(ctx)
		if dead := c.checkServers(); dead != nil {
			return dead
		}
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w (last answer: %w)", what, ctx.Err(), err)
		case <-tick.C:
		}
	}
}

func (c *Cluster) checkServers() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return errStopped
	}
	for name, server := range c.servers {
		select {
		case <-server.Done():
			return fmt.Errorf("%s ended with %s:\n%s", name, server.cmd.ProcessState, lastLines(server.Output(), 15))
		default:
		}
	}
	return nil
}
