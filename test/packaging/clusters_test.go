package packaging

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/berth-dev/berth/test/install/manifest"
	"github.com/berth-dev/berth/test/testcluster"
)

// clusterSecret registers a cluster with Argo CD, with the credentials that config/spoke provides.
func clusterSecret(t *testing.T, name string, spoke *testcluster.Cluster) *corev1.Secret {
	t.Helper()
	identity, err := spoke.ServiceAccount(t.Context(), home, "berth-hub")
	manifest.Must(t, err)
	login := rest.CopyConfig(identity.Config)
	manifest.Must(t, rest.LoadTLSFiles(login))
	var config struct {
		BearerToken string `json:"bearerToken"`
		TLS         struct {
			CAData []byte `json:"caData"`
		} `json:"tlsClientConfig"`
	}
	config.BearerToken, config.TLS.CAData = login.BearerToken, login.CAData
	text, err := json.Marshal(config)
	manifest.Must(t, err)
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"argocd.argoproj.io/secret-type": "cluster"}},
		StringData: map[string]string{"name": name, "server": login.Host, "config": string(text)},
	}
}

func TestAlertsAndPanelsNameWhatIsServedForAnotherCluster(t *testing.T) {
	spoke, _ := startCluster(t)
	applySpoke(t, spoke)
	hub, admin := startCluster(t)
	manifest.InstallMonitoring(t, hub)
	manifest.Must(t, hub.InstallAbridgedArgoCD(t.Context(), 3))
	set := manifest.Build(t, hub, "cloud-login", "monitoring", "wake-on-request")
	manifest.Apply(t, hub, set)
	_, err := admin.CoreV1().Secrets("argocd").Create(t.Context(), clusterSecret(t, "east", spoke), metav1.CreateOptions{})
	manifest.Must(t, err)
	metrics := runAsDeployed(t, hub, set, "--clusters=east")
	reader, err := hub.ServiceAccount(t.Context(), home, "berth-metrics-reader")
	manifest.Must(t, err)

	queries := slices.DeleteFunc(slices.Concat(alertQueries(t), dashboardQueries(t)), func(r alertRule) bool { return !r.needsAnotherCluster() })
	manifest.Eventually(t, func() error {
		served, err := fetch(t, metrics, reader.Config.BearerToken, http.StatusOK)
		if err != nil {
			return err
		}
		faults := []error{checkServed(queries, served)}
		// The queries match these by regular expressions, which checkServed does not follow.
		for _, series := range []string{
			`berth_cluster_connected{cluster="east"} 1`,
			`berth_namespaces{cluster="east",`,
			`workqueue_depth{controller="seeding/east",`,
			`controller_runtime_reconcile_total{controller="seeding/east",`,
		} {
			if !strings.Contains(served, "\n"+series) {
				faults = append(faults, fmt.Errorf("no series starts with %s", series))
			}
		}
		return errors.Join(faults...)
	})
}
