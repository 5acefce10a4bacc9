package kit

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/testcluster"
)

// Events are Berth's Events about an object, oldest first, each as "TYPE REASON: NOTE".
// They are found as kubectl describe finds them.
func (k *Kit) Events(about client.Object) []string {
	k.T.Helper()
	reader := k.Client
	if k.toRemote() {
		reader = k.remote.routes.of(about)
	}
	var list corev1.EventList
	k.Must(reader.List(k.Ctx, &list, client.InNamespace(cmp.Or(about.GetNamespace(), "default")), client.MatchingFields{
		"involvedObject.name": about.GetName(), "involvedObject.uid": string(about.GetUID()), "reportingComponent": "berth",
	}))
	slices.SortFunc(list.Items, func(a, b corev1.Event) int { return a.EventTime.Compare(b.EventTime.Time) })
	var events []string
	for _, event := range list.Items {
		events = append(events, event.Type+" "+event.Reason+": "+event.Message)
	}
	return events
}

// AwaitEvent waits for an Event of a kind, such as "Normal Claimed", whose note has each of the words.
func (k *Kit) AwaitEvent(about client.Object, kind string, words ...string) {
	k.T.Helper()
	matchers := []gomega.OmegaMatcher{gomega.HavePrefix(kind + ": ")}
	for _, word := range words {
		matchers = append(matchers, gomega.ContainSubstring(word))
	}
	k.Eventually(k.Events).WithArguments(about).WithPolling(2 * poll).Should(gomega.ContainElement(gomega.And(matchers...)))
}

// Requests returns the controller's finished requests from the audit log, in order.
// Under -remote they are those to both clusters, in the order of their arrival.
func (k *Kit) Requests() []testcluster.Request {
	k.T.Helper()
	requests := k.requestsBy(testcluster.BerthUser)
	if k.remote != nil {
		requests = append(requests, k.remote.For(k.T).requestsBy(testcluster.HubUser)...)
		slices.SortStableFunc(requests, func(a, b testcluster.Request) int { return a.Time.Compare(b.Time) })
	}
	return requests
}

func (k *Kit) requestsBy(user string) []testcluster.Request {
	k.T.Helper()
	// The audit log lags, so send a marker request and wait until it is logged.
	mark := strings.ToLower(rand.Text())
	k.Must(client.IgnoreNotFound(k.BerthClient.Get(k.Ctx, client.ObjectKey{Name: mark}, &corev1.Namespace{})))
	var requests []testcluster.Request
	k.Eventually(func() bool {
		var err error
		requests, err = k.Audit()
		k.Must(err)
		return slices.ContainsFunc(requests, func(r testcluster.Request) bool { return r.Name == mark })
	}).Should(gomega.BeTrue())
	return slices.DeleteFunc(requests, func(r testcluster.Request) bool {
		return r.User != user || !strings.HasPrefix(r.UserAgent, "berth/")
	})
}

// Writes returns the writes that the controller has attempted, including Events but
// not its Lease, each as "VERB RESOURCE NAMESPACE/NAME".
func (k *Kit) Writes() []string {
	k.T.Helper()
	var writes []string
	for _, r := range k.Requests() {
		if r.IsWrite() && r.Resource != "leases" {
			writes = append(writes, Describe(r))
		}
	}
	return writes
}

// Describe is a request as "VERB RESOURCE NAMESPACE/NAME", without the namespace if it is cluster-scoped.
func Describe(r testcluster.Request) string {
	name := r.Name
	if r.Namespace != "" && r.Resource != "namespaces" {
		name = r.Namespace + "/" + name
	}
	return r.Verb + " " + strings.TrimSuffix(r.Resource+"/"+r.Subresource, "/") + " " + name
}

// Times are when the controller made each request that Describe gives as one of these.
func (k *Kit) Times(requests ...string) []time.Time {
	k.T.Helper()
	var times []time.Time
	for _, r := range k.Requests() {
		if !r.DryRun && slices.Contains(requests, Describe(r)) {
			times = append(times, r.Time)
		}
	}
	return times
}
