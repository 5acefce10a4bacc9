package kube_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/berth-dev/berth/internal/kube"
)

var timings = kube.DefaultLeaseTimings()

// scriptedLease answers each write of the Lease after a delay.
type scriptedLease struct {
	resourcelock.Interface
	delay time.Duration
	err   error
}

func (*scriptedLease) Identity() string { return "me" }

func (l *scriptedLease) Update(context.Context, resourcelock.LeaderElectionRecord) error {
	time.Sleep(l.delay)
	return l.err
}

// acceptAll stands for the connection, so no request leaves the test.
type acceptAll struct{}

func (acceptAll) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

type replica struct {
	*WithT
	t     *testing.T
	lease *scriptedLease
	lock  *kube.LeaseLock
}

func newReplica(t *testing.T) *replica {
	t.Helper()
	lease := &scriptedLease{}
	return &replica{WithT: NewWithT(t), t: t, lease: lease, lock: &kube.LeaseLock{Interface: lease, RenewDeadline: timings.RenewDeadline}}
}

func (r *replica) giveLeaseTo(holder string) error {
	return r.lock.Update(r.t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: holder})
}

// may reports whether the guard lets a request through.
func (r *replica) may(method string) bool {
	request, err := http.NewRequestWithContext(r.t.Context(), method, "/api/v1/namespaces", http.NoBody)
	r.Expect(err).NotTo(HaveOccurred())
	reply, err := r.lock.GuardWrites(&rest.Config{}).WrapTransport(acceptAll{}).RoundTrip(request)
	return err == nil && reply.Body.Close() == nil
}

func TestAReplicaWritesOnlyWhileItHoldsTheLease(t *testing.T) {
	r := newReplica(t)
	writes := []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	r.Expect(r.may(http.MethodGet)).To(BeTrue())
	r.Expect(writes).NotTo(ContainElement(Satisfy(r.may)))

	r.Expect(r.giveLeaseTo("me")).To(Succeed())
	r.Expect(writes).To(HaveEach(Satisfy(r.may)))

	r.Expect(r.giveLeaseTo("")).To(Succeed())
	r.Expect(writes).NotTo(ContainElement(Satisfy(r.may)))
}

func TestALeaderThatWasPausedStopsWritingBeforeAStandbyCanTakeOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReplica(t)
		r.Expect(r.giveLeaseTo("me")).To(Succeed())
		time.Sleep(timings.RenewDeadline - time.Second)
		r.Expect(r.may(http.MethodDelete)).To(BeTrue())
		time.Sleep(2 * time.Second)
		r.Expect(r.may(http.MethodDelete)).To(BeFalse())
		r.Expect(timings.RenewDeadline + time.Second).To(BeNumerically("<", timings.Duration))
	})
}

func TestARenewalCountsFromWhenItWasSentAndOnlyIfItSucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReplica(t)
		r.lease.delay = timings.RenewDeadline + time.Second
		r.Expect(r.giveLeaseTo("me")).To(Succeed())
		r.Expect(r.may(http.MethodDelete)).To(BeFalse())

		r.lease.delay, r.lease.err = 0, errors.New("conflict")
		r.Expect(r.giveLeaseTo("me")).NotTo(Succeed())
		r.Expect(r.may(http.MethodDelete)).To(BeFalse())
	})
}
