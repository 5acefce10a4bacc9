package packaging

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/berth-dev/berth/test/install/manifest"
	"github.com/berth-dev/berth/test/testcluster"
)

func TestTheSelectorRoleIsTheFullOneWithoutApplications(t *testing.T) {
	rights := func(path ...string) []string {
		set := manifest.Split(t, manifest.Read(t, path...))
		return manifest.Rights(manifest.Get[rbacv1.ClusterRole](t, set, "ClusterRole/berth").Rules)
	}
	want := slices.DeleteFunc(rights("config", "rbac", "role.yaml"), func(right string) bool {
		return slices.ContainsFunc([]string{
			"create namespaces", "patch namespaces", "delete namespaces", ".argoproj.io", "list *.*",
			// Only an Application can ask for sleep, so there is no workload to wake.
			"/status.apps", "/status.batch", "replicationcontrollers/status",
		}, func(part string) bool { return strings.Contains(right, part) })
	})
	if got := rights("config", "components", "selector-mode", "selector-role.yaml"); !slices.Equal(got, want) {
		t.Errorf("selector-role.yaml has:\n%s\n\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// runAsDeployed runs the binary with the Deployment's arguments, further flags and its account, and returns its metrics URL.
func runAsDeployed(t *testing.T, c *testcluster.Cluster, set manifest.Set, flags ...string) string {
	t.Helper()
	deployment := manifest.Get[appsv1.Deployment](t, set, "Deployment/berth")
	pod := deployment.Spec.Template.Spec
	container := pod.Containers[0]
	identity, err := c.ServiceAccount(t.Context(), deployment.Namespace, pod.ServiceAccountName)
	manifest.Must(t, err)
	metrics, err := testcluster.FreeAddress()
	manifest.Must(t, err)
	probes, err := testcluster.FreeAddress()
	manifest.Must(t, err)

	berth, err := testcluster.StartProcess(testcluster.ProcessOptions{
		Path:    berthBinary(t),
		Args:    slices.Concat(container.Args, flags, []string{"--metrics-bind-address=" + metrics, "--health-probe-bind-address=" + probes}),
		Env:     []string{"KUBECONFIG=" + identity.Kubeconfig, "POD_NAMESPACE=" + deployment.Namespace},
		LogFile: filepath.Join(t.TempDir(), "berth.log"),
	})
	manifest.Must(t, err)
	t.Cleanup(func() {
		if err := berth.Stop(); err != nil || t.Failed() {
			t.Errorf("berth ended with %v:\n%s", err, berth.Output())
		}
	})
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		manifest.Eventually(t, func() error {
			_, err := fetch(t, "http://"+probes+probe.HTTPGet.Path, "", http.StatusOK)
			return err
		})
	}
	return "https://" + metrics + "/metrics"
}

func fetch(t *testing.T, url, token string, wantCode int) (string, error) {
	client, err := rest.HTTPClientFor(&rest.Config{BearerToken: token, TLSClientConfig: rest.TLSClientConfig{Insecure: true}})
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != wantCode {
		return "", fmt.Errorf("%s answered %s, want %d", url, response.Status, wantCode)
	}
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func TestTheBinaryUnderEveryComponent(t *testing.T) {
	c, admin := startCluster(t)
	manifest.InstallMonitoring(t, c)
	// Argo CD is there, so that selector mode has something to keep away from.
	manifest.Must(t, c.InstallArgoCD(t.Context(), 3))
	set := manifest.Build(t, c, manifest.Components(t)...)
	manifest.Apply(t, c, set)
	metrics := runAsDeployed(t, c, set)
	scrape := func(t *testing.T, account string, wantCode int) (string, error) {
		identity, err := c.ServiceAccount(t.Context(), home, account)
		manifest.Must(t, err)
		return fetch(t, metrics, identity.Config.BearerToken, wantCode)
	}

	manifest.Eventually(t, func() error {
		_, err := c.Kubectl(t.Context(), "apply", "-f", manifest.Path(t, "config", "samples"))
		return err
	})
	target := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "web", Labels: map[string]string{"secret-sync": "enabled"}}}
	_, err := admin.CoreV1().Namespaces().Create(t.Context(), target, metav1.CreateOptions{})
	manifest.Must(t, err)
	_, err = c.Kubectl(t.Context(), "wait", "secretsync/registry", "--for=jsonpath={.status.synced}=1", "--timeout=2m")
	manifest.Must(t, err)

	t.Run("selector mode copies a Secret and is refused nothing", func(t *testing.T) {
		secret, err := admin.CoreV1().Secrets(target.Name).Get(t.Context(), "pull", metav1.GetOptions{})
		manifest.Must(t, err)
		if !strings.Contains(string(secret.Data[corev1.DockerConfigJsonKey]), "registry.example.com") {
			t.Error("the copy lacks the source's data")
		}
		requests, err := c.Audit()
		manifest.Must(t, err)
		for _, r := range requests {
			if r.User == testcluster.BerthUser && r.Code == http.StatusForbidden {
				t.Errorf("Berth was refused: %s %s", r.Verb, r.URI)
			}
		}
	})

	t.Run("metrics need the reader's right", func(t *testing.T) {
		_, err := fetch(t, metrics, "", http.StatusUnauthorized)
		manifest.Must(t, err)
		_, err = scrape(t, "stranger", http.StatusForbidden)
		manifest.Must(t, err)
	})

	t.Run("alerts and panels name only what is served", func(t *testing.T) {
		queries := slices.DeleteFunc(slices.Concat(alertQueries(t), dashboardQueries(t)), alertRule.needsAnotherCluster)
		manifest.Eventually(t, func() error {
			served, err := scrape(t, "berth-metrics-reader", http.StatusOK)
			if err != nil {
				return err
			}
			return checkServed(queries, served)
		})
	})
}
