package sleep_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/sleep"
	"github.com/berth-dev/berth/internal/sleep/workloads"
	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

// exposed is a running preview with an Ingress to its Service web, and a Service that nothing exposes.
func exposed(k *kit.Kit, name string) *argocd.Application {
	k.T.Helper()
	app := running(k, name)
	for _, service := range []string{"web", "internal"} {
		k.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {namespace: %s, name: %s},
			spec: {selector: {app: web}, ports: [{name: http, port: 80}, {name: admin, port: 81}, {name: dns, port: 53, protocol: UDP}]}}`, name, service))
	}
	k.Apply(fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {namespace: %s, name: web},
		spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}]}}]}}`, name))
	return app
}

// visit sends a request to the waker's port for a namespace, and returns the status.
func visit(k *kit.Kit, host, namespace, agent string) (int, error) {
	address := net.JoinHostPort(host, fmt.Sprint(*k.WakerSlices(namespace)[0].Ports[0].Port))
	request, err := http.NewRequestWithContext(k.Ctx, http.MethodGet, "http://"+address, nil)
	k.Must(err)
	request.Header = http.Header{"User-Agent": {agent}, "Accept": {"text/html"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func leadsTo(address string) OmegaMatcher {
	return ConsistOf(HaveField("Endpoints", ConsistOf(HaveField("Addresses", ConsistOf(address)))))
}

func TestTheServicesOfASleeperLeadToTheWakerUntilTheyHaveAPod(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo3)
	waker := k.InstallWaker("10.1.0.1")
	controller := k.Run()
	host, _ := k.RunWaker(waker)
	app := exposed(k, "one")
	exposed(k, "two")
	putToSleep(k, "one")
	putToSleep(k, "two")

	slice := k.WakerSlices("one")[0]
	k.Expect(k.WakerSlices("one")).To(leadsTo("10.1.0.1"))
	k.Expect(slice.Name).To(HavePrefix("web-"))
	k.Expect(slice.Endpoints[0]).To(And(
		HaveField("Conditions", discoveryv1.EndpointConditions{Ready: new(true), Serving: new(true), Terminating: new(false)}),
		HaveField("TargetRef.Namespace", "berth-system"), HaveField("NodeName", HaveValue(Equal("node")))))
	ports := sets.New[int32]()
	for _, port := range append(slice.Ports, k.WakerSlices("two")[0].Ports...) {
		ports.Insert(*port.Port)
	}
	k.Expect(ports).To(HaveLen(4))
	k.Eventually(k.Conditions).WithArguments(app).Should(HaveKeyWithValue("BerthAsleep", ContainSubstring("opening its link")))
	k.Expect(output(k, "explain", "one")).To(ContainSubstring("The waker takes the requests to Service web"))
	k.Expect(output(k, "status")).To(ContainSubstring("has 1 ready Pod"))

	// The waker's Pod goes, and another comes.
	k.Endpoints("berth-system", "berth-waker")
	k.Eventually(k.WakerSlices).WithArguments("one").Should(ConsistOf(HaveField("Endpoints", BeEmpty())))
	diagnosis, _ := k.Command("doctor")
	k.Expect(diagnosis).To(ContainSubstring("The waker has no ready Pod"))
	k.Endpoints("berth-system", "berth-waker", "10.1.0.2")
	k.Eventually(k.WakerSlices).WithArguments("one").Should(leadsTo("10.1.0.2"))

	k.Eventually(func() (int, error) { return visit(k, host, "two", "UptimeRobot/2.0") }).Should(Equal(http.StatusOK))
	k.Expect(visit(k, host, "one", "Mozilla/5.0")).To(Equal(http.StatusAccepted))
	awaitAwake(k, "one")
	k.AwaitEvent(app, "Normal Woken", "a request has come")
	k.Eventually(k.SleepPhase).WithArguments("one").Should(BeEmpty())
	k.Expect(k.WakerSlices("one")).To(HaveLen(1))
	k.Endpoints("one", "web", "10.2.0.1")
	k.Eventually(k.WakerSlices).WithArguments("one").Should(BeEmpty())
	k.Expect(k.SleepPhase("two")).To(Equal(record.Asleep))
	metrics := k.Scrape(controller)
	k.Expect(metrics.Sum("berth_wakes_total", `cause="request"`)).To(BeEquivalentTo(1))
	k.Expect(metrics.Sum("berth_sleep_saved_cpu_core_seconds_total")).To(BeNumerically(">", 0))

	k.Must(controller.Stop())
	released, code := k.CommandAsTyped("release")
	k.Expect(code).To(BeZero(), released)
	k.Expect(k.WakerSlices("two")).To(BeEmpty())
	checkTheWakersPolicies(k.Destination(), waker)
}

func TestANamespaceWhoseSlicesAreRefusedGetsNoQuota(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo3)
	k.InstallWaker("10.1.0.1")
	k.Run()
	app, there := exposed(k, "one"), k.Destination()
	binding := there.Deny("no-slices", "CREATE", "endpointslices", "true", "'no slices here'")
	probe := &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{Namespace: "one", Name: "probe"}, AddressType: discoveryv1.AddressTypeIPv4}
	k.Eventually(func() error { return there.Client.Create(k.Ctx, probe, client.DryRunAll) }).Should(MatchError(ContainSubstring("no slices here")))

	k.Age("one")
	k.Eventually(k.Conditions).WithArguments(app).Should(HaveKeyWithValue("BerthWarning", ContainSubstring("no slices here")))
	k.Expect(k.Exists(kit.SleepQuota("one"))).To(BeFalse())

	there.Delete(binding)
	k.Eventually(k.SleepPhase).WithArguments("one").Should(Equal(record.Asleep))
}

