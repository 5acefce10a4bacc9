package pods_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/e2e/node"
)

// siteObjects are a server that answers with a name, and its Service with two ports.
// The Ingress leads the host NAME.test to the first of those, and admin.NAME.test to the second.
func siteObjects(name string) []client.Object {
	deployment := newDeployment("web", node.OpenImage)
	server := &deployment.Spec.Template.Spec.Containers[0]
	server.Args, server.Env = []string{"serve"}, []corev1.EnvVar{{Name: "VALUE", Value: name}}
	server.ReadinessProbe = &corev1.Probe{PeriodSeconds: 1, ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromInt32(8081)}}}
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.ServiceSpec{
		Selector: selecting("web").MatchLabels,
		Ports:    []corev1.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromInt32(8080)}, {Name: "admin", Port: 81, TargetPort: intstr.FromInt32(8081)}},
	}}
	ingress := &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Name: "web"}}
	for host, port := range map[string]string{name + ".test": "http", "admin." + name + ".test": "admin"} {
		backend := networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: "web", Port: networkingv1.ServiceBackendPort{Name: port}}}
		paths := []networkingv1.HTTPIngressPath{{Path: "/", PathType: new(networkingv1.PathTypePrefix), Backend: backend}}
		ingress.Spec.Rules = append(ingress.Spec.Rules, networkingv1.IngressRule{
			Host: host, IngressRuleValue: networkingv1.IngressRuleValue{HTTP: &networkingv1.HTTPIngressRuleValue{Paths: paths}},
		})
	}
	return []client.Object{deployment, service, ingress}
}

// site is a preview that Argo CD deploys with self-heal, and that sleeps after an hour.
type site struct {
	name     string
	app      *argov1.Application
	syncedAt metav1.Time
}

func openSite(t testing.TB, name string, objects ...client.Object) *site {
	t.Helper()
	app := deploy(t, name, objects...)
	change(t, app, func() { app.Annotations = map[string]string{"berth.dev/sleep-after": "1h"} })
	app = awaitObject(t, argoNamespace, name, isSynced, hasSucceeded)
	awaitPod(t, name, "web", isReady)
	return &site{name: name, app: app, syncedAt: app.Status.OperationState.StartedAt}
}

var activeAt = regexp.MustCompile(`"activeAt":"\d{4}`)

// age moves a namespace's last activity into the past, which saves a test the wait.
func age(t testing.TB, namespace string) {
	t.Helper()
	ns := awaitObject(t, "", namespace, recordHas(`"activeAt"`))
	change(t, ns, func() {
		ns.Annotations["berth.dev/record"] = activeAt.ReplaceAllString(ns.Annotations["berth.dev/record"], `"activeAt":"2001`)
	})
}

func recordHas(text string) func(*corev1.Namespace) error {
	return func(ns *corev1.Namespace) error {
		if record := ns.Annotations["berth.dev/record"]; !strings.Contains(record, text) {
			return errors.New(record)
		}
		return nil
	}
}

func (s *site) putToSleep(t testing.TB) {
	t.Helper()
	age(t, s.name)
	awaitObject(t, "", s.name, recordHas(`"phase":"Asleep"`))
	// Traefik gathers changes for two seconds, and may still list the Pod that has gone.
	await(t, "Traefik to know only the waker", func() error {
		for range 10 {
			if got := send(t.Context(), node.Ingress, s.name+".test", "GET /healthz", ""); !strings.Contains(got, "asleep") {
				return errors.New(got)
			}
		}
		return nil
	})
}

func wakerSlices(t testing.TB, namespace string) []discoveryv1.EndpointSlice {
	t.Helper()
	var list discoveryv1.EndpointSliceList
	must(t, kube.List(t.Context(), &list, client.InNamespace(namespace), client.MatchingLabels{discoveryv1.LabelManagedBy: "berth.dev"}))
	return list.Items
}

// awaitHandBack waits until the waker is out of the site's path, and checks that Argo CD has had nothing to do.
func (s *site) awaitHandBack(t testing.TB) {
	t.Helper()
	await(t, "the slices to go", func() error {
		if left := wakerSlices(t, s.name); len(left) > 0 {
			return fmt.Errorf("%s is left", left[0].Name)
		}
		return nil
	})
	if app := awaitObject[argov1.Application](t, argoNamespace, s.name); isSynced(app) != nil || !app.Status.OperationState.StartedAt.Equal(&s.syncedAt) {
		t.Errorf("%s is %s, and its last sync began at %s and not at %s", s.name, app.Status.Sync.Status, app.Status.OperationState.StartedAt, s.syncedAt)
	}
}

// visitor opens a new connection for each request, as many visitors would.
var visitor = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience}

// send makes a request such as "GET /path", and returns the body of the answer, or what went wrong.
func send(ctx context.Context, address, host, line, body string) string {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(ctx, method, "http://"+address+path, strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	request.Host = host
	response, err := visitor.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return fmt.Sprintf("%s %s %v", response.Status, answer, err)
	}
	return string(answer)
}

// expect sends one request through Traefik, which the site's first port must answer.
func (s *site) expect(t testing.TB, line, body string) {
	t.Helper()
	if got, want := send(t.Context(), node.Ingress, s.name+".test", line, body), s.name+" 8080 "+line+" "+body; got != want {
		t.Errorf("%s got %.200q, want %.200q", line, got, want)
	}
}

// visitSteadily expects an answer ten times a second, until the function that it returns is called.
func (s *site) visitSteadily(t testing.TB) (stop func()) {
	t.Helper()
	await(t, "Traefik to know the site", func() error {
		if got := send(t.Context(), node.Ingress, s.name+".test", "GET /", ""); !strings.HasPrefix(got, s.name) {
			return errors.New(got)
		}
		return nil
	})
	done := make(chan struct{})
	var visits sync.WaitGroup
	visits.Go(func() {
		for tick := time.Tick(100 * time.Millisecond); t.Context().Err() == nil; {
			select {
			case <-done:
				return
			case <-tick:
				s.expect(t, "GET /steady", "")
			}
		}
	})
	t.Cleanup(visits.Wait)
	return func() {
		close(done)
		visits.Wait()
	}
}
