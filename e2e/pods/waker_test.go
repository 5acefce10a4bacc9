package pods_test

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/e2e/node"
)

func useWaker(t testing.TB) *corev1.Pod {
	t.Helper()
	useBerth(t, fromManifests)
	return awaitPod(t, berthNamespace, "berth-waker", isReady)
}

func parallelWithWaker(t *testing.T) {
	t.Helper()
	t.Parallel()
	useWaker(t)
}

func TestTheFirstRequestToASleeperIsAnsweredByIt(t *testing.T) {
	parallelWithWaker(t)
	// Its Service has the same name, and no request is for it.
	neighbour := openSite(t, "neighbour", siteObjects("neighbour")...)
	s := openSite(t, "first", siteObjects("first")...)
	neighbour.putToSleep(t)
	clusterIP := awaitObject[corev1.Service](t, s.name, "web").Spec.ClusterIP

	for name, visit := range map[string]func(*testing.T){
		"a GET":              func(t *testing.T) { s.expect(t, "GET /page", "") },
		"a POST with a body": func(t *testing.T) { s.expect(t, "POST /form", strings.Repeat("body", 1<<18)) },
		"a WebSocket":        s.expectEcho,
		"200 at once": func(t *testing.T) {
			var visits sync.WaitGroup
			for i := range 200 {
				visits.Go(func() { s.expect(t, fmt.Sprint("GET /", i), "") })
			}
			visits.Wait()
		},
		"the second port, through kube-proxy": func(t *testing.T) {
			if got := send(t.Context(), clusterIP+":81", "web", "GET /", ""); got != "first 8081 GET / " {
				t.Errorf("it got %q", got)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s.putToSleep(t)
			visit(t)
			s.awaitHandBack(t)
		})
	}
	awaitObject(t, "", neighbour.name, recordHas(`"phase":"Asleep"`))
	if writes := berthRequests(t, "delete", "resourcequotas", neighbour.name); len(writes) > 0 {
		t.Errorf("the neighbour was woken at %s", writes[0].Time)
	}
}

func (s *site) expectEcho(t *testing.T) {
	connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", node.Ingress)
	must(t, err)
	defer connection.Close()
	must(t, connection.SetDeadline(time.Now().Add(patience)))
	fmt.Fprintf(connection, "GET /socket HTTP/1.1\r\nHost: %s.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n", s.name)
	reader := bufio.NewReader(connection)
	response, err := http.ReadResponse(reader, nil)
	must(t, err)
	defer response.Body.Close()
	fmt.Fprintln(connection, "echo")
	if line, err := reader.ReadString('\n'); response.StatusCode != http.StatusSwitchingProtocols || line != "echo\n" {
		t.Errorf("it got %s, and then %q and %v", response.Status, line, err)
	}
}

func TestASteadyClientSeesNoErrorFromBeforeTheSleepUntilAfterTheWake(t *testing.T) {
	parallelWithWaker(t)
	s := openSite(t, "steady", siteObjects("steady")...)
	// No query shows these requests, so it starts to fall asleep under them.
	stop := s.visitSteadily(t)
	age(t, s.name)
	awaitEvent(t, s.app, corev1.EventTypeNormal, "Woken", "a request has come")
	s.awaitHandBack(t)
	stop()
	expectDeletions(t, s.name)

	s.putToSleep(t)
	s.expect(t, "GET /", "")
	stop = s.visitSteadily(t)
	s.awaitHandBack(t)
	time.Sleep(5 * time.Second) // Traefik hands back within two.
	stop()
}

func TestAnHTTPRouteLeadsToTheWakerToo(t *testing.T) {
	parallelWithWaker(t)
	s := openSite(t, "routed", siteObjects("routed")[:2]...)
	_, err := cluster.KubectlInput(t.Context(), `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {namespace: routed, name: web},
		spec: {parentRefs: [{namespace: default, name: traefik}], hostnames: [routed.test], rules: [{backendRefs: [{name: web, port: 80}]}]}}`,
		"create", "--validate=false", "--filename=-")
	must(t, err)
	s.putToSleep(t)
	s.expect(t, "POST /form", "body")
	s.awaitHandBack(t)
}

func TestAPreviewInUseStaysAwakeAndSleepsOnceTheRequestsStop(t *testing.T) {
	parallelWithWaker(t)
	s := openSite(t, "busy", siteObjects("busy")...)
	stop := s.visitSteadily(t)
	change(t, s.app, func() { s.app.Annotations["berth.dev/sleep-after"] = "20s" })
	// Only a query can count as activity here, and the second one comes long after those 20 seconds.
	for range 2 {
		lastActivity := regexp.MustCompile(`"activeAt":"[^"]*"`).FindString(awaitObject(t, "", s.name, recordHas("activeAt")).Annotations["berth.dev/record"])
		awaitObject(t, "", s.name, func(ns *corev1.Namespace) error {
			if recordHas(lastActivity)(ns) == nil {
				return errors.New("no query has shown the requests")
			}
			return nil
		})
	}
	stop()
	if quotas := berthRequests(t, "create", "resourcequotas", s.name); len(quotas) > 0 {
		t.Errorf("it began to fall asleep at %s, while it was in use", quotas[0].Time)
	}
	awaitObject(t, "", s.name, recordHas(`"phase":"Asleep"`))
}

