package pods_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/e2e/node"
	"github.com/berth-dev/berth/test/testcluster"
)

func TestBerthRunsFromTheChart(t *testing.T) { testInstall(t, "chart", fromChart) }

// A Secret with the label alone goes to every preview, so this test runs beside no other.
func TestBerthDoesItsMainJobFromTheInstallFileOfARelease(t *testing.T) {
	useBerth(t, fromRelease)
	shareAsInTheReadme(t)
	r := openRequest(t, "released", "serviceAccount: {create: true}")
	r.awaitRunning(t)
	r.close(t)
	r.awaitGone(t)
}

func TestBerthRunsFromTheManifests(t *testing.T) { testInstall(t, "manifests", fromManifests) }

func testInstall(t *testing.T, name string, way *installer) {
	pod := useBerth(t, way)
	t.Run("it serves metrics only to a reader", func(t *testing.T) { testMetrics(t, name, pod) })
	t.Run("it hands over in a rolling update", func(t *testing.T) { testRollingUpdate(t, name, pod) })
}

func testMetrics(t *testing.T, name string, pod *corev1.Pod) {
	reader, err := cluster.ServiceAccount(t.Context(), "default", name+"-reader")
	must(t, err)
	stranger, err := cluster.ServiceAccount(t.Context(), "default", name+"-stranger")
	must(t, err)
	kubectl(t, "create", "clusterrolebinding", name+"-reader", "--clusterrole=berth-metrics-reader", "--serviceaccount=default:"+name+"-reader")
	address := metricsAddress(t, pod)

	await(t, "the reader's scrape", func() error {
		if code, body := scrape(t, address, reader.Config.BearerToken); code != http.StatusOK || body.Sum("berth_cluster_readable") != 1 {
			return fmt.Errorf("it got %d: %.200s", code, body)
		}
		return nil
	})
	for _, refused := range []struct {
		who, token string
		code       int
	}{
		{"no token", "", http.StatusUnauthorized},
		{"a made-up token", "made-up", http.StatusUnauthorized},
		{"an account without the role", stranger.Config.BearerToken, http.StatusForbidden},
	} {
		if code, body := scrape(t, address, refused.token); code != refused.code || strings.Contains(string(body), "berth_") {
			t.Errorf("%s got %d, want %d and no metrics: %.200s", refused.who, code, refused.code, body)
		}
	}
}

// metricsAddress finds the Pod behind the Service, as Prometheus does.
func metricsAddress(t *testing.T, pod *corev1.Pod) (address string) {
	t.Helper()
	await(t, "the Service's endpoint", func() error {
		var list discoveryv1.EndpointSliceList
		must(t, kube.List(t.Context(), &list, client.InNamespace(berthNamespace), client.MatchingLabels{discoveryv1.LabelServiceName: "berth-metrics"}))
		for _, slice := range list.Items {
			for _, endpoint := range slice.Endpoints {
				if endpoint.TargetRef.UID == pod.UID {
					address = net.JoinHostPort(endpoint.Addresses[0], fmt.Sprint(*slice.Ports[0].Port))
					return nil
				}
			}
		}
		return fmt.Errorf("none is Pod %s", pod.Name)
	})
	return address
}

func scrape(t *testing.T, address, token string) (int, testcluster.Metrics) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+address+"/metrics", nil)
	must(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	// Berth signs its own certificate.
	scraper := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	response, err := scraper.Do(request)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, testcluster.Metrics(body)
}

func testRollingUpdate(t *testing.T, name string, old *corev1.Pod) {
	create(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	source := shareLogin(t, name, node.FirstPassword)
	before := awaitObject[corev1.Secret](t, name, pullSecret)
	lease := awaitObject(t, berthNamespace, "berth", isHeldBy(old))
	clientset, err := kubernetes.NewForConfig(cluster.Admin.Config)
	must(t, err)
	changes, err := clientset.CoordinationV1().Leases(berthNamespace).Watch(t.Context(), metav1.SingleObject(lease.ObjectMeta))
	must(t, err)
	defer changes.Stop()

	kubectl(t, "--namespace", berthNamespace, "rollout", "restart", "deployment/berth")

	successor := awaitPod(t, berthNamespace, "berth", isNot(old), isReady)
	awaitObject(t, berthNamespace, "berth", isHeldBy(successor))
	if holder := nextHolder(t, changes, *lease.Spec.HolderIdentity); holder != "" {
		t.Errorf("the old Pod did not give up the Lease, so %s had to wait for it to run out", holder)
	}
	changeLogin(t, source, node.SecondPassword)
	if after := awaitObject[corev1.Secret](t, name, pullSecret); after.UID != before.UID {
		t.Error("the copy was made anew")
	}
	for _, pod := range []*corev1.Pod{old, successor} {
		if pod.Status.ContainerStatuses[0].RestartCount > 0 {
			t.Errorf("Berth has crashed: %s", describe(pod))
		}
	}
}

// nextHolder returns who held a Lease after current. That is nobody if current gave it up.
func nextHolder(t *testing.T, changes watch.Interface, current string) string {
	t.Helper()
	for event := range changes.ResultChan() {
		if lease, ok := event.Object.(*coordinationv1.Lease); ok && *lease.Spec.HolderIdentity != current {
			return *lease.Spec.HolderIdentity
		}
	}
	t.Fatal("the watch of the Lease has ended")
	return ""
}
