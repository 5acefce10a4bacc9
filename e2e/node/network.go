package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/berth-dev/berth/test/testcluster"
)

const (
	// Ingress is where Traefik serves the Ingresses, and the HTTPRoutes of Gateway default/traefik.
	Ingress = "127.0.0.1:8000"
	// Prometheus scrapes Traefik. Pods reach it too.
	Prometheus = testcluster.NodeIP + ":9090"
)

var networkTools = []string{"kube-proxy", "nft", "traefik", "prometheus", "gateway-crds"}

// startNetwork runs kube-proxy, Traefik and Prometheus.
func (c *Cluster) startNetwork(ctx context.Context, controlPlane *testcluster.Cluster) (err error) {
	paths := map[string]string{}
	for _, name := range networkTools {
		if paths[name], err = testcluster.Tool(ctx, name, nil); err != nil {
			return err
		}
	}
	for _, args := range [][]string{
		{"create", "--validate=false", "--filename", paths["gateway-crds"]},
		{"wait", "--for=condition=Established", "crd", "--all"},
		{"create", "--validate=false", "--filename", filepath.Join(configDir, "network.yaml")},
	} {
		if _, err := controlPlane.Kubectl(ctx, args...); err != nil {
			return err
		}
	}
	kubeconfig := controlPlane.Admin.Kubeconfig
	return errors.Join(
		os.Setenv("PATH", paths["nft"]+":"+os.Getenv("PATH")),
		c.run("kube-proxy", paths["kube-proxy"], nil, "--kubeconfig", kubeconfig, "--proxy-mode=nftables", "--oom-score-adj=0",
			"--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0"),
		c.run("traefik", paths["traefik"], []string{"KUBECONFIG=" + kubeconfig}, "--global.checkNewVersion=false", "--global.sendAnonymousUsage=false",
			"--entryPoints.web.address="+Ingress, "--entryPoints.web.asDefault", "--entryPoints.metrics.address=127.0.0.1:8002", "--metrics.prometheus.entryPoint=metrics",
			"--providers.kubernetesIngress.allowEmptyServices", "--providers.kubernetesGateway"),
		c.run("prometheus", paths["prometheus"], nil, "--config.file", filepath.Join(configDir, "prometheus.yaml"),
			"--storage.tsdb.path=/var/lib/prometheus", "--web.listen-address", Prometheus),
	)
}

// Block drops the packets from one Pod to the port 8080 of any other, as a NetworkPolicy has a network plugin do. This node's enforces none.
func Block(ctx context.Context, from string) (unblock func() error, err error) {
	nft := func(ctx context.Context, script string) error {
		if output, err := exec.CommandContext(ctx, "nft", script).CombinedOutput(); err != nil {
			return fmt.Errorf("nft: %w: %s", err, output)
		}
		return nil
	}
	err = nft(ctx, "add table ip blocked; add chain ip blocked forward { type filter hook forward priority 0; }; add rule ip blocked forward ip saddr "+from+" tcp dport 8080 drop")
	return func() error { return nft(context.WithoutCancel(ctx), "delete table ip blocked") }, err
}
