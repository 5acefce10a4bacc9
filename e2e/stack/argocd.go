package stack

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth-dev/berth/test/testcluster"
)

const argoCDInstall = `
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
stringData: {server.secretkey: unused}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: argocd}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: argocd, namespace: argocd}]
`

// startArgoCD runs the program in release, a folder that hack/tool has made.
func (s *Stack) startArgoCD(ctx context.Context, release string) error {
	binary := filepath.Join(release, "argocd")
	env, err := s.installArgoCD(ctx, filepath.Join(release, "crds"))
	if err != nil {
		return err
	}
	redis, err := s.startRedis(ctx)
	if err != nil {
		return err
	}

	repoServer, err := s.serve(ctx, "repo-server", binary, env, func(host, port string) []string {
		return []string{"repo-server", "--disable-tls", "--redis", redis,
			"--address", host, "--port", port, "--metrics-address", host, "--metrics-port=0"}
	})
	if err != nil {
		return err
	}
	_, err = s.run("application-controller", binary, env, "application-controller",
		"--repo-server", repoServer, "--repo-server-plaintext", "--redis", redis, "--metrics-port=-1")
	if err != nil {
		return err
	}
	env = append(env, s.Gitea.environment(strings.TrimPrefix(s.Admin.Config.Host, "https://"))...)
	_, err = s.serve(ctx, "applicationset-controller", binary, env, func(host, port string) []string {
		return []string{"applicationset-controller", "--argocd-repo-server", repoServer, "--repo-server-plaintext",
			"--allowed-scm-providers", s.Gitea.URL(),
			"--probe-addr", net.JoinHostPort(host, port), "--webhook-addr", net.JoinHostPort(host, "0"), "--metrics-addr=0"}
	})
	return err
}

// installArgoCD returns the environment in which the servers find that install.
func (s *Stack) installArgoCD(ctx context.Context, crds string) ([]string, error) {
	root, err := testcluster.Root()
	if err != nil {
		return nil, err
	}
	if err := s.InstallArgoCDFrom(ctx, crds); err != nil {
		return nil, err
	}
	if _, err := s.KubectlInput(ctx, argoCDInstall, "apply", "--filename=-"); err != nil {
		return nil, err
	}
	for _, healthChecks := range []string{"argocd-cm.yaml", "sleep-health.yaml"} {
		patch := filepath.Join(root, "config", "argocd", healthChecks)
		if _, err := s.Kubectl(ctx, "--namespace=argocd", "patch", "configmap", "argocd-cm", "--patch-file", patch); err != nil {
			return nil, err
		}
	}
	identity, err := s.ServiceAccount(ctx, "argocd", "argocd")
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(s.Dir, "")
	if err != nil {
		return nil, err
	}
	return []string{
		"KUBECONFIG=" + identity.Kubeconfig,
		// Makes https://kubernetes.default.svc mean that kubeconfig.
		"ARGOCD_FAKE_IN_CLUSTER=true",
		"ARGOCD_GPG_ENABLED=false",
		// Each sync parses large OpenAPI documents, and the tests have more memory than time.
		"GOGC=400",
		"HOME=" + scratch,
		"TMPDIR=" + scratch,
		"ARGOCD_SSH_DATA_PATH=" + scratch,
		"ARGOCD_TLS_DATA_PATH=" + scratch,
		"ARGOCD_PLUGINSOCKFILEPATH=" + scratch,
		"ARGOCD_ASK_PASS_SOCK=" + filepath.Join(scratch, "ask"),
	}, nil
}

func (s *Stack) startRedis(ctx context.Context) (string, error) {
	binary, err := testcluster.Tool(ctx, "redis-server", s.progress)
	if err != nil {
		return "", err
	}
	return s.serve(ctx, "redis", binary, nil, func(host, port string) []string {
		return []string{"--bind", host, "--port", port, "--dir", s.Dir, "--save", ""}
	})
}