// This one runs alone, since it takes away what the others share.
func TestTheWakerAndTheControllerMayGoAtAnyTime(t *testing.T) {
	waker := useWaker(t)
	s := openSite(t, "outlasting", siteObjects("outlasting")...)
	awake := openSite(t, "bystander", siteObjects("bystander")...)
	defer awake.visitSteadily(t)()
	awaitSliceTo := func(pod *corev1.Pod) {
		await(t, "the slice to lead to the new waker", func() error {
			if found := wakerSlices(t, s.name); len(found) != 1 || len(found[0].Endpoints) != 1 || found[0].Endpoints[0].TargetRef.UID != pod.UID {
				return fmt.Errorf("the slices are %v", found)
			}
			return nil
		})
	}

	t.Run("a rollout of the waker fails no check, and a NetworkPolicy no request", func(t *testing.T) {
		s.putToSleep(t)
		kubectl(t, "--namespace", berthNamespace, "rollout", "restart", "deployment/berth-waker")
		await(t, "the old waker to go", func() error {
			if got := send(t.Context(), node.Ingress, s.name+".test", "GET /healthz", ""); !strings.Contains(got, "asleep") {
				t.Errorf("a check got %q", got)
			}
			if pods := podsOf(t, berthNamespace, "berth-waker"); len(pods) != 1 || pods[0].UID == waker.UID {
				return fmt.Errorf("there are %d Pods", len(pods))
			}
			return nil
		})
		waker = awaitPod(t, berthNamespace, "berth-waker", isReady)
		unblock, err := node.Block(t.Context(), waker.Status.PodIP)
		must(t, err)
		defer func() { must(t, unblock()) }()
		s.expect(t, "POST /form", "body")
		s.awaitHandBack(t)
	})

	t.Run("both are killed, and a request waits for the new controller", func(t *testing.T) {
		s.putToSleep(t)
		oldAddress := net.JoinHostPort(waker.Status.PodIP, fmt.Sprint(*wakerSlices(t, s.name)[0].Ports[0].Port))
		must(t, kube.Delete(t.Context(), waker, client.GracePeriodSeconds(0)))
		// The kubelet still gives it two seconds, in which its answers would pass for the new waker's.
		await(t, "the old waker to die", func() error {
			connection, err := (&net.Dialer{Timeout: time.Second}).DialContext(t.Context(), "tcp", oldAddress)
			if err == nil {
				return errors.Join(errors.New("it still listens"), connection.Close())
			}
			return nil
		})
		waker = awaitPod(t, berthNamespace, "berth-waker", isNot(waker), isReady)
		awaitSliceTo(waker)
		s.putToSleep(t)
		must(t, kube.Delete(t.Context(), awaitPod(t, berthNamespace, "berth"), client.GracePeriodSeconds(0)))
		s.expect(t, "GET /", "")
		s.awaitHandBack(t)
	})

	t.Run("the slices go with the waker while the controller is down, and come back with it", func(t *testing.T) {
		s.putToSleep(t)
		kubectl(t, "--namespace", berthNamespace, "delete", "deployment/berth", "--cascade=foreground")
		kubectl(t, "delete", "--kustomize", filepath.Join(root(t), "config", "components", "wake-on-request"))
		s.awaitHandBack(t)
		fromManifests.install(t)
		awaitSliceTo(useWaker(t))
	})
}

// BenchmarkWake compares the time to a sleeper's first answer with that of a scale-up of the same Deployment, both through Traefik.
func BenchmarkWake(b *testing.B) {
	useWaker(b)
	s := openSite(b, "measured", siteObjects("measured")...)
	create(b, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "plain"}})
	objects := siteObjects("plain")
	for _, object := range objects {
		object.SetNamespace("plain")
		create(b, object)
	}
	deployment := objects[0].(*appsv1.Deployment)
	var woken, scaled []float64
	for b.Loop() {
		s.putToSleep(b)
		change(b, deployment, func() { deployment.Spec.Replicas = new(int32(0)) })
		time.Sleep(20 * time.Second) // The ReplicaSet backs off meanwhile.

		started := time.Now()
		s.expect(b, "GET /", "")
		woken = append(woken, time.Since(started).Seconds())
		s.awaitHandBack(b)
		time.Sleep(3 * time.Second) // Traefik gathers changes for two seconds after the last.

		started = time.Now()
		change(b, deployment, func() { deployment.Spec.Replicas = new(int32(1)) })
		for !strings.HasPrefix(send(b.Context(), node.Ingress, "plain.test", "GET /", ""), "plain") && time.Since(started) < patience {
			time.Sleep(20 * time.Millisecond)
		}
		scaled = append(scaled, time.Since(started).Seconds())
	}
	b.Logf("wakes took %.2f, scale-ups %.2f", woken, scaled)
	b.ReportMetric(slices.Sorted(slices.Values(woken))[len(woken)/2], "s/wake")
	b.ReportMetric(slices.Sorted(slices.Values(scaled))[len(scaled)/2], "s/scale-up")
}
