package lifecycle

import (
	"cmp"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/seed"
)

var (
	errDenied      = apierrors.NewForbidden(schema.GroupResource{}, "preview", errors.New("denied"))
	errWebhookDown = apierrors.NewInternalError(errors.New("failed calling webhook"))
	errUnavailable = apierrors.NewServiceUnavailable("restarting")
)

func failing(verb plan.Verb, err error) []job.Failure {
	return []job.Failure{job.NewFailure(plan.Write{Verb: verb}, err)}
}

func TestATeardownErrorSaysWhichStepKeepsFailing(t *testing.T) {
	for name, c := range map[string]struct {
		failures []job.Failure
		want     lifecycle.TeardownError
	}{
		"a denied deletion":          {failing(lifecycle.DeleteNamespace, errDenied), lifecycle.TeardownError{Deletion: true}},
		"a webhook that is down":     {failing(lifecycle.DeleteNamespace, errWebhookDown), lifecycle.TeardownError{Deletion: true}},
		"a denied record":            {failing(plan.WriteRecord, errDenied), lifecycle.TeardownError{Record: true}},
		"a kind that cannot be read": {failing(confirmTeardown, &cluster.ContentsError{Cause: errUnavailable}), lifecycle.TeardownError{Reads: true}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := NewWithT(t)
				c.want.Since, c.want.Message = time.Now(), c.failures[0].Message
				first := nextTeardownError(c.failures, lifecycle.TeardownError{}, false, false)
				g.Expect(first.Message).To(BeEmpty(), "once may be chance")

				time.Sleep(time.Minute)
				g.Expect(nextTeardownError(c.failures, first, true, false)).To(Equal(c.want))
				g.Expect(nextTeardownError(nil, c.want, true, true)).To(Equal(c.want), "asking for a confirmation is no success")
				g.Expect(nextTeardownError(failing(seed.DeleteCopy, errDenied), c.want, true, false)).To(BeZero(), "the teardown has gone on")
			})
		})
	}
}

func TestAnOutageIsNoTeardownError(t *testing.T) {
	for _, err := range []error{errUnavailable, apierrors.NewTooManyRequests("busy", 1), errors.New("connection refused")} {
		NewWithT(t).Expect(nextTeardownError(failing(lifecycle.DeleteNamespace, err), lifecycle.TeardownError{}, true, false)).To(BeZero(), "%v", err)
	}
}

func TestATeardownErrorCountsFromWhenARequestThatHungWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hung := failing(lifecycle.DeleteNamespace, errWebhookDown)
		hung[0].Waited = 10 * time.Second
		NewWithT(t).Expect(nextTeardownError(hung, lifecycle.TeardownError{}, true, false).Since).To(Equal(time.Now().Add(-10 * time.Second)))
	})
}

func TestAThousandNamespacesGetTheirReadsAtABoundedPace(t *testing.T) {
	g, now := NewWithT(t), time.Now()
	r := &reconciler{reads: rate.NewLimiter(rateLimitedReads, rateLimitedReads)}
	limited := lifecycle.Plan{IsRateLimited: true}
	inEachSecond := map[time.Duration]int{}
	for range 1000 {
		at := r.reserveRead(limited, time.Time{}, now)
		inEachSecond[cmp.Or(at, now).Sub(now).Truncate(time.Second)]++
		if !at.IsZero() {
			g.Expect(r.reserveRead(limited, at, now)).To(Equal(at), "asking again must not cost the place")
			g.Expect(r.reserveRead(limited, at, at)).To(BeZero())
		}
	}
	g.Expect(inEachSecond).To(HaveEach(BeNumerically("<=", 2*rateLimitedReads)))
	g.Expect(r.reserveRead(lifecycle.Plan{}, time.Time{}, now)).To(BeZero(), "a teardown must not wait behind them")
}