// checkTheWakersPolicies needs the namespace one, and the waker's Pod at 10.1.0.2.
func checkTheWakersPolicies(k *kit.Kit, wakerID testcluster.Identity) {
	slice := func(manager, address string, port int32) *discoveryv1.EndpointSlice {
		return &discoveryv1.EndpointSlice{
			ObjectMeta:  metav1.ObjectMeta{Namespace: "one", Name: "forged", Labels: map[string]string{discoveryv1.LabelManagedBy: manager}},
			AddressType: discoveryv1.AddressTypeIPv4, Endpoints: []discoveryv1.Endpoint{{Addresses: []string{address}}}, Ports: []discoveryv1.EndpointPort{{Port: &port}},
		}
	}
	create := func(c client.Client, object client.Object) error { return c.Create(k.Ctx, object, client.DryRunAll) }
	k.Expect(create(k.BerthClient, slice("berth.dev", "10.1.0.2", 10000))).To(Succeed())
	k.Expect(create(k.BerthClient, slice("berth.dev", "10.9.9.9", 10000))).To(MatchError(ContainSubstring("only the addresses of the waker")))
	k.Expect(create(k.BerthClient, slice("berth.dev", "10.1.0.2", 8081))).To(MatchError(ContainSubstring("only the waker's ports")))
	k.Expect(create(k.BerthClient, slice("other", "10.9.9.9", 80))).To(MatchError(ContainSubstring("only the EndpointSlices that lead to the waker")))
	pods := &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{Namespace: "one", Name: "web-pods"}}
	k.Expect(k.BerthClient.Delete(k.Ctx, pods)).To(MatchError(ContainSubstring("only the EndpointSlices that lead to the waker")))

	tenantID, err := k.ServiceAccount(k.Ctx, "one", "tenant")
	k.Must(err)
	k.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: one, name: tenant},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: tenant}]}`)
	tenant := k.As(tenantID).Client
	k.Eventually(func() error { return create(tenant, slice("other", "10.9.9.9", 80)) }).Should(Succeed())
	k.Expect(create(tenant, slice("berth.dev", "10.1.0.2", 10000))).To(MatchError(ContainSubstring("only Berth writes them")))

	waker := k.As(wakerID).Client
	quota := k.Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: one, name: berth-sleep, annotations: {a: b}}, spec: {hard: {pods: 0}}}")
	patch := func(text string) error {
		return waker.Patch(k.Ctx, kit.SleepQuota("one"), client.RawPatch(types.MergePatchType, []byte(text)))
	}
	k.Expect(patch(`{"metadata":{"annotations":{"berth.dev/requested":"true"}}}`)).To(Succeed())
	for _, text := range []string{
		`{"spec":{"hard":{"secrets":"0"}}}`, `{"metadata":{"finalizers":["example.com/stay"]}}`, `{"metadata":{"labels":{"berth.dev/sleep":"false"}}}`,
		`{"metadata":{"annotations":{"a":null}}}`, `{"metadata":{"annotations":{"berth.dev/installation":"other"}}}`,
	} {
		k.Expect(patch(text)).To(MatchError(ContainSubstring("may only set berth.dev/requested")), text)
	}
	for _, err := range []error{
		waker.Delete(k.Ctx, quota), create(waker, slice("other", "10.9.9.9", 80)), waker.List(k.Ctx, &corev1.SecretList{}, client.InNamespace("berth-system")),
		waker.List(k.Ctx, &corev1.PodList{}), waker.List(k.Ctx, &corev1.NamespaceList{}), waker.List(k.Ctx, &corev1.ResourceQuotaList{}),
	} {
		k.Expect(err).To(MatchError(ContainSubstring("berth-waker\" cannot")))
	}
}

func TestACapHoldsAcrossClustersAndARestart(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo3)
	first := k.Run()
	set := k.Set("capped", "metadata: {annotations: {berth.dev/max-awake: '2'}}")
	// Under -remote the second is on the hub, and the others are not.
	hub := k.HubOnly("one cap spans the clusters")
	kits := map[string]*kit.Kit{"a": k, "b": hub, "c": k}
	awake := func() (names []string) {
		for name, on := range kits {
			if on.SleepPhase(name) != record.Asleep {
				names = append(names, name)
			}
		}
		return names
	}
	for _, name := range []string{"a", "b", "c"} {
		kits[name].Preview(name, kit.OwnedBy(set))
	}
	k.Age("c")
	k.Eventually(awake).Should(ConsistOf("a", "b"))
	hub.Age("b")
	k.Expect(output(k, "status")).To(ContainSubstring("has 2 of 3 namespaces awake, and a cap of 2"))

	k.Must(first.Stop())
	second := k.Run()
	k.Settle(second)
	k.Expect(awake()).To(ConsistOf("a", "b"))
	output(k, "wake", "c")
	k.Eventually(awake).Should(ConsistOf("a", "c"))
}

// BenchmarkTheWakerBesideAThousandSleepers reports the time of the waiting page, and the waker's peak memory.
func BenchmarkTheWakerBesideAThousandSleepers(b *testing.B) {
	k := kit.New(b, kit.NoArgo)
	id := k.InstallWaker("10.1.0.1")
	for i := range 1000 {
		name := fmt.Sprint("pr-", i)
		k.Namespace(name)
		k.Create(workloads.NewQuota(&plan.Namespace{Name: name, UID: k.FetchNamespace(name).UID}, &sleep.Quota{}))
		k.Endpoints(name, "web")
		k.Apply(fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, ports: [{name: http, port: %d}],
			endpoints: [{addresses: [10.1.0.1], targetRef: {kind: Pod, name: waker}}],
			metadata: {namespace: %s, name: web-berth, labels: {kubernetes.io/service-name: web, endpointslice.kubernetes.io/managed-by: berth.dev}}}`, sleep.FirstWakerPort+i, name))
	}
	host, process := k.RunWaker(id)
	requests := func() int {
		all, err := k.Audit()
		k.Must(err)
		return len(slices.DeleteFunc(all, func(r testcluster.Request) bool {
			return !strings.HasSuffix(r.User, ":berth-waker") || r.Verb == "watch"
		}))
	}
	time.Sleep(3 * time.Second) // The audit log lags.
	before := requests()
	for i := range 1000 {
		k.Expect(visit(k, host, fmt.Sprint("pr-", i), "ELB-HealthChecker/2.0")).To(Equal(http.StatusOK))
	}
	time.Sleep(3 * time.Second)
	forChecks, i := requests()-before, 0
	for b.Loop() {
		k.Expect(visit(k, host, fmt.Sprint("pr-", i%1000), "Mozilla/5.0")).To(Equal(http.StatusAccepted))
		i++
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid()))
	k.Must(err)
	peak, err := strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(string(status))[1], 64)
	k.Must(err)
	b.ReportMetric(peak/1024, "peak-MiB")
	b.ReportMetric(float64(forChecks), "API-requests-for-checks")
}
