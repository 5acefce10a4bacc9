package login

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

// commands stands for the login commands of many clusters.
type commands struct {
	limiter *Limiter

	mutex         sync.Mutex
	running, peak int
}

// cluster has a command that takes some time, and then fails with err or prints a token for a quarter of an hour.
func (c *commands) cluster(takes time.Duration, err error, runs *int) *tokenCache {
	count := func(change int) {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.running += change
		c.peak, *runs = max(c.peak, c.running), *runs+max(change, 0)
	}
	return &tokenCache{limiter: c.limiter, fetch: func(context.Context) (token, error) {
		count(+1)
		defer count(-1)
		time.Sleep(takes)
		return token{value: "abc", expiry: time.Now().Add(15 * time.Minute)}, err
	}}
}

func TestThirtyClustersLogInTwoAtATimeAndNoRequestWaitsForARenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, all := NewWithT(t), &commands{limiter: NewLimiter()}
		var healthyRuns, brokenRuns int
		var group sync.WaitGroup
		end := time.Now().Add(time.Hour)
		for i := range 30 {
			isBroken := i%3 == 0
			cache := all.cluster(2*time.Second, nil, &healthyRuns)
			if isBroken {
				cache = all.cluster(commandTimeout, errors.New("no identity"), &brokenRuns)
			}
			group.Go(func() {
				defer cache.wait()
				_, _ = cache.get(t.Context(), t.Context())
				for time.Now().Before(end) {
					asked := time.Now()
					if _, err := cache.get(t.Context(), t.Context()); !isBroken && (err != nil || time.Since(asked) > 0) {
						t.Errorf("a request waited %s, and got %v", time.Since(asked), err)
					}
					time.Sleep(5 * time.Second)
				}
			})
		}
		group.Wait()
		g.Expect(all.peak).To(Equal(2))
		g.Expect(healthyRuns).To(Equal(20 * 5))
	})
}

func TestAFailingCommandRunsEverMoreSeldom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs int
		cache := (&commands{limiter: NewLimiter()}).cluster(0, errors.New("no identity"), &runs)
		for range 183 {
			NewWithT(t).Expect(cache.get(t.Context(), t.Context())).Error().To(HaveOccurred())
			time.Sleep(time.Second)
		}
		// At 0, 1, 3, 7, 15, 31, 63 and 123 seconds.
		NewWithT(t).Expect(runs).To(Equal(8))
	})
}
