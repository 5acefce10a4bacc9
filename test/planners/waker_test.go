package planners_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/sleep"
)

const ipv4 = discoveryv1.AddressTypeIPv4

// service has one port, and whatever else some YAML says.
func service(name, more string) *corev1.Service {
	s := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ServiceSpec{
		Selector: map[string]string{"app": name}, IPFamilies: []corev1.IPFamily{corev1.IPv4Protocol},
		Ports: []corev1.ServicePort{{Name: "http", Protocol: corev1.ProtocolTCP}},
	}}
	utilruntime.Must(yaml.UnmarshalStrict([]byte(more), s))
	return s
}

func (w *world) endpointSlices() []*sleep.Slice {
	pods := &sleep.Slice{Service: "web", ListsPods: true}
	if w.pods > 0 && !w.podsFail {
		pods.Ready = []sleep.Endpoint{{Address: "10.0.0.1"}}
	}
	if w.slice == nil {
		return []*sleep.Slice{pods}
	}
	return []*sleep.Slice{pods, w.slice}
}

func (w *world) moveWaker(address string) {
	w.waker = &sleep.Waker{IsRead: true, Ready: map[discoveryv1.AddressType][]sleep.Endpoint{ipv4: {{Address: address}}}}
}

func asleepBehindWaker(t reporter) *world {
	t.Helper()
	w, _ := sleepy(t, sleepAfter, "1h")
	w.moveWaker("10.0.1.1")
	for _, pause := range []time.Duration{2 * time.Hour, time.Second, 3 * time.Second} {
		w.wait(pause)
	}
	w.wantAsleep(true)
	return w
}

func TestNoPodGoesUntilTheProxiesCanKnowOfTheWakerWhereverACrashFalls(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, _ := sleepy(t, sleepAfter, "1h")
		w.moveWaker("10.0.1.1")
		w.onWrite = func(action anyAction) {
			switch {
			case action.Verb == sleep.DeletePod && (w.slice == nil || len(w.slice.Ready) == 0 || w.now.Sub(w.slice.SeenAt) < 3*time.Second):
				t.Fatalf("a Pod is deleted at %s beside the slice %+v", w.now, w.slice)
			case action.Slice != nil && len(action.Slice.Ready) > 0 && (w.slice == nil || w.now.Sub(w.slice.SeenAt) < time.Second):
				t.Fatalf("requests go to the waker before it can listen")
			}
		}
		w.now = w.now.Add(2 * time.Hour)
		for range 12 {
			w.run(rapid.IntRange(0, 3).Draw(t, "writes before a crash"))
			w.restart()
			w.now = w.now.Add(time.Duration(rapid.IntRange(0, 2).Draw(t, "seconds")) * time.Second)
		}
		for range 3 {
			w.wait(3 * time.Second)
		}
		w.wantAsleep(true)
		w.wait(time.Hour)
		w.wantWrites()
	})
}

func TestARequestWakesItAndTheSliceStaysUntilAPodIsReady(t *testing.T) {
	g, w := NewWithT(t), asleepBehindWaker(t)
	w.wait(time.Hour)
	w.moveWaker("10.0.1.2")
	w.settle()
	w.wantWrites(sleep.UpdateSlice)

	w.quota.IsRequested, w.podsFail = true, true
	w.settle()
	w.wantAsleep(false)
	w.wantEvent("web", v1alpha1.ReasonWoken, "since a request has come")
	g.Expect(w.writes).To(ContainElement(HaveField("WokenBy", record.ByRequest)))
	g.Expect(w.record().Sleep.Saved.CoreSeconds).To(BeNumerically("~", 1800, 1))
	w.wait(10 * time.Minute)
	g.Expect(w.slice.Ready).To(Equal(w.waker.Ready[ipv4]))

	w.podsFail = false
	w.settle()
	w.wantWrites(sleep.DeleteSlice)
}

