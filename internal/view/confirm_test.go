package view

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/plan"
)

// slowConfirmer takes a second for each read, and counts them.
func slowConfirmer(t *testing.T, err error) (*confirmer, *atomic.Int32) {
	t.Helper()
	reads := &atomic.Int32{}
	c := newConfirmer(func(ctx context.Context, _ []string) error {
		reads.Add(1)
		cache.Sleep(ctx, time.Second)
		return err
	}, func(plan.Key) {})
	go c.run(t.Context())
	return c, reads
}

func TestOneReadServesAllEarlierRequestsAndNoLaterOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		c, reads := slowConfirmer(t, nil)
		c.request(LocalKey("first"), confirmationRequest{key: "a"})
		synctest.Wait()
		for _, name := range []string{"second", "third"} {
			c.request(LocalKey(name), confirmationRequest{key: "b"})
		}

		time.Sleep(1500 * time.Millisecond)
		g.Expect(c.take(LocalKey("first"))).NotTo(BeNil())
		g.Expect(c.take(LocalKey("second"))).To(BeNil())

		time.Sleep(2 * time.Second)
		g.Expect(c.take(LocalKey("second"))).NotTo(BeNil())
		g.Expect(c.take(LocalKey("third"))).NotTo(BeNil())
		g.Expect(reads.Load()).To(BeEquivalentTo(2))
	})
}

func TestARequestForAnotherStepDuringTheReadGetsAReadOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		c, _ := slowConfirmer(t, nil)
		key := LocalKey("web")
		c.request(key, confirmationRequest{key: "earlier"})
		synctest.Wait()
		c.request(key, confirmationRequest{key: "later"})

		time.Sleep(1500 * time.Millisecond)
		g.Expect(c.take(key)).To(Equal(&confirmationRequest{key: "earlier"}))
		time.Sleep(2 * time.Second)
		g.Expect(c.take(key)).To(Equal(&confirmationRequest{key: "later"}))
	})
}

func TestAResultThatHasWaitedTooLongConfirmsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := slowConfirmer(t, nil)
		c.request(LocalKey("web"), confirmationRequest{key: "a"})
		time.Sleep(2*time.Second + confirmationTTL)
		NewWithT(t).Expect(c.take(LocalKey("web"))).To(BeNil())
	})
}

func TestAFailedReadConfirmsNothingAndSaysWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		outage := errors.New("outage")
		c, _ := slowConfirmer(t, outage)
		c.request(LocalKey("web"), confirmationRequest{key: "a"})
		time.Sleep(2 * time.Second)
		request, err := c.take(LocalKey("web"))
		g.Expect(request).To(BeNil())
		g.Expect(err).To(MatchError(outage))
	})
}
