package main

import (
	"crypto/rand"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/test/testcluster"
)

const (
	distantDelay = 50 * time.Millisecond
	// distantSamples is how many previews one run times, with the delay and again without.
	distantSamples = 11
)

// distantCluster counts the round trips of a new preview on a cluster that is far away.
func distantCluster(env *environment) error {
	return env.withSpokes(1, func(spokes []*spoke) error {
		proxy, err := env.registerBehindProxy(spokes[0])
		if err != nil {
			return err
		}
		shared := sharedSecret("preview")
		shared.Annotations = map[string]string{v1alpha1.AnnotationClusters: spokes[0].name}
		if err := env.admin.Create(env.ctx, shared); err != nil {
			return err
		}
		for range env.runs {
			m := env.berthOn(spokes...)
			m.figure = prefixed("distant cluster: ")
			if err := m.run(func() error { return m.countRoundTrips(proxy, shared) }); err != nil {
				return err
			}
		}
		return nil
	})
}

func (m *measurement) countRoundTrips(proxy *testcluster.Proxy, shared *corev1.Secret) error {
	near, err := m.openPreviews(proxy, shared, 0)
	if err != nil {
		return err
	}
	far, err := m.openPreviews(proxy, shared, distantDelay)
	if err != nil {
		return err
	}
	m.record("new preview to its copy with no delay, ms", near.milliseconds)
	m.record("new preview to its copy with 50 ms of delay, ms", far.milliseconds)
	m.record("round trips before the copy, by the clock", (far.milliseconds-near.milliseconds)/milliseconds(distantDelay))
	m.record("round trips for a new preview", far.requests)
	m.record("writes among them", far.writes)
	return nil
}

// previewCost is the time until a new preview has its copy, and all that Berth asks of its cluster for it.
type previewCost struct{ milliseconds, requests, writes float64 }

// openPreviews opens previews one at a time, and returns the medians. Those leave out the health
// probe, which falls into few of the samples.
func (m *measurement) openPreviews(proxy *testcluster.Proxy, shared *corev1.Secret, delay time.Duration) (previewCost, error) {
	proxy.SetDelay(delay)
	defer proxy.SetDelay(0)
	var times, requests, writes []float64
	for range distantSamples {
		var seen traffic
		proxy.SetFault(seen.count)
		name := "preview-" + strings.ToLower(rand.Text())
		took, err := m.timeUntilCopies(shared, 1, func() error { return m.createApplicationOn(proxy.Identity.Config.Host, name, 0) })
		if err != nil {
			return previewCost{}, err
		}
		seen.awaitQuiet()
		times = append(times, milliseconds(took))
		requests = append(requests, float64(seen.requests.Load()))
		writes = append(writes, float64(seen.writes.Load()))
	}
	return previewCost{milliseconds: median(times), requests: median(requests), writes: median(writes)}, nil
}

// traffic counts the requests that pass a proxy.
type traffic struct{ requests, writes atomic.Int64 }

func (t *traffic) count(r *http.Request) testcluster.Fault {
	t.requests.Add(1)
	isReview := strings.HasPrefix(r.URL.Path, "/apis/authorization.k8s.io/")
	if r.Method != http.MethodGet && !isReview && !r.URL.Query().Has("dryRun") {
		t.writes.Add(1)
	}
	return testcluster.Pass
}

// awaitQuiet returns once no request has come for the length of several round trips.
func (t *traffic) awaitQuiet() {
	for before := int64(-1); before != t.requests.Load(); {
		before = t.requests.Load()
		time.Sleep(5 * distantDelay)
	}
}