func TestAServiceWhosePodsWillNotGoIsHandedBack(t *testing.T) {
	g := NewWithT(t)
	w, _ := sleepy(t, sleepAfter, "1h")
	w.moveWaker("10.0.1.1")
	refuseDeletionsFor := func(pauses ...time.Duration) {
		for _, pause := range pauses {
			w.now, w.pods = w.now.Add(pause), 100
			w.run(10)
		}
	}
	refuseDeletionsFor(2*time.Hour, time.Second, 3*time.Second)
	g.Expect(w.slice.Ready).NotTo(BeEmpty())
	refuseDeletionsFor(6*time.Minute, time.Minute)
	g.Expect(w.slice).To(BeNil())

	w.wait(time.Minute)
	w.wantAsleep(true)
	g.Expect(w.slice.Ready).NotTo(BeEmpty())
}

func TestARequestWakesItWhileArgoCDCannotBeRead(t *testing.T) {
	w := asleepBehindWaker(t)
	w.argo.Readable, w.quota.IsRequested = false, true
	w.settle()
	w.wait(3 * time.Second)
	w.argo.Readable = true
	w.settle()
	w.wantAsleep(false)
	NewWithT(t).Expect(w.slice).To(BeNil())
}

func TestEachWakeIsCountedUnderItsCause(t *testing.T) {
	for name, want := range map[string]record.Cause{
		"a push": record.ByPush, "a sync by hand": record.BySync, "berth wake": record.ByHand, "deleting the quota": record.ByHand, "a new claim": record.ByOther,
	} {
		w, app := asleep(t)
		activities[name](w, app)
		w.settle()
		NewWithT(t).Expect(slices.DeleteFunc(w.writes, func(a anyAction) bool { return a.WokenBy == "" })).To(ConsistOf(HaveField("WokenBy", want)), name)
	}
	w, _ := sleepy(t, awakeHours, "mon")
	w.wait(2 * time.Hour)
	w.wait(24 * time.Hour)
	NewWithT(t).Expect(w.writes).To(ContainElement(HaveField("WokenBy", record.ByHours)))
}

func TestWhichServicesLeadToTheWaker(t *testing.T) {
	const wakes = "metadata: {annotations: {berth.dev/wake-on-request: %q}}"
	for _, c := range []struct {
		more             string
		isRouted         bool
		slices, problems int
	}{
		{"", true, 1, 0}, {"", false, 0, 0}, {"spec: {type: LoadBalancer}", false, 1, 0}, {"spec: {type: NodePort}", false, 0, 0},
		{fmt.Sprintf(wakes, " True"), false, 1, 0}, {fmt.Sprintf(wakes, "false"), true, 0, 0}, {fmt.Sprintf(wakes, "maybe"), true, 0, 1},
		{"spec: {ipFamilies: [IPv4, IPv6]}", true, 2, 0}, {"spec: {clusterIP: None}", true, 0, 1}, {"spec: {selector: null}", true, 0, 0},
		{"spec: {ports: [{protocol: UDP, port: 53}]}", true, 0, 0},
	} {
		var exposed sleep.Exposed
		if exposed.Add(service("web", c.more), c.isRouted); len(exposed.Slices) != c.slices || len(exposed.Problems) != c.problems {
			t.Errorf("%+v gives %d slices and the problems %q", c, len(exposed.Slices), exposed.Problems)
		}
	}
}

func TestItSleepsOnlyOnceAQueryHasShownItIdleToTheEnd(t *testing.T) {
	w, _ := sleepy(t, sleepAfter, "1h")
	query := func(after time.Duration, isInUse bool) {
		w.now = w.now.Add(after)
		w.traffic = sleep.Traffic{IsQueried: true, AsOf: w.now}
		if isInUse {
			w.traffic.SeenAt = w.now
		}
		w.settle()
	}
	for range 5 {
		query(59*time.Minute, true)
		w.wantAsleep(false)
	}
	query(59*time.Minute+30*time.Second, false)
	w.wait(40 * time.Second)
	w.wantAsleep(false)

	w.traffic.Failure = "connection refused"
	w.wait(10 * time.Hour)
	w.wantAsleep(false)
	w.wantEvent("web", v1alpha1.ReasonCannotSleep, "--activity-query fails")
	query(time.Minute, false)
	w.wantAsleep(true)

	// The waker has answered these.
	query(time.Minute, true)
	w.wantWrites()
	w.traffic.Failure = "connection refused"
	w.wait(time.Minute)
	w.wantWrites()
}
